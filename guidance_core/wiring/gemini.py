"""Gemini CLI: hooks and MCP servers share `settings.json`."""

import os
from pathlib import Path

from guidance_core.hook.forward import HEADER_VARIABLES
from guidance_core.wiring.jsonc import read_settings
from guidance_core.wiring.spec import MCP_BRIDGE, Engine, Json, Server, SettingsFile, python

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
    return {
        "command": python(),
        "args": ["-I", "-S", MCP_BRIDGE.as_posix(), str(server.home)],
        "env": {name: f"${{{name}:-}}" for name in names},
    }


def _folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()).absolute() / ".gemini"


def _files(server: Server, folder: Path) -> list[SettingsFile]:
    path = folder / "settings.json"
    return [SettingsFile(path, hooks(server), mcp_server(server), later_hooks=("SessionStart",))]


def faults(project: Path) -> list[str]:
    found = []
    for path in dict.fromkeys((_folder() / "settings.json", project / ".gemini/settings.json")):
        match read_settings(path).get("hooksConfig"):
            case {"enabled": False}:
                found.append(f"{path} switches all hooks off. Set hooksConfig.enabled to true.")
            case {"disabled": list(names)} if HOOK_NAME in names:
                found.append(f"Its hooks are disabled. In Gemini CLI: /hooks enable {HOOK_NAME}")
    if _is_distrusted(project):
        found.append(
            "This folder is not trusted, so no hook runs in it. In Gemini CLI: /permissions trust"
        )
    return found


def _is_distrusted(project: Path) -> bool:
    """False too while the user has not decided, since Gemini then asks before it starts."""
    if named := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE"):
        return named == "false"
    match read_settings(_folder() / "settings.json"):
        case {"security": {"folderTrust": {"enabled": False}}}:
            return False
    rules = [
        (len(path), level)
        for path, level in read_settings(_folder() / "trustedFolders.json").items()
        if project.is_relative_to(Path(path).parent if level == "TRUST_PARENT" else path)
    ]
    return bool(rules) and max(rules, key=lambda rule: rule[0])[1] == "DO_NOT_TRUST"


ENGINE = Engine(
    title="Gemini CLI",
    user_files=lambda server: _files(server, _folder()),
    project_files=lambda server, project: _files(server, project / ".gemini"),
    user_step="It runs hooks only in folders that you trust when it asks.",
    project_step="When it asks, trust this folder.",
    reads_comments=True,
    faults=faults,
)
