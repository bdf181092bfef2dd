"""MCP on stdio, passed on to the server: `python -I -S mcp_bridge.py HOME`.

For a project's settings, which may hold no token, in an engine that cannot look one up for an
HTTP server. It finds the address and the token as the forwarder beside it does.
"""

import json
import runpy
import socket
import sys
from pathlib import Path

TIMEOUT_SECONDS = 10
UNREACHABLE = {"code": -32603, "message": "Condensate does not answer. Run `condensate doctor`."}


def main(home: str) -> None:
    # By path, since this runs with no site-packages.
    forward = runpy.run_path(str(Path(__file__).with_name("forward.py")))
    home = forward["variable"]("CONDENSATE_HOME") or home
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    for line in sys.stdin.buffer:
        try:
            request_id = json.loads(line)["id"]
        except (ValueError, KeyError, TypeError):
            # The server keeps no MCP session, and so has no use for a notification.
            continue
        url = forward["setting"]("url", home).rstrip("/") or forward["DEFAULT_URL"]
        try:
            answer = json.loads(forward["post"](f"{url}/mcp", forward["headers"](home), line))
        except (OSError, ValueError):
            answer = {"jsonrpc": "2.0", "id": request_id, "error": UNREACHABLE}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
