"""How `run` starts Gemini CLI.

It has no option for settings, and reads a system file only if root owns it. So a thread gets a
GEMINI_CLI_HOME of its own: links to all of the user's files, and a copy of `settings.json`.
"""

import contextlib
from pathlib import Path

from guidance_core.engines.gemini import wiring
from guidance_core.lib.errors import Refused
from guidance_core.wiring import one_run
from guidance_core.wiring.jsonc import Document
from guidance_core.wiring.one_run import Thread
from guidance_core.wiring.spec import MCP_NAME, Json, group

WORKING = one_run.near_the_end(r"\(esc to cancel, \d|^ *Executing Hooks?: ", 14)
WAITING = one_run.dialog(r"│ +● +\d+\. |│.*\bEnter to (?:select|submit)", 20)
_HOME = "GEMINI_CLI_HOME"
_OWN_HOME = "gemini-home"
_SETTINGS = ".gemini/settings.json"
# Linked even before they exist, so that a sign-in outlives the thread.
_SIGN_IN = ("oauth_creds.json", "google_accounts.json")


def _home(env: dict[str, str]) -> Path:
    return Path(env.get(_HOME) or one_run.user_home(env)).absolute()


def command(thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
    # Not --session-id: Gemini restarts itself once a folder is trusted, and then rejects that id.
    recorder = {"type": "command", "name": "condensate-thread", "command": one_run.recorder(thread)}
    _amend(thread, env, {"SessionStart": [group(recorder)]})
    known, transcript = one_run.recorded(thread)
    # It opens a transcript at once, but refuses to resume one that holds no exchange.
    session = ["--resume", known] if transcript and b'"gemini"' in transcript.read_bytes() else []
    return ["gemini", *session, *one_run.option("--model", thread.model)]


def task_arguments(task: str, *, headless: bool) -> list[str] | None:
    name = "--prompt" if headless else "--prompt-interactive"
    return None if one_run.is_quoted(task) else [f"{name}={task}"]


def wire(argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
    files, server = (_home(env) / _SETTINGS, Path(thread.cwd, _SETTINGS)), one_run.server(thread)
    if not one_run.is_connected("hooks", *files):
        _amend(thread, env, wiring.hooks(server))
    if not one_run.is_connected("mcpServers", *files):
        _amend(thread, env, {}, wiring.mcp_server(server))
    return argv


def last_reply(thread: Thread) -> str:
    return one_run.last_said(
        one_run.recorded(thread)[1],
        lambda record: record.get("content") if record.get("type") == "gemini" else None,
    )


def _amend(
    thread: Thread,
    env: dict[str, str],
    hooks: dict[str, list[Json]],
    mcp_server: Json | None = None,
) -> None:
    source, own = _home(env), thread.folder / _OWN_HOME
    path = source / _SETTINGS
    try:
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        settings = Document(text.strip() or "{}").value
        for event, groups in hooks.items():
            settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
        if mcp_server:
            settings.setdefault("mcpServers", {})[MCP_NAME] = mcp_server
        one_run.write_json(thread, f"{_OWN_HOME}/{_SETTINGS}", settings)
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
