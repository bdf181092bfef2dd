"""Follow one agent until it ends. tmux starts this, with the agent's output as its stdin."""

import contextlib
import os
import sys
import threading
import time
from dataclasses import replace

from guidance_core.lib.errors import Refused
from host_app import threads
from host_app.status import State
from host_app.terminal import delivery, keyboard, lifecycle, records, state, tmux
from host_app.terminal.records import Awaited, Ended, Queued, Started, Typed, Watched
from host_app.terminal.signals import Parser, Signals
from host_app.terminal.waiting import is_running
from host_app.threads import Thread

_TICK_SECONDS = 0.2
_WRITE_SECONDS = 1
# Without output, tmux is asked only this often: for keys that drew nothing, or a new size.
_IDLE_SECONDS = 5
_ATTACHED_SECONDS = 0.5


class Watcher:
    def __init__(self, thread: Thread, run: Started, pane: tmux.Pane) -> None:
        self.thread, self.run, self.pane = thread, run, pane
        self.saved = Watched.load(thread)
        self.saved_screen = lifecycle.screen(thread)
        self.saved_at = 0.0
        self.looked_at = time.time()
        self.keys = self.saved.keys if self.saved else 0
        self.seen = state.Seen(
            screen=pane.screen,
            reading=state.read(pane.screen, run.working, run.waiting),
            changed_at=self.looked_at,
            input_at=self.saved.input_at if self.saved else run.started_at,
        )
        signals = self.saved.signals if self.saved else Signals()
        if self.saved and pane.screen == self.saved_screen:
            self.seen = replace(self.seen, changed_at=self.saved.changed_at)
        elif self.saved:
            # Output went unread, and the mark that ends a command may have been in it.
            signals = replace(signals, command_at=None, alternate_screen=pane.alternate_screen)
        self.parser = Parser(signals)
        self.output = threading.Event()
        self.closed = threading.Event()

    def follow(self) -> None:
        # Signals are timed as they come, even while this thread waits on tmux or types.
        threading.Thread(target=self._read, daemon=True).start()
        while not self.closed.wait(_TICK_SECONDS) and self.thread.folder.exists():
            # A slow tmux or a full disk may pass.
            with contextlib.suppress(Refused, OSError):
                if not self._tick():
                    return

    def _read(self) -> None:
        with contextlib.suppress(OSError):
            while data := os.read(0, 65536):
                self.parser.feed(data, time.time())
                self.output.set()
        self.closed.set()

    def _tick(self) -> bool:
        now = time.time()
        pause = _ATTACHED_SECONDS if self.pane.attached else _IDLE_SECONDS
        is_due = abs(now - self.looked_at) >= pause
        if self.output.is_set() or is_due or not is_running(self.pane.pid):
            self.output.clear()
            pane = tmux.look(self.thread.id)
            if not pane or pane.is_ending or pane.pid != self.pane.pid:
                return bool(pane and pane.pid == self.pane.pid and lifecycle.check_on(self.thread))
            self._take_in(pane, now)
        awaited = Awaited.load(self.thread)
        if awaited and delivery.has_arrived(awaited, self.pane):
            keyboard.look_for_arrival(self.thread)
        typed = Typed.load(self.thread)
        self.seen = replace(
            self.seen,
            signals=self.parser.signals,
            input_at=max(self.seen.input_at, typed.at if typed else 0),
            has_task=self.run.has_task or bool(typed or self.keys),
        )
        status = state.of_live(self.seen, self.run.settle, now)
        if status.state is not State.WORKING and keyboard.is_starting(
            self.thread, self.run, self.pane
        ):
            status = replace(status, state=State.WORKING, blocked_on="", question="")
        watched = Watched(
            status=status,
            signals=self.seen.signals,
            changed_at=self.seen.changed_at,
            input_at=self.seen.input_at,
            keys=self.keys,
        )
        self._save(watched, now)
        is_ready = status.state is not State.WORKING and not self.seen.reading.error
        if is_ready and status.blocked_on != "dialog" and Queued.load(self.thread):
            keyboard.type_queued(self.thread, self.run)
        return True

    def _take_in(self, pane: tmux.Pane, now: float) -> None:
        if pane.keys != self.keys:
            if self.seen.reading.dialog is not None and pane.has_draft:
                # Those keys answered the dialog.
                tmux.forget_draft(self.thread.id)
            # The key came after the last look, and so before any signal that answers it.
            input_at = max(self.seen.input_at, self.looked_at)
            self.seen = replace(self.seen, input_at=input_at, changed_at=time.time())
        if pane.screen != self.seen.screen or self.seen.reading.error:
            reading = state.read(pane.screen, self.run.working, self.run.waiting)
            self.seen = replace(self.seen, reading=reading)
        if pane.screen != self.seen.screen or pane.history != self.pane.history:
            self.seen = replace(self.seen, screen=pane.screen, changed_at=time.time())
        self.pane, self.keys, self.looked_at = pane, pane.keys, now

    def _save(self, watched: Watched, now: float) -> None:
        """A new state is written at once, and anything else once a second."""
        if watched == self.saved and self.seen.screen == self.saved_screen:
            return
        is_news = not self.saved or watched.status.state is not self.saved.status.state
        if not is_news and abs(now - self.saved_at) < _WRITE_SECONDS - _TICK_SECONDS / 2:
            return
        with threads.locked(self.thread.folder / records.RUN_LOCK):
            if Ended.load(self.thread) or Started.load(self.thread) != self.run:
                return
            if self.seen.screen != self.saved_screen:
                self.thread.write(records.SCREEN, self.seen.screen)
            watched.save(self.thread)
        self.saved, self.saved_screen, self.saved_at = watched, self.seen.screen, now


def main(thread_id: str) -> None:
    thread = threads.find(thread_id)
    with threads.locked(thread.folder / records.WATCHER_LOCK):
        (thread.folder / records.WATCHER_CALLED).unlink(missing_ok=True)
        if (pane := lifecycle.check_on(thread)) and (run := Started.load(thread)):
            Watcher(thread, run, pane).follow()
            if thread.folder.exists():
                lifecycle.check_on(thread)


if __name__ == "__main__":
    main(sys.argv[1])
