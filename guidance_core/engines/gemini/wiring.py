"""Gemini CLI: hooks and MCP servers share `settings.json`."""

import os
from pathlib import Path

from guidance_core.hook.forward import HEADER_VARIABLES
from guidance_core.wiring.spec import Json, Server, SettingsFile, Wiring

EVENTS = (
    "SessionStart",
    "BeforeAgent",
    "BeforeTool",
    "AfterTool",
    "AfterAgent",
    "PreCompress",
    "Notification",
)
HOOK_NAME = "condensate"
# Only a backstop: the forwarder keeps its own deadline, which grows with the body.
TIMEOUT_MILLISECONDS = 10_000


def hooks(server: Server) -> dict[str, Json]:
    return {
        event: {
            "type": "command",
            "name": HOOK_NAME,
            "command": server.forwarder("gemini", event),
            "timeout": TIMEOUT_MILLISECONDS,
        }
        for event in EVENTS
    }


def mcp_server(server: Server) -> Json:
    """Over stdio: for HTTP, Gemini can take a token only from its settings or the environment."""
    # It hides variables that look like secrets from a server unless they are named here.
    names = ("CONDENSATE_TOKEN", *HEADER_VARIABLES.values())
    program, *arguments = server.bridge_words()
    return {
        "command": program,
        "args": arguments,
        "env": {name: f"${{{name}:-}}" for name in names},
    }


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
