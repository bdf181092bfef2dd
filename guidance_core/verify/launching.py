"""Start a command in the copy, with nothing in its words or variables that leads to the project."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from guidance_core.verify import git, process, python_imports
from guidance_core.verify.copies import Copy


def launch(
    copy: Copy,
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    log: Path,
    seconds: float,
) -> int:
    """Return the exit status. Reports go beside `log`. Raises `subprocess.TimeoutExpired`."""
    env = python_imports.redirect(copy, log.parent, _environment(copy, folder) | dict(variables))
    status = process.run([_in_copy(copy, word) for word in command], folder, env, log, seconds)
    python_imports.check(copy, log.parent)
    return status


def _environment(copy: Copy, folder: Path) -> dict[str, str]:
    # With CI set, runners neither watch nor write missing snapshots.
    env = git.environment() | {"CI": "true", "PWD": str(folder)}
    # It would tell our plugin that its pytest was started by a test.
    env.pop("PYTEST_CURRENT_TEST", None)
    paths = ("PATH", "PYTHONPATH", "NODE_PATH")
    return env | {name: _in_copy(copy, env[name]) for name in paths if name in env}


def _in_copy(copy: Copy, text: str) -> str:
    """A path into the user's tree would test the same code each time."""
    original = re.escape(str(copy.repository.root))
    return re.sub(rf"(?<![\w/.-]){original}(?![\w.-])", lambda _: str(copy.root), text)
