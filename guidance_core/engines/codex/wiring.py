"""Codex: hooks go in `hooks.json`, the MCP server in `config.toml`. Neither holds the token."""

import json
from pathlib import Path

from guidance_core.engines.codex import trust
from guidance_core.hook.forward import HEADER_VARIABLES
from guidance_core.hook.local_server import START_SECONDS
from guidance_core.wiring.spec import (
    MCP_NAME,
    VERIFYING,
    File,
    Json,
    Server,
    SettingsFile,
    TextBlock,
    Wiring,
    group,
)

# The forwarder's occasion for each event.
EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "",
    "PermissionRequest": "",
    "PostToolUse": "look=Bash",
    "Stop": "stop",
}


def handler(server: Server, event: str) -> Json:
    shown = {"statusMessage": VERIFYING} if event == "Stop" else {}
    return server.handler("codex", EVENTS[event]) | shown


def mcp_server(server: Server) -> Json:
    """It gives a server only the variables that are named here."""
    names = ["CONDENSATE_URL", "CONDENSATE_TOKEN", "CONDENSATE_HOME", *HEADER_VARIABLES.values()]
    return server.bridge() | {"env_vars": names, "startup_timeout_sec": START_SECONDS}


def mcp_table(server: Server) -> str:
    pairs = (f"{key} = {toml(value)}\n" for key, value in mcp_server(server).items())
    return f"[mcp_servers.{MCP_NAME}]\n{''.join(pairs)}"


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    # A JSON string is a TOML string, but for the surrogate pairs of its ASCII form.
    return json.dumps(value, ensure_ascii=False)


def _files(server: Server, folder: Path) -> list[File]:
    hooks = {event: [group(handler(server, event))] for event in EVENTS}
    return [
        SettingsFile(folder / "hooks.json", hooks=hooks),
        TextBlock(folder / "config.toml", mcp_table(server)),
    ]


WIRING = Wiring(
    user_files=lambda server: _files(server, trust.codex_home()),
    project_files=lambda server, project: _files(server, project / ".codex"),
    project_step="Start `codex` here and trust this folder, then trust the hooks under /hooks.",
    reads_comments=False,
    user_step="Codex skips new hooks until you trust them: start `codex` and do so under /hooks.",
)
