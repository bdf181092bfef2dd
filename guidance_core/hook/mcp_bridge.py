"""MCP on stdio, passed on to the server: `python -I -S mcp_bridge.py HOME`.

For settings that may hold no token, in an engine that cannot look one up for an HTTP server. It
finds the address and the token as the forwarder beside it does.
"""

import json
import runpy
import socket
import sys
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 20
UNREACHABLE = {
    "code": -32603,
    "message": "Condensate did not answer. `condensate doctor` says why.",
}


def relay(forward: dict[str, Any], home: str) -> None:
    """`forward` holds the forwarder's names. With no site-packages, it cannot be imported."""
    home = str(Path(forward["variable"]("CONDENSATE_HOME") or home).expanduser())
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    for line in sys.stdin.buffer:
        try:
            request_id = json.loads(line)["id"]
        except (ValueError, KeyError, TypeError):
            # The server keeps no MCP session, and so has no use for a notification.
            continue
        try:
            url = forward["setting"]("url", home).rstrip("/") or forward["DEFAULT_URL"]
            headers = forward["headers"](home)
            answer = json.loads(forward["post"](f"{url}/mcp", headers, [memoryview(line)]))
        except (OSError, ValueError, LookupError):
            answer = {"jsonrpc": "2.0", "id": request_id, "error": UNREACHABLE}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    relay(runpy.run_path(str(Path(__file__).with_name("forward.py"))), sys.argv[1])
