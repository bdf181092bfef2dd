"""What the user sees and is asked. The host reads the loop's state from the last line."""

import contextlib
import os
import sys
import termios
import tty
import unicodedata
from collections.abc import Iterator
from typing import TextIO

from host_app.loop.keyboard import Keyboard

PROMPT = "> "
WORKING = "working..."
_ERASE_LINE = "\r\x1b[K"
_PASTE_ON, _PASTE_OFF = "\x1b[?2004h", "\x1b[?2004l"
_RESULT_LINES = 12
_RESULT_WIDTH = 200


def visible(text: str) -> str:
    """Spell out each character that could steer a terminal, reorder text or take no room."""
    return "".join(
        letter if letter.isprintable() or letter in "\n\t" else ascii(letter)[1:-1]
        for letter in text
    )


def command_rows(command: str, columns: int) -> list[str]:
    """The command as rows that the terminal will not wrap. `|` marks a new line of it."""
    rows: list[str] = []
    for line in visible(command).expandtabs(4).split("\n"):
        rows.append("| " if rows else "$ ")
        used = 2
        for letter in line:
            if used + _cells(letter) > columns:
                rows.append("  ")
                used = 2
            rows[-1] += letter
            used += _cells(letter)
    return rows


def _cells(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in ("W", "F") else 1 for letter in text)


class Screen:
    def __init__(self) -> None:
        self._terminal = next((out for out in (sys.stdout, sys.stderr) if out.isatty()), None)
        self._keyboard = Keyboard(0, self._echo, self._erase)
        self._status = ""
        self.can_ask = self._terminal is not None and os.isatty(0)

    @contextlib.contextmanager
    def opened(self, *, reads_keys: bool) -> Iterator[None]:
        """Keys are taken for the whole run, so a message sent during the work arrives whole."""
        before = termios.tcgetattr(0) if reads_keys and self.can_ask else None
        try:
            if before:
                tty.setcbreak(0, termios.TCSANOW)
                mode = termios.tcgetattr(0)
                mode[tty.IFLAG] &= ~termios.ICRNL
                termios.tcsetattr(0, termios.TCSANOW, mode)
                self._control(_PASTE_ON)
            self._set_status(WORKING)
            yield
        finally:
            self._set_status("")
            if before:
                self._control(_PASTE_OFF)
                with contextlib.suppress(termios.error):
                    termios.tcsetattr(0, termios.TCSANOW, before)

    def say(self, text: str) -> None:
        self._print(text, sys.stdout)

    def warn(self, text: str) -> None:
        self._print(text, sys.stderr)

    def alert(self, cause: str) -> None:
        """Also a notification, so that the hub shows the thread as needing a person."""
        self.warn(cause)
        self._control(f"\x1b]9;Stopped: {' '.join(visible(cause).split())}\a")

    def command(self, command: str) -> None:
        self.say("$ " + command.replace("\n", "\n| "))

    def result(self, result: str) -> None:
        lines = result.splitlines()
        if len(lines) > _RESULT_LINES:
            lines = ["...", *lines[-_RESULT_LINES:]]
        self.say("\n".join(f"    {line[:_RESULT_WIDTH]}" for line in lines))

    def approve(self, command: str) -> bool:
        """A long command is shown a screenful at a time, so none of it scrolls away unseen."""
        assert self._terminal
        columns, lines = os.get_terminal_size(self._terminal.fileno())
        rows, page = command_rows(command, columns or 80), max((lines or 24) - 2, 1)
        for start in range(0, len(rows), page):
            self._print("\n".join(rows[start : start + page]), self._terminal)
            left = len(rows) - start - page
            if not self._agrees(f"Show its other {left} rows?" if left > 0 else "Run it?"):
                return False
        return True

    def next_message(self) -> str | None:
        """None at the end of input."""
        with self._waiting():
            self._control(PROMPT)
            return self._keyboard.message()

    def _agrees(self, question: str) -> bool:
        with self._waiting():
            answer = self._keyboard.answer(lambda: self._control(f"{question} [y/N] "))
        return (answer or "").strip().lower() in ("y", "yes")

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[None]:
        self._set_status("")
        try:
            yield
        finally:
            self._control("\n")
            self._set_status(WORKING)

    def _print(self, text: str, stream: TextIO) -> None:
        self._control(_ERASE_LINE if self._status else "")
        _write(stream, visible(text) + "\n")
        self._control(self._status)

    def _set_status(self, status: str) -> None:
        self._control((_ERASE_LINE if self._status else "") + status)
        self._status = status

    def _echo(self, text: str) -> None:
        self._control(visible(text))

    def _erase(self, text: str) -> None:
        self._control("\b \b" * _cells(visible(text)))

    def _control(self, text: str) -> None:
        if self._terminal:
            _write(self._terminal, text)


def _write(stream: TextIO, text: str) -> None:
    data = text.encode(stream.encoding, "backslashreplace")
    # A reader that has gone must not keep the loop from ending its commands.
    with contextlib.suppress(OSError):
        while data:
            data = data[os.write(stream.fileno(), data) :]
