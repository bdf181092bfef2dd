"""Type into an agent: once, whole, and never into a dialog.

The text and its `submit` each wait in a tmux buffer that pasting deletes. So whoever takes over
from a process that was killed can ask tmux what is still to be typed.
"""

import contextlib
import re
import sys
import time

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import CONTROL
from host_app import threads
from host_app.status import Delivery, State
from host_app.terminal import delivery, records, state, tmux, tty
from host_app.terminal.records import Awaited, Ended, Queued, Started, Typed, Watched
from host_app.terminal.waiting import wait_until
from host_app.threads import Thread

_SUBMIT_DELAY = 0.15
_READ_SECONDS = 2
_FIRST_DRAW_SECONDS = 60
# In canonical mode the kernel silently drops the rest of a longer line.
_LONGEST_LINE = 4095 if sys.platform == "linux" else 1023
_PICTURES = {chr(code): chr(0x2400 + code) for code in range(32)} | {"\t": "\t", "\n": "\n"}
_ENDED = "Its agent has just ended, and nothing was typed. Reply again to restart it."


def as_keys(text: str) -> str:
    """A control character becomes its picture, such as ␛, so that none acts as a key."""
    lines = re.sub(r"\r\n?", "\n", text)
    return CONTROL.sub(lambda found: _PICTURES.get(found[0], "\ufffd"), lines)


def reply(thread: Thread, text: str) -> Delivery:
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
        if _may_open_a_dialog(thread, run, pane):
            Queued(text=text).save(thread)
            return "pending"
        if not _type(thread, run, Queued(text=text), pane):
            raise Refused(_ENDED)

    def is_decided() -> bool:
        look_for_arrival(thread)
        return bool(Ended.load(thread)) or delivery.of(thread) != "pending"

    wait_until(is_decided, 2 * delivery.PATIENCE_SECONDS, 0.1)
    return "unsure" if delivery.of(thread) else ""


def look_for_arrival(thread: Thread) -> None:
    with threads.locked(thread.folder / records.KEYBOARD_LOCK), contextlib.suppress(tmux.Gone):
        awaited = None if Queued.load(thread) else Awaited.load(thread)
        if awaited and delivery.has_arrived(awaited, _pane(thread)):
            Awaited.delete(thread)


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
            if is_starting(thread, run, pane) or _may_open_a_dialog(thread, run, pane):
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
    keys = as_keys(queued.text)
    if not queued.loaded:
        # Outside a paste, a closing newline would be an Enter before `submit`.
        watched = Watched.load(thread)
        tmux.load(text, keys if watched and watched.signals.bracketed_paste else keys.rstrip("\n"))
        tmux.load(submit, run.submit)
        queued = Queued(text=queued.text, loaded=True, screen=before.screen, keys=before.keys)
        Typed(at=time.time()).save(thread)
        queued.save(thread)
    if text in tmux.buffers():
        Typed(at=time.time()).save(thread)
        if not tmux.paste(thread.id, text, bracketed=True):
            return False
    # The text may itself end the agent.
    with contextlib.suppress(tmux.Gone):
        is_due = submit in tmux.buffers()
        is_read = _wait_until_read(thread, run, queued, before)
        pane = _pane(thread)
        # After a person's keys, nobody knows what the input holds.
        if is_due and pane.keys != queued.keys:
            delivery.expect(thread, keys, pane)
        elif is_due:
            if not is_read or _may_take_enter_for_an_answer(run, pane):
                # The watcher tries again.
                return True
            delivery.expect(thread, keys, pane)
            Typed(at=time.time()).save(thread)
            tmux.paste(thread.id, submit, bracketed=False)
            # tmux writes a moment after it is told to, and until then nothing is unread.
            time.sleep(_SUBMIT_DELAY)
        Queued.delete(thread)
    return True


def _wait_until_read(thread: Thread, run: Started, queued: Queued, pane: tmux.Pane) -> bool:
    """A busy program would read the text and `submit` together, and take both for a paste.

    Gemini CLI does so until it has also drawn the text. Some programs never draw it, but one
    that has dialogs must: until then, its screen may be behind.
    """
    deadline, is_read = time.monotonic() + _READ_SECONDS, False
    while time.monotonic() < deadline:
        # tmux writes a moment after it is told to, so an empty queue counts only if it stays so.
        was_empty = not tty.has_unread_input(pane)
        was_drawn = _pane(thread).screen != queued.screen
        time.sleep(_SUBMIT_DELAY)
        is_read = was_empty and not tty.has_unread_input(pane)
        if tty.is_canonical(pane) or (is_read and was_drawn):
            return True
    return is_read and not run.waiting


def _may_take_enter_for_an_answer(run: Started, pane: tmux.Pane) -> bool:
    """Even if the dialog may be only the echo of a text that quotes one."""
    reading = state.read(pane.screen, run.working, run.waiting)
    return bool(run.waiting and (reading.working or reading.error or reading.dialog is not None))


def _may_open_a_dialog(thread: Thread, run: Started, pane: tmux.Pane) -> bool:
    """An agent at work can do so between our last look and our key."""
    if not run.waiting:
        return False
    watched, typed = Watched.load(thread), Typed.load(thread)
    if not watched or (typed and typed.at > watched.input_at):
        return True
    return watched.status.state is State.WORKING or pane.screen != thread.read(records.SCREEN)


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


def _check_fits(pane: tmux.Pane, text: str) -> None:
    longest = max(map(len, as_keys(text).encode().split(b"\n")))
    if longest > _LONGEST_LINE and tty.is_canonical(pane):
        raise Refused(
            f"This program's terminal takes lines of up to {_LONGEST_LINE} bytes, and the text has "
            f"one of {longest}, so nothing was typed. Break the line, or name a file that holds it."
        )
