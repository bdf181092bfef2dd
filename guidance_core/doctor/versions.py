"""Which releases are installed, and which of them do not work together."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from importlib.metadata import version

from guidance_core.doctor.round_trip import PATIENCE_SECONDS

# Before this, a plugin could not have the default export that version 2 needs.
OLDEST_OPENCODE = "1.3.4"


def own() -> str:
    return version("condensate-guidance")


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", text)[:3]))


def installed(name: str) -> dict[str, str]:
    """The version of each of the engine's commands that is on PATH. Empty if it tells none."""
    commands = (name, "opencode2") if name == "opencode" else (name,)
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


def opencode_faults(found: dict[str, str], renewals: list[str]) -> Iterator[str]:
    """`renewals` are the commands that would replace a plugin of 0.1.0's."""
    for release in filter(None, found.values()):
        if numbers(release) >= (2,):
            for connect in renewals:
                yield (
                    f"OpenCode {release} does not load the plugin that Condensate 0.1.0 wrote. "
                    f"Run: {connect}"
                )
        elif os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            yield f"OPENCODE_PURE is set, so OpenCode {release} loads no plugin. Unset it."
        # A preview build is numbered 0.0.0.
        elif not renewals and (0, 0, 0) < numbers(release) < numbers(OLDEST_OPENCODE):
            yield (
                f"The plugin needs OpenCode {OLDEST_OPENCODE} or later, and this is {release}. "
                "Run: opencode upgrade"
            )
