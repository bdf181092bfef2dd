"""Gemini CLI: hooks and MCP servers share `settings.json`."""

import os
from pathlib import Path

from guidance_core.hook.forward import HEADER_VARIABLES
from guidance_core.wiring.spec import Json, Server, SettingsFile, Wiring, group

# The forwarder's occasion for each event.
EVENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "",
    "AfterTool": "look=run_shell_command",
    "AfterAgent": "stop",
    "PreCompress": "",
    "Notification": "",
}
HOOK_NAME = "condensate"


def hooks(server: Server) -> dict[str, list[Json]]:
    """Its timeouts are in milliseconds."""
    handlers = {event: server.handler("gemini", occasion) for event, occasion in EVENTS.items()}
    return {
        event: [group(handler | {"name": HOOK_NAME, "timeout": 1000 * handler["timeout"]})]
        for event, handler in handlers.items()
    }


def mcp_server(server: Server) -> Json:
    # It hides variables that look like secrets from a server unless they are named here.
    names = ("CONDENSATE_TOKEN", *HEADER_VARIABLES.values())
    return server.bridge() | {"env": {name: f"${{{name}:-}}" for name in names}}


def user_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini"


def _files(server: Server, folder: Path) -> list[SettingsFile]:
    path = folder / "settings.json"
    return [SettingsFile(path, hooks(server), mcp_server(server))]


WIRING = Wiring(
    user_files=lambda server: _files(server, user_folder()),
    project_files=lambda server, project: _files(server, project / ".gemini"),
    user_step="It runs hooks only in folders that you trust when it asks.",
    project_step="When it asks, trust this folder.",
    reads_comments=True,
)
