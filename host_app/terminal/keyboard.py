"""Type into an agent: once, whole, and never into a dialog.

The text and its `submit` each wait in a tmux buffer that pasting deletes. So whoever takes over
from a process that was killed can ask tmux what is still to be typed.
"""

import contextlib
import fcntl
import os
import re
import sys
import termios
import time
from collections.abc import Iterator

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import CONTROL
from host_app import threads
from host_app.terminal import records, state, tmux
from host_app.terminal.records import Queued, Started, Typed, Watched
from host_app.terminal.waiting import wait_until
from host_app.threads import Thread

_SUBMIT_DELAY = 0.15
_READ_SECONDS = 2
_RETRY_SECONDS = 1.5
_FIRST_DRAW_SECONDS = 60
# In canonical mode the kernel silently drops the rest of a longer line.
_LONGEST_LINE = 4095 if sys.platform == "linux" else 1023
_PICTURES = {chr(code): chr(0x2400 + code) for code in range(32)} | {"\t": "\t", "\n": "\n"}
_ENDED = "Its agent has just ended, and nothing was typed. Reply again to restart it."


def as_keys(text: str) -> str:
    """A control character becomes its picture, such as ␛, so that none acts as a key."""
    lines = re.sub(r"\r\n?", "\n", text)
    return CONTROL.sub(lambda found: _PICTURES.get(found[0], "\ufffd"), lines)


def reply(thread: Thread, text: str) -> None:
    run = records.live_run(thread)
    with threads.locked(thread.folder / records.KEYBOARD_LOCK):
        pane = _pane(thread)
        _check_no_dialog(thread, run, pane)
        _check_no_draft(thread, pane)
        if Queued.load(thread):
            raise Refused("It is busy: earlier text is still to be typed, once it is quiet.")
        if is_starting(thread, run, pane):
            raise Refused("It is busy: its agent is still starting. Try again in a moment.")
        _check_fits(pane, text)
        if not _type(thread, run, Queued(text=text), pane):
            raise Refused(_ENDED)


def is_starting(thread: Thread, run: Started, pane: tmux.Pane) -> bool:
    """A program that has drawn nothing may yet open with a dialog. Some never draw anything."""
    if (thread.folder / records.LAUNCH).exists():
        return True
    # One with a `working` pattern is known to draw, and drops what is typed before it has.
    patience = _FIRST_DRAW_SECONDS if run.working else 5
    is_new = time.time() - run.started_at < run.settle + patience
    return is_new and not pane.screen and not Typed.load(thread)


def type_queued(thread: Thread, run: Started) -> None:
    """For the watcher, once the agent is quiet. Whatever cannot be typed yet stays queued."""
    with threads.locked(thread.folder / records.KEYBOARD_LOCK), contextlib.suppress(Refused):
        if not (queued := Queued.load(thread)):
            return
        pane = _pane(thread)
        if untyped(thread):
            _check_no_dialog(thread, run, pane)
            _check_no_draft(thread, pane)
            if is_starting(thread, run, pane):
                return
            try:
                _check_fits(pane, queued.text)
            except Refused as error:
                thread.write(records.UNTYPED, queued.text)
                kept = f"The text is kept in {thread.folder / records.UNTYPED}."
                Typed(at=time.time(), error=f"{error} {kept}").save(thread)
                Queued.delete(thread)
                return
        _type(thread, run, queued, pane)


def untyped(thread: Thread) -> str:
    if not (queued := Queued.load(thread)):
        return ""
    with contextlib.suppress(tmux.Gone):
        if queued.loaded and f"{thread.id}.text" not in tmux.buffers():
            return ""
    return queued.text


def _type(thread: Thread, run: Started, queued: Queued, before: tmux.Pane) -> bool:
    """False if the agent ended before the text reached it."""
    text, submit = f"{thread.id}.text", f"{thread.id}.submit"
    if not queued.loaded:
        # Outside a paste, a closing newline would be an Enter before `submit`.
        keys, watched = as_keys(queued.text), Watched.load(thread)
        tmux.load(text, keys if watched and watched.signals.bracketed_paste else keys.rstrip("\n"))
        tmux.load(submit, run.submit)
        Queued(text=queued.text, loaded=True).save(thread)
    if text in tmux.buffers():
        Typed(at=time.time()).save(thread)
        if not tmux.paste(thread.id, text, bracketed=True):
            return False
    # The text may itself end the agent.
    with contextlib.suppress(tmux.Gone):
        is_read = _wait_until_read(thread, before)
        pane = _pane(thread)
        # The watcher sends `submit` later.
        if not is_read or _dialog_has_opened(run, pane, queued.text):
            return True
        is_due = submit in tmux.buffers()
        if is_due:
            Typed(at=time.time()).save(thread)
            tmux.paste(thread.id, submit, bracketed=False)
        Queued.delete(thread)
        if is_due and pane.screen != before.screen and _was_swallowed(thread, pane):
            tmux.load(submit, run.submit)
            Typed(at=time.time()).save(thread)
            tmux.paste(thread.id, submit, bracketed=False)
    return True


