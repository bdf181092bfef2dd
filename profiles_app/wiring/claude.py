"""Claude Code: hooks go in `settings.json`, MCP servers in `.claude.json` or `.mcp.json`."""

import os
from dataclasses import replace
from pathlib import Path

from profiles_app.forward import HEADER_VARIABLES
from profiles_app.wiring.spec import Engine, Json, Server, SettingsFile

HTTP_EVENTS = (
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Stop",
)
HTTP_TIMEOUT_SECONDS = 2
# Only a backstop: the forwarder keeps its own deadline, which grows with the body.
COMMAND_TIMEOUT_SECONDS = 10


def hooks(server: Server) -> dict[str, Json]:
    command = {
        "type": "command",
        "command": server.forwarder("claude"),
        "timeout": COMMAND_TIMEOUT_SECONDS,
    }
    http = {
        "type": "http",
        "url": f"{server.url}/hooks/claude",
        "timeout": HTTP_TIMEOUT_SECONDS,
        "headers": _headers(server, "${%s}"),
        "allowedEnvVars": list(HEADER_VARIABLES.values()),
    }
    # Claude Code skips HTTP handlers for SessionStart.
    return {"SessionStart": command} | dict.fromkeys(HTTP_EVENTS, http if server.token else command)


def mcp_server(server: Server) -> Json:
    entry = {"type": "http", "url": f"{server.url}/mcp"}
    if server.token:
        # Unlike a hook's header, this one needs a default for a variable that is not set.
        return entry | {"headers": _headers(server, "${%s:-}")}
    return entry | {"headersHelper": server.forwarder("--headers")}


def _headers(server: Server, placeholder: str) -> dict[str, str]:
    filled = {header: placeholder % name for header, name in HEADER_VARIABLES.items()}
    return {"Authorization": f"Bearer {server.token}"} | filled


def _files(server: Server, settings: Path, mcp: Path) -> list[SettingsFile]:
    return [
        SettingsFile(settings, hooks=hooks(server), holds_token=bool(server.token)),
        SettingsFile(mcp, mcp_server=mcp_server(server), holds_token=bool(server.token)),
    ]


def user_files(server: Server) -> list[SettingsFile]:
    if named := os.environ.get("CLAUDE_CONFIG_DIR"):
        folder = Path(named).absolute()
        return _files(server, folder / "settings.json", folder / ".claude.json")
    return _files(server, Path.home() / ".claude/settings.json", Path.home() / ".claude.json")


def project_files(server: Server, project: Path) -> list[SettingsFile]:
    """These get committed, so they never hold the token."""
    tokenless = replace(server, token="")
    return _files(tokenless, project / ".claude/settings.json", project / ".mcp.json")


ENGINE = Engine(
    title="Claude Code",
    user_files=user_files,
    project_files=project_files,
    project_step='When it asks, trust this folder and approve the MCP server "condensate".',
    reads_comments=False,
)
