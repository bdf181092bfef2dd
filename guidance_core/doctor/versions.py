"""Which releases are installed."""

import re
import shutil
import subprocess
from importlib.metadata import version

from guidance_core.doctor.round_trip import PATIENCE_SECONDS
from guidance_core.engines import ENGINES


def own() -> str:
    return version("condensate-guidance")


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", text)[:3]))


def installed(name: str) -> dict[str, str]:
    """The version of each of the engine's commands that is on PATH. Empty if it tells none."""
    commands = ENGINES[name].commands
    return {command: _ask(path) for command in commands if (path := shutil.which(command))}


def _ask(program: str) -> str:
    try:
        said = subprocess.run(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
    found = re.search(rb"\d+\.\d+\.\d+", said)
    return found[0].decode() if found else ""
