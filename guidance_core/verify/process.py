"""Run a test command so that nothing it starts outlives it, or us."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line

# Its input closes when we die, even by `kill -9`, and it then ends its whole group.
_WATCHDOG = ("/bin/sh", "-c", "read _; kill -s KILL 0")


def run(
    command: Sequence[str], folder: Path, env: Mapping[str, str], log: Path, seconds: float
) -> int:
    """Return the exit status. Raises `subprocess.TimeoutExpired`."""
    with subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0) as watchdog:
        try:
            with log.open("wb") as output:
                return subprocess.call(
                    command,
                    cwd=folder,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    process_group=watchdog.pid,
                    timeout=seconds,
                )
        except OSError as error:
            raise Refused(
                f"`{one_line(command[0])}` could not be started: {error.strerror}. "
                "Install it, or give the test command after `--`."
            ) from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(watchdog.pid, signal.SIGKILL)
