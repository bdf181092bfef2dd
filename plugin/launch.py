"""What the Claude Code plugin runs, on any Python from 3.8, with Condensate installed or not.

    python3 -I -S launch.py hook   forward one event
    python3 -I -S launch.py mcp    relay MCP between stdio and the server

A plugin's MCP entry can only name a fixed address. The relay finds the server as the hooks do.
"""

import __future__

import sys

MCP_TIMEOUT_SECONDS = 20
INTERNAL_ERROR = -32603


def load_forwarder() -> dict:
    """Not an import: the forwarder's annotations need a newer Python than macOS has."""
    path = __file__[: -len("launch.py")] + "forward.py"
    names = {"__name__": "forward", "__file__": path}
    with open(path, "rb") as file:  # noqa: PTH123
        exec(compile(file.read(), path, "exec", __future__.annotations.compiler_flag), names)
    return names


forward = load_forwarder()


def home() -> str:
    """Where platformdirs puts the server's files."""
    variable = forward["variable"]
    if named := variable("CONDENSATE_HOME"):
        return variable("HOME") + named[1:] if named.startswith("~/") else named
    if sys.platform == "win32":
        return variable("LOCALAPPDATA") + "/condensate"
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return (variable("XDG_DATA_HOME") or f"{variable('HOME')}/{usual}") + "/condensate"


def relay_mcp() -> None:
    import json
    import socket

    socket.setdefaulttimeout(MCP_TIMEOUT_SECONDS)
    for line in sys.stdin.buffer:
        try:
            message = json.loads(line)
        except ValueError:
            continue
        try:
            url = forward["setting"]("url", home()).rstrip("/") or forward["DEFAULT_URL"]
            headers = forward["headers"](home())
            answer = json.loads(forward["post"](f"{url}/mcp", headers, [memoryview(line)]))
        except (OSError, ValueError, LookupError):
            if not (isinstance(message, dict) and {"id", "method"} <= message.keys()):
                continue
            cause = "Condensate did not answer. `condensate doctor` says why."
            error = {"code": INTERNAL_ERROR, "message": cause}
            answer = {"jsonrpc": "2.0", "id": message["id"], "error": error}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["mcp"]:
            relay_mcp()
        else:
            forward["main"]("claude", home())
    finally:
        forward["_exit"](0)
