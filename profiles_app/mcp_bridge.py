"""Engines' settings name this path."""

import sys

sys.dont_write_bytecode = True
sys.path.insert(0, __file__[: -len("profiles_app/mcp_bridge.py")] + "guidance_core/hook")
__import__("mcp_bridge").relay(sys.argv[1])
