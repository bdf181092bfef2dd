"""Find a project's test command from its files, as the base has them."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import json_object
from guidance_core.verify.change import Change

_PYTHON_SIGNS = {"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "conftest.py"}
_SUFFIXES = {
    "python": (".py", ".pyi", ".pyx"),
    "npm": (".js", ".jsx", ".ts", ".tsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte"),
    "go": (".go",),
    "cargo": (".rs",),
}


def detect(change: Change, place: Path) -> tuple[tuple[str, ...], Path]:
    """The command, and the folder to run it in: `place` or the nearest above it that has one."""
    for tree in (change.base, change.snapshot):
        for folder in (place, *place.parents):
            if commands := _commands(change, tree, folder):
                # In a project of several languages, the one that the change is mostly in.
                return commands[max(commands, key=lambda kind: _share(change, kind))], folder
    raise Refused(
        "No test command was found. Give it after `--`: `condensate verify -- make test`."
    )


def spelled(command: Sequence[str], place: Path) -> str:
    return shlex.join(command) + (f" (in {place})" if place.parts else "")


def _commands(change: Change, tree: str, folder: Path) -> dict[str, tuple[str, ...]]:
    listed = change.copy.git("ls-tree", "-z", "--name-only", tree, "--", f"{folder}/")
    names = {Path(path).name for path in listed.split("\0")}
    commands: dict[str, tuple[str, ...]] = {}
    if "Cargo.toml" in names:
        commands["cargo"] = ("cargo", "test", "--workspace")
    if "go.mod" in names:
        commands["go"] = ("go", "test", "./...")
    if "package.json" in names:
        scripts = json_object(change.copy.read(f"{tree}:{folder / 'package.json'}")).get("scripts")
        script = scripts.get("test") if isinstance(scripts, dict) else None
        if script and "no test specified" not in str(script):
            commands["npm"] = ("npm", "test")
    is_plain_python = not folder.parts and _share(change, "python")
    if names & _PYTHON_SIGNS or is_plain_python:
        commands["python"] = _pytest(change.copy.repository.root / folder)
    return commands


def _pytest(folder: Path) -> tuple[str, ...]:
    for python in (".venv/bin/python", "venv/bin/python"):
        if os.access(folder / python, os.X_OK):
            return python, "-m", "pytest"
    # With `-m`, the project's folder is importable, as many suites assume.
    return "python" if shutil.which("python") else "python3", "-m", "pytest"


def _share(change: Change, kind: str) -> int:
    return sum(file.path.endswith(_SUFFIXES[kind]) for file in change.files)
