"""Gemini CLI.

It has no option for settings, and reads a system file only if root owns it. So a thread gets a
GEMINI_CLI_HOME of its own: links to all of the user's files, and a copy of `settings.json`.
"""

import contextlib
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.wiring import gemini as wiring
from guidance_core.wiring.jsonc import Document
from guidance_core.wiring.spec import MCP_NAME, Json
from host_app.agents.engines import common
from host_app.threads import Thread

PACKAGE = "@google/gemini-cli"
WORKING = common.near_the_end(r"\(esc to cancel, \d", 14)
WAITING = common.dialog(r"│ +● +\d+\. |│.*\bEnter to (?:select|submit)", 20)
_HOME = "GEMINI_CLI_HOME"
_OWN_HOME = "gemini-home"
_SETTINGS = ".gemini/settings.json"
# Linked even before they exist, so that a sign-in outlives the thread.
_SIGN_IN = ("oauth_creds.json", "google_accounts.json")


def _home(env: dict[str, str]) -> Path:
    return Path(env.get(_HOME) or common.user_home(env)).absolute()


def command(thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
    # Not --session-id: Gemini restarts itself once a folder is trusted, and then rejects that id.
    recorder = {"type": "command", "name": "condensate-thread", "command": common.recorder(thread)}
    _amend(thread, env, {"SessionStart": recorder})
    known, transcript = common.recorded(thread)
    # It opens a transcript at once, but refuses to resume one that holds no exchange.
    session = ["--resume", known] if transcript and b'"gemini"' in transcript.read_bytes() else []
    return ["gemini", *session, *common.option("--model", thread.model)]


def task_arguments(task: str, *, headless: bool) -> list[str] | None:
    name = "--prompt" if headless else "--prompt-interactive"
    return None if common.is_quoted(task) else [f"{name}={task}"]


def wire(argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
    files, server = (_home(env) / _SETTINGS, Path(thread.cwd, _SETTINGS)), common.server(thread)
    if not common.is_connected("hooks", *files):
        _amend(thread, env, wiring.hooks(server))
    if not common.is_connected("mcpServers", *files):
        _amend(thread, env, {}, wiring.mcp_server(server))
    return argv


def _amend(
    thread: Thread, env: dict[str, str], hooks: dict[str, Json], mcp_server: Json | None = None
) -> None:
    source, own = _home(env), thread.folder / _OWN_HOME
    path = source / _SETTINGS
    try:
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        settings = Document(text.strip() or "{}").value
        for event, groups in common.hook_groups(hooks).items():
            settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
        if mcp_server:
            settings.setdefault("mcpServers", {})[MCP_NAME] = mcp_server
        common.write_json(thread, f"{_OWN_HOME}/{_SETTINGS}", settings)
        if source != own:
            _link(source, own)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise Refused(f"Gemini CLI's {path} cannot be used ({error}). Mend it.") from None
    env.setdefault("GEMINI_CLI_TRUSTED_FOLDERS_PATH", str(source / ".gemini/trustedFolders.json"))
    env[_HOME] = str(own)


def _link(source: Path, own: Path) -> None:
    """The whole home, since `~` in a setting, such as a policy's path, now means `own`."""
    folder = source / ".gemini"
    # Conversations stay where the user's own Gemini finds them.
    (folder / "tmp").mkdir(parents=True, exist_ok=True)
    for path in (*source.iterdir(), *folder.iterdir(), *(folder / name for name in _SIGN_IN)):
        with contextlib.suppress(FileExistsError):
            (own / path.relative_to(source)).symlink_to(path)
