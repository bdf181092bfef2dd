"""How a hook starts the rest of Condensate, of which the plugin has no copy.

The plugin loads this outside its package, on any Python from 3.8.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

# In the home: the Python of the installation that last connected, allowed or served.
_PYTHON = "python"
# No module of the project can stand in for ours.
FLAGS = ("-E", "-P", "-m")


def remember(home: str) -> None:
    Path(home).mkdir(mode=0o700, parents=True, exist_ok=True)
    Path(home, _PYTHON).write_bytes(os.fsencode(sys.executable))


def is_remembered(home: str) -> bool:
    return Path(home, _PYTHON).exists()


def python(home: str) -> str:
    """Empty if none is known. Only the plugin's launcher runs on a Python that lacks us."""
    if Path(sys.argv[0]).name != "launch.py":
        return sys.executable
    try:
        named = os.fsdecode(Path(home, _PYTHON).read_bytes())
    except OSError:
        return ""
    return named if os.access(named, os.X_OK) else ""
