"""Claude Code: hooks go in `settings.json`, MCP servers in `.claude.json` or `.mcp.json`."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from guidance_core.hook.forward import HEADER_VARIABLES
from guidance_core.lib.git import is_versioned
from guidance_core.wiring.joining import is_in_the_clear
from guidance_core.wiring.jsonc import read_settings, value_at
from guidance_core.wiring.spec import (
    STATUS_LINE,
    VERIFYING,
    Extras,
    Json,
    Plugin,
    Server,
    SettingsFile,
    WholeFile,
    Wiring,
    group,
    is_our_status_line,
)

HTTP_TIMEOUT_SECONDS = 2
_SHELLS = "Bash|PowerShell"
PLUGIN = "condensate@condensate"
COMMAND = Path(__file__).with_name("command.md")
MANAGED_FOLDER = Path(
    {
        "darwin": "/Library/Application Support/ClaudeCode",
        "win32": "C:/Program Files/ClaudeCode",
    }.get(sys.platform, "/etc/claude-code")
)


def hooks(server: Server) -> dict[str, list[Json]]:
    """With a token, the events that need no work tree skip the forwarder."""

    def forwarded(occasion: str = "") -> Json:
        return server.handler("claude", occasion)

    others = [group(forwarded())]
    ends = [group(forwarded(f"look={_SHELLS.replace('|', ',')}"))]
    if server.token:
        others = [group(_http(server))]
        ends = [group(forwarded("look"), _SHELLS), group(_http(server), f"^(?!({_SHELLS})$)")]
    return {
        "SessionStart": [group(forwarded("start"))],
        "UserPromptSubmit": [group(forwarded("prompt"))],
        "PreToolUse": others,
        "PostToolUse": ends,
        "PostToolUseFailure": ends,
        "PermissionRequest": others,
        "Stop": [group(forwarded("stop") | {"statusMessage": VERIFYING})],
    }


def _http(server: Server) -> Json:
    filled = {header: f"${{{name}}}" for header, name in HEADER_VARIABLES.items()}
    return {
        "type": "http",
        "url": f"{server.url}/hooks/claude",
        "timeout": HTTP_TIMEOUT_SECONDS,
        "headers": {"Authorization": f"Bearer {server.token}"} | filled,
        "allowedEnvVars": list(HEADER_VARIABLES.values()),
    }


def mcp_server(server: Server) -> Json:
    return {"type": "stdio"} | server.bridge()


def guarded(server: Server, settings: Path) -> Server:
    """With no token where git or a proxy would get it. Its hooks use no proxy on loopback."""
    is_exposed = is_in_the_clear(server.url) or is_versioned(settings)
    return replace(server, token="") if is_exposed else server


def _files(server: Server, settings: Path, mcp: Path) -> list[SettingsFile]:
    server = guarded(server, settings) if server.token else server
    return [
        SettingsFile(settings, hooks=hooks(server), holds_token=bool(server.token)),
        SettingsFile(mcp, mcp_server=mcp_server(server)),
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
