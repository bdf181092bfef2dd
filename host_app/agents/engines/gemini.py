"""Gemini CLI."""

import sys
from pathlib import Path

from host_app.agents.engines import common
from host_app.threads import Thread
from profiles_app.errors import Refused
from profiles_app.wiring import gemini as wiring
from profiles_app.wiring.document import Document
from profiles_app.wiring.spec import MCP_NAME, Json

PACKAGE = "@google/gemini-cli"
WORKING = r"\(esc to cancel, \d"
WAITING = r"● +\d+\. "
_DEFAULTS = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"
_SYSTEM_FOLDER = (
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)


def _folder(env: dict[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or common.user_home(env)) / ".gemini"


def command(thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
    known = common.conversation(thread)
    records = _folder(env).glob(f"tmp/*/chats/session-*-{known[:8]}.json*") if known else ()
    if any(map(_has_an_answer, records)):
        session = ["--resume", known]
    else:
        session = ["--session-id", common.new_conversation(thread)]
    return ["gemini", *session, *common.option("--model", thread.model)]


def _has_an_answer(record: Path) -> bool:
    """It opens a record at once, but refuses to resume one that holds no exchange."""
    return b'"gemini"' in record.read_bytes()


def task_arguments(task: str, *, headless: bool) -> list[str] | None:
    name = "--prompt" if headless else "--prompt-interactive"
    return None if common.is_quoted(task) else [f"{name}={task}"]


def wire(argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
    """Our file takes the place of the system's defaults, so it starts as a copy of them."""
    system = Path(env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{_SYSTEM_FOLDER}/settings.json")
    defaults = Path(env.get(_DEFAULTS) or system.with_name("system-defaults.json"))
    user, project = _folder(env) / "settings.json", Path(thread.cwd, ".gemini/settings.json")
    has_hooks, has_mcp = (
        common.is_connected(section, system, defaults, user, project)
        for section in ("hooks", "mcpServers")
    )
    if has_hooks and has_mcp:
        return argv
    server = common.server(thread)
    try:
        settings = _read(defaults)
        if not has_hooks:
            for event, groups in common.hook_groups(wiring.hooks(server)).items():
                settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
        if not has_mcp:
            settings.setdefault("mcpServers", {})[MCP_NAME] = wiring.mcp_server(server)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise Refused(f"Gemini CLI's {defaults} cannot be read ({error}). Mend it.") from None
    env[_DEFAULTS] = common.write_json(thread, "gemini-defaults.json", settings)
    return argv


def _read(path: Path) -> Json:
    return dict(Document(path.read_text(encoding="utf-8")).value) if path.exists() else {}
