"""Find the `<id>: <finding>` lines of a reply, in the forms that models give them."""

import re
from collections.abc import Iterable, Iterator

from profiles_app.judge.profile import Item
from profiles_app.judge.prose.briefs import MARKS
from profiles_app.judge.prose.markdown import BULLET, lines_and_blocks

_WORD = re.compile(r"[^\W_]++")
_DECORATION = re.compile(r"(?:\[[xX]\]|:[a-z_]{1,30}:|\d\ufe0f?\u20e3|\d{1,3}[.)](?!\d)|[\W_])*+")
_SEPARATOR = re.compile(r"[:\uff1a|\u2013\u2014→]| (?:--?|->|=>?) |(?<=\w)\.?\*\*")
_ASIDE = re.compile(r"\([^()]{0,260}+\)|\[[^\[\]]{0,260}+\]")
_PLACEHOLDER = re.compile(r"<[^<>]{0,60}>|[\[{(]?(?:your )?(?:findings?|todo|tbd)(?: here)?[\]})]?")
_VERDICT_SIGN = re.compile("[✅✓✔❌✗⚠👍]")
# Words that a heading adds to an id: "Security review".
_HEADING_NOUNS = ("review", "findings", "issues", "concerns", "risk", "risks", "notes", "analysis")
_PROSE_LANGUAGES = ("", "text", "txt", "plaintext", "markdown", "md")
_LONGEST_HEAD = 340


def answered_items(reply: str, items: Iterable[Item]) -> set[str]:
    """The ids of the items for which the reply gives a finding."""
    names: dict[str, list[Item]] = {}
    for item in items:
        names.setdefault(_key(item.id), []).append(item)
    answered: set[str] = set()
    awaiting: list[Item] = []
    heading = ""
    for line in _lines(reply):
        named, finding = _split(line.strip(), names)
        if named:
            given = [item for item in named if _is_finding(finding, item)]
            answered.update(item.id for item in given)
            # A heading's finding is the text under it; an empty table row stays empty.
            is_open = line.startswith(("#", "**")) or not _WORD.search(finding)
            awaiting = named if is_open and not given and not line.startswith("|") else []
            heading = line
        elif awaiting:
            if _stands_under(line, heading):
                bullet = BULLET.match(line := line.strip())
                text = line[bullet.end() :] if bullet else line
                answered.update(item.id for item in awaiting if _is_finding(text, item))
            awaiting = []
    return answered


def _stands_under(line: str, heading: str) -> bool:
    """Whether the line belongs to the heading, and is not the next entry of the same rank."""
    if line.startswith("#"):
        return 0 < _leading(heading, "#") < _leading(line, "#")
    if BULLET.match(heading.lstrip()) and BULLET.match(line.lstrip()):
        is_other_kind = heading.lstrip()[0].isdigit() and not line.lstrip()[0].isdigit()
        return is_other_kind or _leading(line, " \t") > _leading(heading, " \t")
    return not (heading.startswith("**") and line.startswith("**") and line.endswith("**"))


def _leading(line: str, characters: str) -> int:
    return len(line) - len(line.lstrip(characters))


def _lines(reply: str) -> Iterator[str]:
    for part in lines_and_blocks(reply):
        if isinstance(part, str):
            lines = [part]
        else:
            lines = part.lines if part.language in _PROSE_LANGUAGES else []
        yield from filter(None, map(str.rstrip, lines))


def _key(text: str) -> str:
    return "".join(_WORD.findall(text.lower()))


def _split(line: str, names: dict[str, list[Item]]) -> tuple[list[Item], str]:
    """The items that the line starts by naming, and the rest of the line."""
    if line.startswith("|"):
        cells = line.strip("|").split("|")
        # The id may follow a column of numbers or ticks.
        for index, cell in enumerate(cells[:2]):
            if named := _named(cell[:_LONGEST_HEAD], names):
                return named, "|".join(cells[index + 1 :])
        return [], ""
    decoration = _DECORATION.match(line)
    start = decoration.end() if decoration else 0
    head = _ASIDE.sub(lambda aside: " " * len(aside[0]), line[start : start + _LONGEST_HEAD])
    if separator := _SEPARATOR.search(head):
        rest = line[start + separator.end() :]
        is_bold_word_in_passing = separator[0] == "**" and (rest[1:2].islower() or rest[:1] == ",")
        named = _named(head[: separator.start()], names)
        return ([] if is_bold_word_in_passing else named), rest
    is_heading = line.startswith("#") or not BULLET.match(line)
    return (_named(head, names) if is_heading else []), ""


def _named(head: str, names: dict[str, list[Item]]) -> list[Item]:
    head = _ASIDE.sub("", head).lower()
    if len(head.strip()) > 100:
        return []
    words = _WORD.findall(head)
    if named := names.get("".join(words)):
        return named
    if words and words[-1] in _HEADING_NOUNS:
        return names.get("".join(words[:-1]), [])
    parts = [names.get(_key(part), []) for part in re.split(r"[,/&]| and ", head) if part.strip()]
    return [item for part in parts for item in part] if all(parts) else []


def _is_finding(text: str, item: Item) -> bool:
    return any(_says_something(cell, item) for cell in text.lower().split("|"))


def _says_something(text: str, item: Item) -> bool:
    text = _without_marks(text).strip("*_`:.\u2013\u2014- \t")
    if not text or _PLACEHOLDER.fullmatch(text):
        return False
    if not _WORD.search(text):
        return bool(_VERDICT_SIGN.search(text))
    return _key(text) != _key(_without_marks(item.label.lower()))


def _without_marks(text: str) -> str:
    for mark in filter(None, MARKS.values()):
        text = text.replace(mark, "")
    return text
