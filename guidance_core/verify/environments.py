"""Give uv and Poetry a copy of the Python environment that they would install into."""

import functools
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from guidance_core.lib import git
from guidance_core.verify.copies import Copy

_POETRY_SECONDS = 60


def variables(
    copy: Copy, command: Sequence[str], folder: Path, env: Mapping[str, str]
) -> dict[str, str]:
    above = [up for up in (folder, *folder.parents) if up.is_relative_to(copy.root)]
    words = {Path(part).name for word in command for part in word.split()}
    # A Makefile or a script may start either, so a lock file counts as much as the command.
    uses_uv, uses_poetry = (
        tool in words or any((up / f"{tool}.lock").exists() for up in above)
        for tool in ("uv", "poetry")
    )
    names = ["UV_PROJECT_ENVIRONMENT", *["VIRTUAL_ENV"] * (uses_uv or uses_poetry)]
    found = {name: Path(env[name]) for name in names if env.get(name, "").startswith("/")}
    if uses_poetry and "VIRTUAL_ENV" not in found:
        original = copy.repository.root / folder.relative_to(copy.root)
        if own := _poetry_environment(original, copy.started):
            found["VIRTUAL_ENV"] = own
    moved = {name: str(copy.adopt(path)) for name, path in found.items()}
    # uv's hard links are shared, through its cache, with the user's own environment.
    moved["UV_LINK_MODE"] = "copy"
    venvs = [up / ".venv" for up in above] + [Path(moved.get("UV_PROJECT_ENVIRONMENT", folder))]
    if any((venv / "pyvenv.cfg").exists() for venv in venvs):
        # Every tree gets the installed versions, and needs no network.
        moved["UV_NO_SYNC"] = "1"
    return moved


@functools.lru_cache(maxsize=16)
def _poetry_environment(project: Path, run: int) -> Path | None:
    """Poetry keys it by the project's path, so would make an empty one. Asked once in a `run`."""
    try:
        answer = subprocess.run(
            ["poetry", "env", "info", "--path"],
            cwd=project,
            env=git.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_POETRY_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    path = Path(os.fsdecode(answer.stdout).strip())
    return path if path.is_absolute() and (path / "pyvenv.cfg").exists() else None
