"""Engines' settings name this path."""

import runpy
from pathlib import Path

runpy.run_path(
    str(Path(__file__).parents[1] / "guidance_core/hook/forward.py"), run_name="__main__"
)
