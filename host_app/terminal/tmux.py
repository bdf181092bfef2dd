"""Speak to the tmux server of this CONDENSATE_HOME. No task, reply or secret is an argument."""

import contextlib
import hashlib
import os
import re
import shlex
import shutil
import signal
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from guidance_core.lib import home
from guidance_core.lib.errors import Refused

COLUMNS, ROWS = 200, 50
_OLDEST = (3, 2)
_TIMEOUT = 10
# A socket's path holds 104 bytes on macOS and 108 on Linux.
_LONGEST_PATH = 100
_INSTALL = "`apt install tmux`, `dnf install tmux` or `brew install tmux`"
_ABSENT = re.compile(
    r"can't find (session|window|pane)|no such (session|window|pane)|no server running"
    r"|no current target|no sessions|server exited|lost server"
    r"|error connecting.*(No such file|refused)"
)
# Every thread shares the server, so it gets only what tmux and Python need in order to start.
_SERVER_VARIABLES = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "PYTHONPATH")
_PANE = (
    "#{pid},#{pane_pid},#{pane_dead},#{pane_dead_status},#{pane_dead_signal},#{session_attached},"
    "#{keys},#{draft},#{history_size},#{alternate_on},#{cursor_x} #{cursor_y},#{pane_tty}"
)
# tmux 3.2 cannot be told to leave this out.
_EPITAPH = re.compile(r"\n*Pane is dead \(.*\)\Z")


class Gone(Refused):
    """The session, or the whole server, is not there."""


@dataclass(frozen=True, kw_only=True)
class Pane:
    pid: int
    # Its terminal has closed. The exit status can come a moment earlier or later.
    dead: bool
    # Negative for a signal.
    exit_code: int | None
    attached: bool
    # How many keys people have pressed in it.
    keys: int
    # A person has typed something, and neither sent nor erased it.
    has_draft: bool
    # Moves as the screen scrolls, even if every line is the same.
    history: int
    alternate_screen: bool
    cursor: str
    tty: str
    screen: str

    @property
    def is_ending(self) -> bool:
        return self.dead or self.exit_code is not None


def check_available() -> None:
    version = re.search(r"tmux (\d+)\.(\d+)", run("-V"))
    if version and (int(version[1]), int(version[2])) < _OLDEST:
        raise Refused(f"Terminal agents need tmux 3.2 or later, not {version[0]}. Try {_INSTALL}.")


def socket_path() -> Path:
    path = home.home().resolve() / "tmux" / "socket"
    if len(bytes(path)) > _LONGEST_PATH:
        # Not TMPDIR, on which a shell and a service may disagree.
        name = hashlib.sha256(bytes(path)).hexdigest()[:24]
        path = Path(f"/tmp/condensate-{os.getuid()}", name)
    with contextlib.suppress(FileNotFoundError):
        _check_private(path.parent)
    return path


def _check_private(folder: Path) -> None:
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise Refused(f"{folder} holds tmux's socket, so it must be your own folder, of mode 700.")


def command(*arguments: str) -> list[str]:
    if not (found := shutil.which("tmux")):
        raise Refused(f"Terminal agents need tmux, which is not on PATH. Install it: {_INSTALL}.")
    program, settings = Path(found).absolute(), Path(__file__).with_name("tmux.conf")
    return [str(program), "-u", "-S", str(socket_path()), "-f", str(settings), *arguments]


