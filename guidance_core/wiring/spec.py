"""The terms in which an engine says what its settings must hold."""

import re
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MCP_NAME = "condensate"
FORWARDER = Path(__file__).resolve().parents[2] / "profiles_app/run_forward.py"
MCP_BRIDGE = FORWARDER.with_name("mcp_bridge.py")
# Only backstops, by the forwarder's occasion: it keeps deadlines of its own.
_TIMEOUT_SECONDS, _LONGER_SECONDS = 10, {"start": 45, "prompt": 45, "stop": 600}
VERIFYING = "Condensate: verifying any change"
QUIETLY = " 2>/dev/null || true"
STATUS_LINE = "statusLine"
# -P, or a module in the project's folder would be run in place of ours.
_STATUS = f" -P -m guidance_site status --line{QUIETLY}"
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""
_STATUS_COMMAND = re.compile(
    rf"CONDENSATE_HOME=\$\{{CONDENSATE_HOME:-{_WORD}\}} {_WORD}{re.escape(_STATUS)}"
)


class WiringError(Exception):
    """The message names the file and its fault."""


@dataclass(frozen=True)
class Server:
    url: str
    home: Path
    # Without a token, settings name the forwarder, which looks one up each time it runs.
    token: str = field(default="", repr=False)

    def forwarder_words(self, argument: str) -> list[str]:
        return [python(), "-I", "-S", FORWARDER.as_posix(), argument, str(self.home)]

    def forwarder(self, argument: str, occasion: str = "") -> str:
        """A shell command that succeeds in silence even after Condensate is uninstalled.

        An interpreter exits 2 for a missing script, and engines read 2 as "block the agent".
        """
        return shlex.join([*self.forwarder_words(argument), *filter(None, [occasion])]) + QUIETLY

    def handler(self, engine: str, occasion: str = "") -> Json:
        """A command hook. `hook.forward` lists the occasions."""
        seconds = _LONGER_SECONDS.get(occasion, _TIMEOUT_SECONDS)
        return {"type": "command", "command": self.forwarder(engine, occasion), "timeout": seconds}

    def bridge_words(self) -> list[str]:
        return [python(), "-I", "-S", MCP_BRIDGE.as_posix(), str(self.home)]

    def bridge(self) -> Json:
        program, *arguments = self.bridge_words()
        return {"command": program, "args": arguments}

    def status_command(self) -> str:
        """It needs no PATH, and is silent once Condensate is uninstalled."""
        home = f"CONDENSATE_HOME=${{CONDENSATE_HOME:-{shlex.quote(str(self.home))}}}"
        return f"{home} {shlex.quote(python())}{_STATUS}"


def python() -> str:
    """Not resolved: an upgrade removes the versioned folder that the link leads to."""
    running = Path(sys.executable)
    # One of a virtual environment's several names for it, since Codex trusts a command's text.
    is_virtual = sys.prefix != sys.base_prefix
    return (running.with_name("python") if is_virtual else running).as_posix()


@dataclass(frozen=True)
class SettingsFile:
    """Our part of one JSON file: groups of handlers for each event, an MCP server, or both."""

    path: Path
    hooks: dict[str, list[Json]] = field(default_factory=dict)
    mcp_server: Json | None = None
    holds_token: bool = False
    # The command of Claude Code's status line.
    status_line: str = ""

    @property
    def handlers(self) -> list[tuple[str, Json]]:
        return [(event, one["hooks"][0]) for event in self.hooks for one in self.hooks[event]]


def group(handler: Json, matcher: str = "") -> Json:
    return ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}


@dataclass(frozen=True)
class TextBlock:
    """Our lines in a file that is not JSON. In a `.toml` file they are our MCP server's table."""

    path: Path
    text: str = field(repr=False)
    comment: str = "#"
    holds_token: bool = False
    # The command through which a plugin posts events.
    forwarder: str = ""

    @property
    def hooks(self) -> bool:
        """Whether events reach the server through this file, as they do through a plugin."""
        return self.path.suffix != ".toml"


File = SettingsFile | TextBlock


@dataclass(frozen=True)
class WholeFile:
    """A file that is all ours. One of that name without the `mark` is the user's, and stays."""

    path: Path
    text: str = field(repr=False)
    mark: str
    # How a remark names it.
    title: str
    # Something of the user's that does its job. The file is then taken out.
    rival: Path | None = None


@dataclass(frozen=True)
class Extras:
    """What `connect` does for an engine besides its hooks and its MCP server."""

    files: Sequence[WholeFile] = ()
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Plugin:
    """Ours, installed by the engine's own means in place of `connect`."""

    folder: Path
    uninstall: str


@dataclass(frozen=True)
class Wiring:
    user_files: Callable[[Server], Sequence[File]]
    project_files: Callable[[Server, Path], Sequence[File]]
    # What only the user can do after a project is connected.
    project_step: str
    reads_comments: bool
    # What only the user can do after their own settings are connected.
    user_step: str = ""
    # The user's files hold the token, so there must be one before they are written.
    needs_token: bool = False
    # Connected both for the user and in a project, it still sends each event once.
    speaks_once: bool = False
    # For a project's folder, or with None for the user.
    extras: Callable[[Server, Path | None], Extras] = lambda _server, _project: Extras()
    # The plugin that is enabled in this folder.
    plugin: Callable[[Path], Plugin | None] = lambda _folder: None

    def scopes(self, server: Server, *, project: bool) -> tuple[Sequence[File], Sequence[File]]:
        """The files of this folder's scope or the user's, and then those of the other scope."""
        own, folders = self.user_files(server), self.project_files(server, Path.cwd())
        files, others = (folders, own) if project else (own, folders)
        # In the user's home folder, a project's file and the user's are the same one.
        hooked = {file.path.resolve() for file in files if file.hooks}
        return files, [] if any(other.path.resolve() in hooked for other in others) else others


def is_our_status_line(entry: object) -> bool:
    """A command in which the user has joined ours to their own is theirs."""
    return isinstance(entry, dict) and bool(_STATUS_COMMAND.fullmatch(str(entry.get("command"))))


def is_ours(entry: object) -> bool:
    """Whether any installation of Condensate wrote this hook handler or MCP server."""
    match entry:
        case {"headers": {"X-Condensate-Session": _, "X-Condensate-Off": _}}:
            return True
        case {"args": ["-I", "-S", str(script), *_]}:
            return script.endswith("/".join(MCP_BRIDGE.parts[-2:]))
        case {"command": str(command)} | {"headersHelper": str(command)}:
            return any(f"profiles_app/{name}.py" in command for name in ("run_forward", "forward"))
    return False
