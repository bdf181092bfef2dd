"""OpenCode."""

import json
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.wiring import opencode as wiring
from guidance_core.wiring.jsonc import Document
from host_app.agents.engines import common
from host_app.threads import Thread

PACKAGE = "opencode-ai"
WORKING = common.near_the_end(r"esc (?:again to )?interrupt", 2)
WAITING = r"△ Permission required|" + common.near_the_end(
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


def command(thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
    form = ["run", *common.option("--variant", thread.thinking)] if headless else []
    session = common.option("--session", common.conversation(thread))
    return ["opencode", *form, *session, *common.option("--model", thread.model)]


def task_arguments(task: str, *, headless: bool) -> list[str] | None:
    # `run` puts quotes around a message that has a space, and escapes those inside.
    return None if headless or common.is_quoted(task) else [f"--prompt={task}"]


def wire(argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
    record = str(thread.folder / common.CONVERSATION)
    plugins = {"opencode-thread.js": _RECORDER % (json.dumps(thread.session), json.dumps(record))}
    user = Path(env.get("XDG_CONFIG_HOME") or common.user_home(env) / ".config") / "opencode"
    folders = [user, *(folder / ".opencode" for folder in common.project_folders(thread))]
    if not any((folder / "plugins/condensate.js").exists() for folder in folders):
        # It finds the server by CONDENSATE_HOME, which every agent has.
        plugins["opencode-plugin.js"] = wiring.PLUGIN.read_text(encoding="utf-8")
    for name, source in plugins.items():
        thread.write(name, source)
    try:
        settings = Document(env.get(_CONFIG) or "{}").value
        settings.setdefault("plugin", []).extend(
            (thread.folder / name).as_uri() for name in plugins
        )
    except (ValueError, AttributeError):
        raise Refused(
            f'{_CONFIG} must be a JSON object, with any "plugin" as a list. Mend or unset it.'
        ) from None
    env[_CONFIG] = json.dumps(settings)
    return argv