def run(*arguments: str, stdin: bytes = b"") -> str:
    env = {name: os.environ[name] for name in _SERVER_VARIABLES if name in os.environ}
    try:
        done = subprocess.run(
            command(*arguments),
            input=stdin,
            capture_output=True,
            env=env | {"CONDENSATE_HOME": str(home.home())},
            cwd="/",
            timeout=_TIMEOUT,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise Refused(f"tmux did not answer within {_TIMEOUT} seconds.") from None
    except OSError as error:
        raise Refused(f"tmux did not start: {error.strerror}.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise (Gone if _ABSENT.search(cause) else Refused)(f"tmux failed: {cause}")
    return done.stdout.decode(errors="replace")


def target(session: str) -> str:
    """Without the `=`, tmux would settle for a session whose name starts the same."""
    return f"={session}:"


def _helper(module: str, argument: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"host_app.terminal.{module}", argument]


def _watch(session: str) -> list[str]:
    shell = "exec " + shlex.join(_helper("watcher", session))
    # tmux expands formats and strftime's codes in this command.
    return ["pipe-pane", "-t", target(session), shell.replace("#", "##").replace("%", "%%")]


def watch(session: str) -> None:
    """Start a watcher with the pane's output as its stdin. An earlier one sees its input end."""
    run(*_watch(session))


def create(session: str, launch_file: Path) -> int:
    """Return the pane's process id. The watcher is connected before the first byte of output."""
    socket_path().parent.mkdir(mode=0o700, exist_ok=True)
    release = f"if -F '#{{session_attached}}' 'detach-client -s ={session}'"
    arguments = [
        *("new-session", "-d", "-s", session, "-x", str(COLUMNS), "-y", str(ROWS)),
        *("-P", "-F", "#{pane_pid}", "--", *_helper("launcher", str(launch_file)), ";"),
        *("set-environment", "-h", "-t", target(session), "keys", "0", ";"),
        *("set-environment", "-h", "-t", target(session), "draft", "0", ";"),
        *("set-hook", "-t", target(session), "pane-died", release, ";"),
        *_watch(session),
    ]
    # A server whose last session has just ended may be on its way out.
    for _ in range(3):
        with contextlib.suppress(Gone):
            return int(run(*arguments))
    return int(run(*arguments))


def look(session: str) -> Pane | None:
    """None if the pane is not there."""
    where = ("-t", target(session))
    try:
        shown = run("display-message", "-p", *where, _PANE, ";", "capture-pane", "-pJ", *where)
    except Gone:
        return None
    facts, _, text = shown.partition("\n")
    fields = facts.split(",")
    server, pid, dead, code, killer, attached, keys, draft = fields[:8]
    history, alternate, cursor, tty = fields[8:]
    exit_code = int(code) if code else -_signal_number(killer) if killer else None
    screen = "\n".join(line.rstrip() for line in text.split("\n")).rstrip()
    if dead == "1":
        screen = _EPITAPH.sub("", screen)
        if exit_code is None:
            # A tmux built with utempter can miss the signal that its child has ended.
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(server), signal.SIGCHLD)
    return Pane(
        pid=int(pid),
        dead=dead == "1",
        exit_code=exit_code,
        attached=attached != "0",
        keys=int(keys or 0),
        has_draft=int(draft or 0) > 0,
        history=int(history),
        alternate_screen=alternate == "1",
        cursor=cursor,
        tty=tty,
        screen=screen,
    )


def forget_draft(session: str) -> None:
    run("set-environment", "-h", "-t", target(session), "draft", "0")


def _signal_number(name: str) -> int:
    """tmux gives a number on Linux, and a name such as `term` on macOS."""
    return int(name) if name.isdigit() else getattr(signal, f"SIG{name.upper()}", signal.SIGKILL)


def load(buffer: str, text: str) -> None:
    if text:
        run("load-buffer", "-b", buffer, "-", stdin=text.encode(errors="replace"))


def buffers() -> list[str]:
    return run("list-buffers", "-F", "#{buffer_name}").split()


def paste(session: str, buffer: str, *, bracketed: bool) -> bool:
    """Type a buffer and delete it, in one step. False if the pane is dead.

    Brackets go only to a program that has asked for them.
    """
    where = f"-t {target(session)}"
    # Copy mode hides the program's wish for brackets. A paste into a dead pane crashes tmux 3.3.
    keys = f"copy-mode -q {where} ; paste-buffer -dr{'p' if bracketed else ''} -b {buffer} {where}"
    return not run("if-shell", "-Ft", target(session), "#{pane_dead}", "display -p dead", keys)


def remove(session: str) -> None:
    """The server exits by itself with its last session."""
    with contextlib.suppress(Gone):
        for buffer in buffers():
            if buffer.startswith(f"{session}."):
                run("delete-buffer", "-b", buffer)
        run("kill-session", "-t", target(session))
