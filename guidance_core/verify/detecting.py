"""Find a project's test command from its files, as the base has them."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from guidance_core.documents import project_file
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import json_object
from guidance_core.verify.change import Change

_PYTHON_SIGNS = {"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "conftest.py"}
_IN_A_FOLDER = re.compile(r"cd (?:\./)?(\w[\w-]*(?:/\w[\w-]*)*)/? *&& *([^&|;]+)")
_SUFFIXES = {
    "python": (".py", ".pyi", ".pyx"),
    "npm": (".js", ".jsx", ".ts", ".tsx", ".mjs", ".cjs", ".mts", ".cts", ".vue", ".svelte"),
    "go": (".go",),
    "cargo": (".rs",),
}


def configured(change: Change) -> tuple[tuple[str, ...], Path] | None:
    """The `tests` check of the project's file, and the folder to run it in."""
    if not (line := change.settings.checks.get("tests")):
        return None
    # Without a shell in the way, the runner is known, and reports on each test.
    place, inside = Path(), _IN_A_FOLDER.fullmatch(line)
    if inside and change.copy.git("ls-tree", "-d", change.base, "--", inside[1]):
        place, line = Path(inside[1]), inside[2]
    try:
        return split(line), place
    except ValueError as error:
        raise Refused(f"The tests check of {project_file.NAME} cannot be read: {error}.") from None


def split(line: str) -> tuple[str, ...]:
    """A command that came as one line. Raises ValueError if a quote is left open."""
    needs_a_shell = re.search(r"[&|;<>$`*\n]|^\w+=|^[(!]|(?<!\S)[~#]", line)
    return ("sh", "-c", line) if needs_a_shell else tuple(shlex.split(line))


def detect(change: Change, place: Path) -> tuple[tuple[str, ...], Path]:
    """The command, and the folder to run it in: `place` or the nearest above it that has one."""
    changed = [file.path for file in change.files]
    for tree in (change.base, change.snapshot):
        for folder in (place, *place.parents):
            if commands := _commands(change, tree, folder):
                # In a project of several languages, the one that the change is mostly in.
                return commands[max(commands, key=lambda kind: share(changed, kind))], folder
    raise Refused(
        "No test command was found. Give it after `--`: `condensate verify -- make test`."
    )


def spelled(command: Sequence[str], place: Path) -> str:
    return shlex.join(command) + (f" (in {place})" if place.parts else "")


def test_commands(
    folder: Path, names: set[str], read: Callable[[str], str], loose_paths: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """By language, for a folder with these files. Python in `loose_paths` is sign enough."""
    commands: dict[str, tuple[str, ...]] = {}
    if "Cargo.toml" in names:
        commands["cargo"] = ("cargo", "test", "--workspace")
    if "go.mod" in names:
        commands["go"] = ("go", "test", "./...")
    if "package.json" in names:
        script = scripts(read("package.json")).get("test")
        if script and "no test specified" not in str(script):
            commands["npm"] = ("npm", "test")
    if names & _PYTHON_SIGNS or share(loose_paths, "python"):
        commands["python"] = _pytest(folder)
    return commands


def scripts(package: str) -> dict[str, object]:
    found = json_object(package).get("scripts")
    return found if isinstance(found, dict) else {}


def share(paths: Sequence[str], kind: str) -> int:
    return sum(path.endswith(_SUFFIXES[kind]) for path in paths)


def _commands(change: Change, tree: str, folder: Path) -> dict[str, tuple[str, ...]]:
    listed = change.copy.git("ls-tree", "-z", "--name-only", tree, "--", f"{folder}/")
    return test_commands(
        change.copy.repository.root / folder,
        {Path(path).name for path in listed.split("\0")},
        lambda name: change.copy.read(f"{tree}:{folder / name}"),
        [] if folder.parts else [file.path for file in change.files],
    )


def _pytest(folder: Path) -> tuple[str, ...]:
    for python in (".venv/bin/python", "venv/bin/python"):
        if os.access(folder / python, os.X_OK):
            return python, "-m", "pytest"
    # With `-m`, the project's folder is importable, as many suites assume.
    return "python" if shutil.which("python") else "python3", "-m", "pytest"
