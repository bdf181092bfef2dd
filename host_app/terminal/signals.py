"""Read what a program says about itself in its output. Pure: the caller brings the time."""

import re
from dataclasses import dataclass, replace

from guidance_core.lib.text import CONTROL

_BEL, _CAN, _SUB, _ESC = 0x07, 0x18, 0x1A, 0x1B
_TEXT_LENGTH = 300
# No more than this is held of any sequence, however long it runs.
_KEPT_BYTES = 4096
# Where each kind of run ends. A kind is named by the byte that follows ESC, and "" is plain text.
_STRING_END = re.compile(rb"[\x18\x1a\x1b]")
_ENDS = {
    # Colours and cursor moves are most of any output. Passing over them here keeps up with a flood.
    "": re.compile(rb"\x07|\x1b(?!\[[0-9;:]*+[\x40-\x7e])"),
    "[": re.compile(rb"[\x07\x18\x1a\x1b\x40-\x7e]"),
    "]": re.compile(rb"[\x07\x18\x1a\x1b]"),
    **dict.fromkeys("PX^_k", _STRING_END),
}
_AFTER_ESC = "escape"
_ALTERNATE_SCREENS = {b"47", b"1047", b"1049"}
_NUMBERED = re.compile(r"[0-9]+(;|\Z)")


@dataclass(frozen=True, kw_only=True)
class Signals:
    title: str = ""
    # The latest bell or notification. A bell has no text.
    notified_at: float | None = None
    notification: str = ""
    # Set while the latest OSC 133 mark is C.
    command_at: float | None = None
    alternate_screen: bool = False
    bracketed_paste: bool = False


class Parser:
    """Takes a stream in pieces of any size, and reads each byte once."""

    def __init__(self, signals: Signals) -> None:
        self.signals = signals
        self._kind = ""
        self._body = b""

    def feed(self, data: bytes, now: float) -> None:
        position = 0
        while position < len(data):
            if self._kind == _AFTER_ESC:
                self._begin(data[position], now)
                position += 1
                continue
            found = _ENDS[self._kind].search(data, position)
            end = found.start() if found else len(data)
            if self._kind:
                self._body += data[position : min(end, position + _KEPT_BYTES - len(self._body))]
            if found:
                self._end(data[end], now)
            position = end + 1

    def _begin(self, byte: int, now: float) -> None:
        if byte == _BEL:
            self._notify("", now)
        elif byte != _ESC:
            self._kind = chr(byte) if chr(byte) in _ENDS else ""
            if byte == ord("c"):
                self.signals = replace(self.signals, alternate_screen=False, bracketed_paste=False)

    def _end(self, byte: int, now: float) -> None:
        if self._kind == "]":
            if byte not in (_CAN, _SUB):
                self._command(self._body.decode(errors="replace"), now)
        elif byte == _BEL:
            self._notify("", now)
            return
        elif self._kind == "[" and byte in b"hl" and self._body.startswith(b"?"):
            modes, on = set(self._body[1:].split(b";")), byte == ord("h")
            if modes & _ALTERNATE_SCREENS:
                self.signals = replace(self.signals, alternate_screen=on)
            if b"2004" in modes:
                self.signals = replace(self.signals, bracketed_paste=on)
        self._kind = _AFTER_ESC if byte == _ESC else ""
        self._body = b""

    def _command(self, body: str, now: float) -> None:
        number, _, text = body.partition(";")
        first, *rest = text.split(";", 2)
        if number in ("0", "2"):
            self.signals = replace(self.signals, title=_tidy(text))
        elif number == "9" and not _NUMBERED.match(text):
            self._notify(text, now)
        elif number == "777" and first == "notify":
            self._notify(": ".join(part for part in rest if part), now)
        elif number == "133" and first in ("A", "B", "C", "D"):
            self.signals = replace(self.signals, command_at=now if first == "C" else None)

    def _notify(self, text: str, now: float) -> None:
        self.signals = replace(self.signals, notified_at=now, notification=_tidy(text))


def _tidy(text: str) -> str:
    return " ".join(filter(None, CONTROL.split(text))).strip()[:_TEXT_LENGTH]
