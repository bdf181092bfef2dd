"""What direnv, mise and other directory hooks export on entering a folder."""

import contextlib
import json
import logging
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 10
# What each shell does before it shows a prompt, which is when such hooks run.
_PROMPT_HOOKS = {
    "bash": 'for _hook in "${PROMPT_COMMAND[@]}"; do eval "$_hook"; done',
    "zsh": "for _hook in precmd $precmd_functions; do (( $+functions[$_hook] )) && $_hook; done",
    "fish": "emit fish_prompt",
}


def entered(mode: str, cwd: str, env: dict[str, str]) -> dict[str, str]:
    """`env` after the hooks. If they fail, the agent still starts, with `env` as it was."""
    if mode == "off":
        return env
    try:
        if mode == "direnv":
            changes = dict(json.loads(_output(["direnv", "export", "json"], cwd, env) or "{}"))
        else:
            changes = _by_shell(cwd, env)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        logger.warning(
            'workspaceEnv "%s" gave no variables (%s). Set it to "off" in agents.json to skip it.',
            mode,
            _cause(error),
        )
        return env
    return {name: value for name, value in {**env, **changes}.items() if value is not None}


def _cause(error: Exception) -> str:
    """Quotes no output, which may hold a secret."""
    if isinstance(error, subprocess.TimeoutExpired):
        return f"{error.cmd[0]} took more than {PATIENCE_SECONDS} s"
    return str(error) if isinstance(error, OSError) else "the answer could not be read"


def _by_shell(cwd: str, env: dict[str, str]) -> dict[str, str | None]:
    """Only what changes with the folder counts, not all that the shell's start-up files set."""
    shell = env.get("SHELL", "")
    hooks = _PROMPT_HOOKS.get(Path(shell).name)
    if not hooks or not shutil.which(shell):
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch, "outside"), Path(scratch, "inside")
        outside, inside = (f"{hooks}; /usr/bin/env -0 > {shlex.quote(str(f))}" for f in files)
        script = f'{outside}; cd "$CONDENSATE_WORKSPACE"; {inside}'
        _output([shell, "-i", "-c", script], "/", env | {"CONDENSATE_WORKSPACE": cwd})
        if not all(map(Path.exists, files)):
            raise OSError(f"{shell} ended early, perhaps by an exit or exec in a start-up file")
        before, after = map(_variables, files)
    return {name: after.get(name) for name in before | after if before.get(name) != after.get(name)}


def _variables(path: Path) -> dict[str, str]:
    pairs = (line.partition("=") for line in os.fsdecode(path.read_bytes()).split("\0"))
    return {name: value for name, _, value in pairs if name}


def _output(argv: list[str], cwd: str, env: dict[str, str]) -> bytes:
    # A file, since a daemon that a start-up file leaves behind would hold a pipe open. A session
    # of its own, since an interactive shell would take over the user's terminal.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            process.wait(PATIENCE_SECONDS)
        finally:
            if process.poll() is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        return output.read()
