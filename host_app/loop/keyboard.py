"""Read a message. A terminal's own line editing drops what is past 4 kB, and splits a paste."""

import codecs
import os
import re
import select
from collections.abc import Callable

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_KEY = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.)|\r\n|[^\x00-\x08\n-\x1f\x7f]+|.", re.DOTALL)
_UNFINISHED_KEY = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|O)?")
_CTRL_D, _CTRL_U, _CTRL_W = "\x04", "\x15", "\x17"


class Keyboard:
    def __init__(self, descriptor: int, echo: Callable[[str], None], erase: Callable[[str], None]):
        self._descriptor, self._echo, self._erase = descriptor, echo, erase
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unread = ""

    def message(self) -> str | None:
        """None at the end of input."""
        text = ""
        while True:
            key, pasted = self._next()
            if pasted or (key and (key[0] == "\t" or (key[0] >= " " and key != "\x7f"))):
                text += key
                self._echo(key)
            elif key in ("\r", "\n", "\r\n"):
                return text
            elif not key or (key == _CTRL_D and not text):
                return text or None
            elif count := _erased_by(key, text.rpartition("\n")[2]):
                self._erase(text[-count:])
                text = text[:-count]

    def answer(self, ask: Callable[[], None]) -> str | None:
        """What was typed before the question is no answer to it, and is kept as a message."""
        while select.select([self._descriptor], [], [], 0)[0] and self._fill():
            pass
        earlier, self._unread = self._unread, ""
        try:
            ask()
            return self.message()
        finally:
            self._unread = earlier + self._unread

    def _next(self) -> tuple[str, bool]:
        """A key, a run of letters or a paste, and whether it is a paste. Empty at the end."""
        while not self._unread or _UNFINISHED_KEY.fullmatch(self._unread):
            if not self._fill():
                return "", False
        if self._unread.startswith(_PASTE_START):
            while _PASTE_END not in self._unread and self._fill():
                pass
            paste, _, self._unread = self._unread.removeprefix(_PASTE_START).partition(_PASTE_END)
            # Terminals paste a line's end as a carriage return.
            return paste.replace("\r\n", "\n").replace("\r", "\n"), True
        key = _KEY.match(self._unread)
        assert key
        self._unread = self._unread[key.end() :]
        return key[0], False

    def _fill(self) -> bool:
        try:
            data = os.read(self._descriptor, 65536)
        except OSError:  # The terminal has gone.
            return False
        self._unread += self._decoder.decode(data)
        return bool(data)


def _erased_by(key: str, line: str) -> int:
    last_word = len(line) - line.rstrip().rfind(" ") - 1
    counts = {"\x7f": 1, "\b": 1, _CTRL_U: len(line), _CTRL_W: last_word}
    return min(counts.get(key, 0), len(line))
