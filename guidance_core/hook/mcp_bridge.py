"""MCP on stdio, passed on to the server: `python -I -S mcp_bridge.py HOME`.

So no engine's settings hold the token, and no engine sends it to HTTP_PROXY. It finds the address
and the token as the forwarder beside it does.
"""

import contextlib
import json
import socket
import sys
from pathlib import Path

if __package__:
    from guidance_core.hook import forward, local_server
else:
    import forward  # type: ignore[no-redef, import-not-found]
    import local_server  # type: ignore[no-redef, import-not-found]

TIMEOUT_SECONDS = 20
UNREACHABLE = {
    "code": -32603,
    "message": "Condensate did not answer. `condensate doctor` says why.",
}


def relay(home: str) -> None:
    home = str(Path(forward.variable("CONDENSATE_HOME") or home).expanduser())
    # An engine asks for the tools at the same time as its session's start.
    with contextlib.suppress(OSError, ValueError, local_server.NotStarted):
        if not forward.means_yes(forward.variable("CONDENSATE_OFF")):
            local_server.ensure_running(home)
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    for line in sys.stdin.buffer:
        try:
            sent = json.loads(line)
        except ValueError:
            continue
        messages = sent if isinstance(sent, list) else [sent]
        ids = [one["id"] for one in messages if isinstance(one, dict) and "id" in one]
        if not ids:
            # The server keeps no MCP session, and so has no use for a notification.
            continue
        try:
            if local_server.is_a_stranger(home):
                raise forward.Closed
            url = f"{forward.server_url(home)}/mcp"
            answer = json.loads(forward.post(url, forward.headers(home), [line]))
        except (OSError, ValueError, LookupError):
            failures = [{"jsonrpc": "2.0", "id": one, "error": UNREACHABLE} for one in ids]
            answer = failures if isinstance(sent, list) else failures[0]
        print(json.dumps(answer), flush=True)
