"""How `run` starts Copilot CLI."""

import uuid
from pathlib import Path

from guidance_core.engines.copilot import record, wiring
from guidance_core.wiring import one_run
from guidance_core.wiring.one_run import Thread
from guidance_core.wiring.spec import MCP_NAME

WORKING = one_run.near_the_end(r"esc interrupt", 1)
WAITING = one_run.dialog(r"enter to (?:select|confirm|submit)", 2)
_PLUGIN, _MANIFEST = "copilot-plugin", {"name": "condensate-run"}
_FOLDER = "copilot-folder"


def _folder(env: dict[str, str]) -> Path:
    return Path(env.get("COPILOT_HOME") or one_run.user_home(env) / ".copilot")


def command(thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
    thread.write(_FOLDER, str(_folder(env)))
    if not one_run.conversation(thread):
        thread.write(one_run.CONVERSATION, str(uuid.uuid4()))
    choices = one_run.option("--model", thread.model)
    choices += one_run.option("--reasoning-effort", thread.thinking)
    # This starts the session of that id, or returns to it.
    return ["copilot", "--session-id", one_run.conversation(thread), *choices]


def task_arguments(task: str, *, headless: bool) -> list[str]:
    return [f"--prompt={task}" if headless else f"--interactive={task}"]


def wire(argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
    own, server, added = _folder(env), one_run.server(thread), []
    project = one_run.project_folders(thread)[-1] / wiring.PROJECT_FOLDER
    if not one_run.is_connected("hooks", own / wiring.HOOKS, project / wiring.HOOKS):
        one_run.write_json(thread, f"{_PLUGIN}/plugin.json", _MANIFEST)
        one_run.write_json(thread, f"{_PLUGIN}/hooks/hooks.json", {"hooks": wiring.hooks(server)})
        added += ["--plugin-dir", str(thread.folder / _PLUGIN)]
    if not one_run.is_connected("mcpServers", own / wiring.USER_MCP, project / wiring.PROJECT_MCP):
        servers = {"mcpServers": {MCP_NAME: wiring.mcp_server(server)}}
        path = one_run.write_json(thread, "copilot-mcp.json", servers)
        added += ["--additional-mcp-config", f"@{path}"]
    return [argv[0], *added, *argv[1:]]


def last_reply(thread: Thread) -> str:
    folder, known = thread.read(_FOLDER), one_run.conversation(thread)
    path = Path(folder, "session-state", known, "events.jsonl")
    return one_run.last_said(path if folder and path.is_file() else None, record.reply)
