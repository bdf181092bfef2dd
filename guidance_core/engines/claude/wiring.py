"""Claude Code: hooks go in `settings.json`, MCP servers in `.claude.json` or `.mcp.json`."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from guidance_core.hook.forward import HEADER_VARIABLES
from guidance_core.wiring.jsonc import read_settings, value_at
from guidance_core.wiring.spec import (
    STATUS_LINE,
    Extras,
    Json,
    Plugin,
    Server,
    SettingsFile,
    WholeFile,
    Wiring,
    is_our_status_line,
)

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
PLUGIN = "condensate@condensate"
COMMAND = Path(__file__).with_name("command.md")
MANAGED_FOLDER = Path(
    {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": "C:/Program Files/ClaudeCode",
    }.get(sys.platform, "/etc/claude-code")
)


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
    start = command | {"command": server.forwarder("claude", "SessionStart")}
    return {"SessionStart": start} | dict.fromkeys(HTTP_EVENTS, http if server.token else command)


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


def _folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def user_files(server: Server) -> list[SettingsFile]:
    beside = _folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    settings, mcp = _files(server, _folder() / "settings.json", beside / ".claude.json")
    is_in_place = is_our_status_line(read_settings(settings.path).get(STATUS_LINE))
    if is_in_place or not _own_status_line(Path.cwd()):
        settings = replace(settings, status_line=server.status_command())
    return [settings, mcp]


def _own_status_line(project: Path) -> Path | None:
    """The file in which the user has a status line that is not ours."""
    for path in settings_layers(project):
        settings = read_settings(path)
        if STATUS_LINE in settings and not is_our_status_line(settings[STATUS_LINE]):
            return path
    return None


def command_file(project: Path | None) -> WholeFile:
    """`/condensate`, for a project or else for the user."""
    folder = project / ".claude" if project else _folder()
    text = COMMAND.read_text(encoding="utf-8")
    skill = folder / "skills/condensate/SKILL.md"
    return WholeFile(
        folder / "commands/condensate.md",
        text,
        mark="# Condensate wrote this file",
        title="/condensate",
        rival=skill if skill.exists() else None,
    )


def _extras(server: Server, project: Path | None) -> Extras:
    remarks = []
    if theirs := _own_status_line(Path.cwd()):
        remarks.append(
            f"You have a status line in {theirs}, and it stays. To add the verdict, "
            f"have it pass its input to:\n  {server.status_command()}"
        )
    return Extras([command_file(project)], remarks)


def project_files(server: Server, project: Path) -> list[SettingsFile]:
    """These get committed, so they hold no token, and no status line to hide a teammate's."""
    tokenless = replace(server, token="")
    return _files(tokenless, project / ".claude/settings.json", project / ".mcp.json")


def plugin(project: Path) -> Plugin | None:
    layers = settings_layers(project).values()
    switches = [each.get("enabledPlugins") for each in layers]
    if not next((s[PLUGIN] for s in switches if isinstance(s, dict) and PLUGIN in s), False):
        return None
    listing = _folder() / "plugins/installed_plugins.json"
    installs = value_at(read_settings(listing, with_comments=False), "plugins", PLUGIN)
    for install in installs if isinstance(installs, list) else []:
        match install:
            case {"projectPath": str(other)} if not project.is_relative_to(other):
                continue
            case {"installPath": str(folder)}:
                return Plugin(Path(folder), f"claude plugin uninstall {PLUGIN}")
    return None


def settings_layers(project: Path) -> dict[Path, Json]:
    """Each settings file, those that overrule others first."""
    paths = [
        *sorted(MANAGED_FOLDER.glob("managed-settings.d/*.json"), reverse=True),
        MANAGED_FOLDER / "managed-settings.json",
        project / ".claude/settings.local.json",
        project / ".claude/settings.json",
        _folder() / "settings.json",
    ]
    return {path: read_settings(path, with_comments=False) for path in paths}


WIRING = Wiring(
    user_files=user_files,
    project_files=project_files,
    project_step='When it asks, trust this folder and approve the MCP server "condensate".',
    reads_comments=False,
    needs_token=True,
    extras=_extras,
    plugin=plugin,
)
