"""Starts forward.py. Python compiles a script at every run, but keeps a module's bytecode."""

import sys

if __name__ == "__main__":
    # `connect` has imported the module, and so left its bytecode wherever that is allowed.
    sys.dont_write_bytecode = True
    sys.path.append(__file__[: -len("/run_forward.py")])
    __import__("forward").run(sys.argv[1:])
