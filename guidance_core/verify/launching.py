"""Start a command in the copy, with nothing in its words or variables that leads to the project."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from guidance_core.lib import git
from guidance_core.verify import environments, process, python_imports, scratch
from guidance_core.verify.copies import Copy

# A pass that a task runner remembers is no run.
_NO_REPLAY = {"TURBO_FORCE": "true", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"}


def launch(
    copy: Copy,
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    log: Path,
    seconds: float,
    wrapper: Sequence[str] = (),
) -> int:
    """Return the exit status. Reports go beside `log`. Raises `subprocess.TimeoutExpired`."""
    # With CI set, runners neither watch nor write missing snapshots.
    env = git.environment() | {"CI": "true", "PWD": str(folder), **_NO_REPLAY, **variables}
    # This comes first, as it may copy an environment that other variables lead into.
    own = environments.variables(copy, command, folder, env)
    env = {name: _in_copy(copy, name, value) for name, value in env.items()} | own
    # It would tell our plugin that its pytest was started by a test.
    env.pop("PYTEST_CURRENT_TEST", None)
    if (copy.root / "pnpm-lock.yaml").exists():
        # pnpm's hard links are shared, through its store, with the user's own packages.
        env["npm_config_package_import_method"] = "clone-or-copy"
        env["pnpm_config_package_import_method"] = "clone-or-copy"
    words = list(map(copy.redirects.in_words, command))
    if words[1:2] == ["-c"]:
        words[2:3] = map(python_imports.keeping_ours, words[2:3])
    copy.is_used = True
    status = process.run(
        [*wrapper, *words], folder, python_imports.redirect(copy, log.parent, env), log, seconds
    )
    scratch.check_room(copy.scratch)
    python_imports.check(copy, log.parent)
    return status


def _in_copy(copy: Copy, name: str, value: str) -> str:
    """A path into the user's tree would test the same code each time, or be written to."""
    # Git and the package managers find the user's settings there.
    return value if name == "HOME" else copy.redirects.in_words(value)
