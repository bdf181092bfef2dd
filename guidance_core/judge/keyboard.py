"""What a person types to Condensate at the start of a message: `profile: ID`, or `/condensate`."""

import re
from collections.abc import Container
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from guidance_core.judge.profile import EVERYWHERE

OFF = "off"
KeyboardCommand = Literal["status", "wrong"]

_NAMES = (*EVERYWHERE, OFF)
_GAP = "[ \t\xa0\u3000]*+"
_OPENING = "[`*_\"'\u2018\u201c]{0,4}+"
_CLOSING = "[`*_\"'\u2019\u201d]{0,4}+"
_START = r"[\s\ufeff\u200b]*+"
_LABEL = re.compile(
    rf"{_START}{_OPENING}(?:(?P<slash>/condensate(?::condensate)?(?![\w/:.-]))"
    rf"(?:{_GAP}profile{_GAP}:)?|(?P<word>profile){_CLOSING}{_GAP}[:\uff1a]){_CLOSING}{_GAP}",
    re.IGNORECASE,
)
_NAME = re.compile(
    rf"{_OPENING}(?P<name>(?ai:bug[ -]fix|[a-z0-9][a-z0-9_-]{{0,63}}+))(?![a-zA-Z0-9-])"
    rf"(?P<mark>{_CLOSING}(?:{_GAP}(?:[.,;:!-]{{1,3}}+{_CLOSING}(?!\S)|[\u2013\u2014\u3002\uff0c]))?)"
    rf"(?P<gap>{_GAP})(?P<end>\r\n|[\r\n]|\Z)?"
)
# After a profile's name, these make it the subject of a sentence: "Profile: review tab is blank".
_PREDICATE = re.compile(
    r"(?i)(?!(?:the|an?|this|that|it|my|our|wh\w+|how|if)\b)(?:\w{1,20} )?"
    r"(?:(?:is|are|was|were|does|do|has|have)(?:n.t)?|won.t|can.?t|cannot|fail(?:s|ed)?|broken?"
    r"|crash(?:es|ed)|shows|looks|takes|returns|missing)\b"
)
_OFF_IN_PROSE = re.compile(r"(?i)(?:by|cent(?:er|re)|screen|the|to|on|in)\b")
_LOOSE_LINE = re.compile(
    r"(?i)[`*#> \t-]{0,6}(?P<word>p[a-z]{4,7})(?P<colon> ?[:=-] ?| )`?(?P<name>[a-z-]{3,20})"
    r"[`*.]{0,3}(?P<brief> .*)?"
)
_WORDS_LIKE_NAMES = re.compile(
    r"(?:pre?|re)?(?:buil[dt]|view|review|explor)(?:s|es|ed|ers?|ing)|preview|rebuild|built|guild"
)
_CHARACTERS_SEARCHED = 4000


@dataclass(frozen=True)
class _Request:
    # A profile's id, "off", or after the slash a command.
    name: str
    is_command: bool
    # Where the brief begins.
    end: int


def requested_profile(message: str, known: Container[str] = ()) -> str | None:
    """The id that the first line asks for, or "off".

    Before a brief on the same line, only a built-in id or one in `known` is told from prose.
    """
    request = _read(message, known)
    return request.name if request and not request.is_command else None


def requested_command(message: str) -> KeyboardCommand | None:
    request = _read(message, ())
    if not (request and request.is_command):
        return None
    return "wrong" if request.name == "wrong" else "status"


def without_request(message: str, known: Container[str] = ()) -> str:
    """The brief that follows a request. A message that makes none is returned whole."""
    request = _read(message, known)
    return message[request.end :] if request else message


def is_bare(message: str) -> bool:
    """Whether it is `/condensate` with no brief."""
    return message.lstrip().startswith("/") and not without_request(message.strip()).strip()


def near_miss(message: str, known: Container[str] = ()) -> str:
    """What to tell a person who seems to have meant a `profile:` line. It quotes nothing."""
    if _read(message, known):
        return ""
    if _read_as_typed(message, known):
        return "no profile was set. Put plain spaces between the first line's words."
    text = message[:_CHARACTERS_SEARCHED].strip().replace("\uff1a", ":")
    first, *later = re.sub(r"(?i)\Aprofile:\s+", "profile: ", text).splitlines() or [""]
    meant = _meant(first)
    if not meant and later and "```" not in text:
        # Indented, or in the middle of a message, it is more likely a pasted setting.
        edges = (later[0], later[-1])
        asked = (requested_profile(line) for line in edges if line.lower().startswith("profile"))
        meant = next((name for name in asked if name in EVERYWHERE), "")
    return meant and f"no profile was set. Start your message with `profile: {meant}`."


def _meant(line: str) -> str:
    match = _LOOSE_LINE.fullmatch(re.sub("(?i)bug[ -]fix", "bugfix", line.strip()))
    if not match or not get_close_matches(match["word"].lower(), ["profile"], 1, 0.8):
        return ""
    name = match["name"].lower()
    close = get_close_matches(name, _NAMES, 1, 0.8)
    if not close or _WORDS_LIKE_NAMES.fullmatch(name) or (close == [OFF] and name != OFF):
        return ""
    is_misspelt = name not in _NAMES and ":" in match["colon"] and match["word"].islower()
    return close[0] if close == ["bugfix"] or is_misspelt or not match["brief"] else ""


def _read(message: str, known: Container[str]) -> _Request | None:
    """The host looks for a head's requests in what is visible, so no other counts as one."""
    if not (request := _read_as_typed(message, known)):
        return None
    line = re.split("[\r\n]", re.sub(rf"\A{_START}", "", message), maxsplit=1)[0]
    visible = line if line.isprintable() else "".join(filter(str.isprintable, line))
    return request if _read_as_typed(visible, known) else None


def _read_as_typed(message: str, known: Container[str]) -> _Request | None:
    if not (label := _LABEL.match(message)):
        return None
    if not (found := _NAME.match(message, label.end())):
        return _Request("status", True, label.end()) if label["slash"] else None
    name = found["name"].lower()
    if name == "bug fix" or (name == "bug-fix" and name not in known):
        name = "bugfix"
    if label["slash"]:
        return _Request(name, name in ("status", "wrong"), found.end())
    is_alone = found["end"] is not None
    if is_alone or ((name in _NAMES or name in known) and not _is_prose(name, label, found)):
        return _Request(name, False, found.end())
    return None


def _is_prose(name: str, label: re.Match[str], found: re.Match[str]) -> bool:
    brief = found.string[found.end() : found.end() + 80]
    if not found["gap"] and brief[:1].isascii() and found["mark"].isascii():
        # The word goes on: "build.gradle", "review's".
        return True
    if found["mark"] or name == "bugfix":
        return False
    is_sentence = label["word"] == "Profile"
    if name == OFF:
        return is_sentence or bool(_OFF_IN_PROSE.match(brief))
    return is_sentence and bool(_PREDICATE.match(brief))
