"""How `run` starts Claude Code."""

import uuid
from pathlib import Path

from guidance_core.engines.claude import wiring
from guidance_core.wiring import one_run
from guidance_core.wiring.jsonc import value_at
from guidance_core.wiring.one_run import Thread
from guidance_core.wiring.spec import MCP_NAME, Json

WORKING = one_run.near_the_end(r"esc to interrupt", 3)
WAITING = one_run.dialog(r"enter to (?:confirm|continue|select)|esc to cancel", 2)
_PLUGIN, _MANIFEST = "claude-plugin", {"name": "condensate-run"}
_FOLDER = "claude-folder"
# It runs these even after `--`.
_SUBCOMMANDS = """
    agents attach auth auto-mode config doctor gateway help import install kill logs mcp plugin
    plugins project purge rc remote-control respawn rm setup-token stop ultrareview update upgrade
""".split()  # noqa: SIM905


def _folder(env: dict[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or one_run.user_home(env) / ".claude")


def _transcript(thread: Thread) -> Path | None:
    folder, known = thread.read(_FOLDER), one_run.conversation(thread)
    return next(Path(folder).glob(f"projects/*/{known}.jsonl"), None) if folder and known else None


def command(thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
    thread.write(_FOLDER, str(_folder(env)))
    if _transcript(thread):
        session = ["--resume", one_run.conversation(thread)]
    else:
        session = ["--session-id", str(uuid.uuid4())]
        thread.write(one_run.CONVERSATION, session[1])
    choices = one_run.option("--model", thread.model) + one_run.option("--effort", thread.thinking)
    return ["claude", *session, *choices, *["-p"] * headless]


def task_arguments(task: str, *, headless: bool) -> list[str] | None:
    return None if task in _SUBCOMMANDS else ["--", task]


def wire(argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
    project, server = Path(thread.cwd), one_run.server(thread)
    if wiring.plugin(project):
        return argv
    added = []
    beside = _folder(env) if env.get("CLAUDE_CONFIG_DIR") else one_run.user_home(env)
    if not one_run.is_connected("mcpServers", beside / ".claude.json", project / ".mcp.json"):
        servers = {"mcpServers": {MCP_NAME: wiring.mcp_server(server)}}
        # With `=`, or this option would take the words after it as more files.
        added.append(f"--mcp-config={one_run.write_json(thread, 'claude-mcp.json', servers)}")
    in_project = (project / ".claude" / name for name in ("settings.json", "settings.local.json"))
    if not one_run.is_connected("hooks", _folder(env) / "settings.json", *in_project):
        hooks = {"hooks": wiring.hooks(wiring.guarded(server, thread.folder / "claude-hooks.json"))}
        if any(word.partition("=")[0] == "--settings" for word in argv):
            # Only one --settings counts, and that stays the user's.
            one_run.write_json(thread, f"{_PLUGIN}/.claude-plugin/plugin.json", _MANIFEST)
            one_run.write_json(thread, f"{_PLUGIN}/hooks/hooks.json", hooks)
            added += ["--plugin-dir", str(thread.folder / _PLUGIN)]
        else:
            added += ["--settings", one_run.write_json(thread, "claude-hooks.json", hooks)]
    return [argv[0], *added, *argv[1:]]


def last_reply(thread: Thread) -> str:
    return one_run.last_said(_transcript(thread), _reply)


def _reply(record: Json) -> object:
    is_own = record.get("type") == "assistant" and record.get("isSidechain") is not True
    return value_at(record, "message", "content") if is_own else None
