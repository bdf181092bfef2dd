"""What the Claude Code plugin runs, on any Python from 3.8, with Condensate installed or not.

    python3 -I -S launch.py hook    forward an event. Any of the forwarder's occasions will do
    python3 -I -S launch.py mcp     relay MCP between stdio and the server

A plugin's MCP entry can only name a fixed address. The relay finds the server as the hooks do.
"""

import sys

# An import, since Python then keeps the bytecode for the next event.
sys.path.append(__file__[: -len("/launch.py")])
forward = __import__("forward")


def home() -> str:
    """Where platformdirs puts the server's files."""
    variable = forward.variable
    if named := variable("CONDENSATE_HOME"):
        return variable("HOME") + named[1:] if named.startswith("~/") else named
    if sys.platform == "win32":
        return variable("LOCALAPPDATA") + "/condensate"
    usual = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return (variable("XDG_DATA_HOME") or f"{variable('HOME')}/{usual}") + "/condensate"


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["mcp"]:
            __import__("mcp_bridge").relay(home())
        else:
            forward.main("claude", home(), *sys.argv[1:])
    finally:
        forward._exit(0)