def _wait_until_read(thread: Thread, before: tmux.Pane) -> bool:
    """A busy program would read the text and `submit` together, and take both for a paste.

    Gemini CLI does so until it has also drawn the text. Some programs never draw it.
    """
    deadline, is_read = time.monotonic() + _READ_SECONDS, False
    while time.monotonic() < deadline:
        # tmux writes a moment after it is told to, so an empty queue counts only if it stays so.
        was_empty = not _has_unread_input(before)
        was_drawn = _pane(thread).screen != before.screen
        time.sleep(_SUBMIT_DELAY)
        is_read = was_empty and not _has_unread_input(before)
        if _is_canonical(before) or (is_read and was_drawn):
            return True
    return is_read


def _was_swallowed(thread: Thread, pane: tmux.Pane) -> bool:
    """The program showed the text and read `submit`, and at most made its input box taller."""

    def has_moved_on() -> bool:
        now = _pane(thread)
        return now != pane and not _has_gained_a_gap(pane.screen.strip(), now.screen.strip())

    if _is_canonical(pane) or wait_until(has_moved_on, _RETRY_SECONDS, 0.1):
        return False
    return not _has_unread_input(pane)


def _has_gained_a_gap(old: str, new: str) -> bool:
    """The words are the same, less any that scrolled off, with new space between them."""
    return not old.endswith(new) and _unspaced(old).endswith(_unspaced(new))


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _pane(thread: Thread) -> tmux.Pane:
    pane = tmux.look(thread.id)
    if not pane or pane.is_ending:
        raise tmux.Gone(_ENDED)
    return pane


def _check_no_dialog(thread: Thread, run: Started, pane: tmux.Pane) -> None:
    reading = state.read(pane.screen, "", run.waiting)
    attach = f"condensate attach {thread.id}"
    if reading.error:
        raise Refused(f"{reading.error} A dialog may be open, so nothing was typed: {attach}")
    if reading.dialog is not None:
        raise Refused(
            f"It shows a dialog ({reading.dialog}), so nothing was typed. To answer it: {attach}"
        )


def _check_no_draft(thread: Thread, pane: tmux.Pane) -> None:
    if pane.has_draft:
        raise Refused(
            "Someone has begun a line in its terminal, so nothing was typed. Send that line, or "
            f"clear it with Ctrl-U: condensate attach {thread.id}"
        )


def _dialog_has_opened(run: Started, pane: tmux.Pane, text: str) -> bool:
    """The echo of a text that merely quotes a dialog is not one."""
    screen, typed = pane.screen, _unspaced(text)
    while (reading := state.read(screen, "", run.waiting)).dialog is not None:
        words = _unspaced(reading.matched)
        if not words or words not in typed:
            return True
        screen = screen.replace(reading.matched, "", 1)
    return bool(reading.error)


def _check_fits(pane: tmux.Pane, text: str) -> None:
    longest = max(map(len, as_keys(text).encode().split(b"\n")))
    if longest > _LONGEST_LINE and _is_canonical(pane):
        raise Refused(
            f"This program's terminal takes lines of up to {_LONGEST_LINE} bytes, and the text has "
            f"one of {longest}, so nothing was typed. Break the line, or name a file that holds it."
        )


@contextlib.contextmanager
def _terminal(pane: tmux.Pane) -> Iterator[int]:
    descriptor = os.open(pane.tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _is_canonical(pane: tmux.Pane) -> bool:
    with contextlib.suppress(OSError, termios.error), _terminal(pane) as descriptor:
        return bool(termios.tcgetattr(descriptor)[3] & termios.ICANON)
    return False


def _has_unread_input(pane: tmux.Pane) -> bool:
    with contextlib.suppress(OSError), _terminal(pane) as descriptor:
        return any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
    return False
