"""Run programs as a user would, in a folder that takes all that they leave."""

import os
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

import click

VERIFY = (sys.executable, "-P", "-m", "guidance_site", "verify")


def run(
    folder: Path, *command: str | Path, statuses: Collection[int] = (0,), plugins: bool = False
) -> subprocess.CompletedProcess[str]:
    """Any other status is an error, so that no crash is counted as a result."""
    temporary = folder.parent / "tmp"
    temporary.mkdir(exist_ok=True)
    env = os.environ | {
        "TMPDIR": str(temporary),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    if not plugins:
        # Our own plugins are no part of the projects under test, and would pad each start.
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if done.returncode not in statuses:
        words = " ".join(map(str, command))
        raise click.ClickException(f"{words} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done
