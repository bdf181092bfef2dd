"""Engines' settings name this path."""

import sys

sys.dont_write_bytecode = True
sys.path.insert(0, __file__[: -len("profiles_app/forward.py")] + "guidance_core/hook")
__import__("forward").run(sys.argv[1:])
