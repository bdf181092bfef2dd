"""Engines' settings name this path. Python keeps a module's bytecode, and not a script's."""

import sys

if __name__ == "__main__":
    # `connect` has imported the module, and so left its bytecode wherever that is allowed.
    sys.dont_write_bytecode = True
    sys.path.insert(0, __file__[: -len("profiles_app/run_forward.py")] + "guidance_core/hook")
    __import__("forward").run(sys.argv[1:])
