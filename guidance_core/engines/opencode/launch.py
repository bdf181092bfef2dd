"""How `run` starts OpenCode."""

import json
import os
import re
import secrets
import shutil
import subprocess
from functools import cache
from pathlib import Path

from guidance_core.engines.opencode import wiring
from guidance_core.lib.errors import Refused
from guidance_core.wiring import one_run
from guidance_core.wiring.jsonc import Document
from guidance_core.wiring.one_run import Thread

WORKING = one_run.near_the_end(r"esc (?:again to )?interrupt", 2)
WAITING = r"△ Permission required|" + one_run.near_the_end(
    r"enter (?:confirm|submit)|esc dismiss", 2
)
_CONFIG = "OPENCODE_CONFIG_CONTENT"
# OpenCode picks the id itself. A subagent's session has a parent, and a nested thread another name.
_RECORDER = """\
import { writeFileSync } from "node:fs"

export const CondensateThread = async () => ({
  event: async ({ event }) => {
    const session = event.type === "session.created" && event.properties.info
    if (!session || session.parentID || process.env.CONDENSATE_SESSION !== %s) return
    try {
      writeFileSync(%s, session.id)
    } catch {}
  },
})
"""


def _is_version_2(program: str, env: dict[str, str]) -> bool:
    path = shutil.which(program, path=os.pathsep.join(os.get_exec_path(env)))
    return bool(path and _major(path, Path(path).stat().st_ctime, tuple(env.items())) >= 2)


@cache
def _major(path: str, installed_at: float, env: tuple[tuple[str, str], ...]) -> int:
    """`installed_at` makes a server that is running notice an upgrade."""
    try:
        said = subprocess.run(
            [path, "--version"], input=b"", capture_output=True, env=dict(env), timeout=30
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    found = re.search(rb"(\d+)\.\d+\.\d+", said)
    return int(found[1]) if found else 0


def _command_2(thread: Thread, *, headless: bool) -> list[str]:
    if not headless and one_run.conversation(thread):
        return ["opencode", "--session", one_run.conversation(thread)]
    if not headless and (thread.model or thread.thinking):
        raise Refused("OpenCode 2 takes --model and --thinking only headless. Choose them in it.")
    if thread.thinking and not thread.model:
        raise Refused("OpenCode 2 takes --thinking only with --model.")
    if not one_run.conversation(thread):
        # It creates a session that does not exist.
        thread.write(one_run.CONVERSATION, f"ses_{secrets.token_hex(13)}")
    model = one_run.option("--model", "#".join(filter(None, (thread.model, thread.thinking))))
    return ["opencode", *["run"] * headless, "--session", one_run.conversation(thread), *model]


def command(thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
    if _is_version_2("opencode", env):
        return _command_2(thread, headless=headless)
    form = ["run", *one_run.option("--variant", thread.thinking)] if headless else []
    session = one_run.option("--session", one_run.conversation(thread))
    return ["opencode", *form, *session, *one_run.option("--model", thread.model)]


def task_arguments(task: str, *, headless: bool) -> list[str] | None:
    # `run` puts quotes around a message that has a space, and escapes those inside.
    return None if headless or one_run.is_quoted(task) else [f"--prompt={task}"]


def wire(argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
    record = str(thread.folder / one_run.CONVERSATION)
    plugins = {"opencode-thread.js": _RECORDER % (json.dumps(thread.session), json.dumps(record))}
    is_2 = _is_version_2(argv[0], env)
    if is_2:
        plugins = {}
        if "--standalone" not in argv:
            # Its background service would run the plugin with another session's variables.
            at = 2 if argv[1:2] == ["run"] else 1
            argv = [*argv[:at], "--standalone", *argv[at:]]
    user = Path(env.get("XDG_CONFIG_HOME") or one_run.user_home(env) / ".config") / "opencode"
    folders = [user, *(folder / ".opencode" for folder in one_run.project_folders(thread))]
    if not any((folder / "plugins/condensate.js").exists() for folder in folders):
        name = "opencode-plugin/index.js" if is_2 else "opencode-plugin.js"
        plugins[name] = wiring.plugin_source(one_run.server(thread))
    for name, source in plugins.items():
        thread.write(name, source)
    try:
        settings = Document(env.get(_CONFIG) or "{}").value
        settings.setdefault("plugin", []).extend(
            # Version 2 takes only a folder.
            (thread.folder / name.removesuffix("/index.js")).as_uri()
            for name in plugins
        )
    except (ValueError, AttributeError):
        raise Refused(
            f'{_CONFIG} must be a JSON object, with any "plugin" as a list. Mend or unset it.'
        ) from None
    env[_CONFIG] = json.dumps(settings)
    return argv


def last_reply(thread: Thread) -> str:
    """It keeps its conversations in a database."""
    return ""
