"""Copilot CLI: a hooks file of our own, in Claude Code's form, and an MCP server."""

import os
from pathlib import Path

from guidance_core.wiring.spec import Json, Server, SettingsFile, Wiring, group

# The forwarder's occasion for each event.
EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "",
    "PostToolUse": "look=Bash",
    "PostToolUseFailure": "",
    "Notification": "",
    "PreCompact": "",
    "Stop": "stop",
}
HOOKS, USER_MCP, PROJECT_MCP = "hooks/condensate.json", "mcp-config.json", "mcp.json"
PROJECT_FOLDER = ".github"


def hooks(server: Server) -> dict[str, list[Json]]:
    return {event: [group(server.handler("copilot", when))] for event, when in EVENTS.items()}


def mcp_server(server: Server) -> Json:
    return server.bridge() | {"tools": ["*"]}


def user_folder() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot").absolute()


def _files(server: Server, folder: Path, mcp_file: str) -> list[SettingsFile]:
    return [
        SettingsFile(folder / HOOKS, hooks(server)),
        SettingsFile(folder / mcp_file, mcp_server=mcp_server(server)),
    ]


WIRING = Wiring(
    user_files=lambda server: _files(server, user_folder(), USER_MCP),
    project_files=lambda server, project: _files(server, project / PROJECT_FOLDER, PROJECT_MCP),
    project_step="When it asks, trust this folder.",
    reads_comments=False,
)
