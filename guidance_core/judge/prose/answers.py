"""Find the `<id>: <finding>` lines of a reply, in the forms that models give them."""

import re
from collections.abc import Iterable, Iterator
from itertools import compress, count, islice

from guidance_core.judge.profile import Item
from guidance_core.judge.prose.briefs import MARKS
from guidance_core.judge.prose.markdown import BULLET, lines_and_blocks
from guidance_core.judge.prose.patterns import any_of

_Names = dict[str, list[Item]]

_WORD = re.compile(r"[^\W_]++")
_TAG = re.compile(r"</?(?:b|strong|em|code|summary|details|li|h\d)>")
_DECORATION = re.compile(
    r"(?>(?i:\[x\]|:[a-z_]{1,30}:|\d\ufe0f?\u20e3|\d{1,3}[.)](?!\d)|[\W_]"
    r"|(?:checklist(?: item)?|item)(?: \d{1,2})?(?=:? [^\s:]{1,45}+(?::| [\u2014-] )))*)"
)
_SIGN = "[✅✓✔❌✗⚠👍]"
_VERDICT_SIGN = re.compile(_SIGN)
_SEPARATOR = re.compile(
    rf"[:\uff1a|\u2013\u2014→]| (?:--?|->|=>?) |(?<=\w)\.?\*\*|(?={_SIGN})|\](?=[*:]| [^\s(])"
)
_ASIDE = re.compile(r"\([^()]{0,260}+\)|\[[^\[\]]{0,260}+\]")
_LINK_TEXT = re.compile(r"[^\[\]:]{1,60}\]\([^()]{1,200}\) [a-z]")
_PLACEHOLDER = re.compile(r"<[^<>]{0,60}>|[\[{(]?(?:your )?(?:findings?|todo|tbd)(?: here)?[\]})]?")
_SHORT_VERDICT = re.compile(r"\W{0,4}(?:no|none|nothing|ok|fine|pass|n/a|looks)\b", re.IGNORECASE)
_NEXT_IN_LINE = re.compile(r"[.;] (?=[*`]{0,2}[\w-]{1,40}+[*`]{0,2}:)")
# Words that a heading adds to an id: "Security review", "API contract".
_HEADING_WORD = re.compile(
    any_of("""
        review, findings, issues, concerns, risks?, notes, analysis, considerations, implications,
        impact, assessment, check, changes, api, compatibility
    """)
)
_PROSE_LANGUAGES = ("", "text", "txt", "plaintext", "markdown", "md")
_LONGEST_HEAD = 340
# A checklist's lines open or close a reply; the middle of a huge one is pasted matter.
_MOST_LINES_READ = 2000


def answered_items(reply: str, items: Iterable[Item]) -> set[str]:
    """The ids of the items for which the reply gives a finding."""
    names: _Names = {}
    for item in items:
        names.setdefault(_key(item.id), []).append(item)
    if not names:
        return set()
    lines = _lines(reply)
    mention = re.compile("|".join(r"[\W_]{0,3}".join(key) for key in names))
    places = list(compress(count(), map(mention.search, map(str.lower, lines))))
    if len(places) > _MOST_LINES_READ:
        del places[_MOST_LINES_READ // 2 : -_MOST_LINES_READ // 2]
    return {
        item.id
        for at in places
        for item in _answered(_TAG.sub("**", lines[at]), lines[at + 1 : at + 3], names)
    }


def _lines(reply: str) -> list[str]:
    """The lines that are not blank or code."""
    lines: list[str] = []
    for part in lines_and_blocks(reply):
        if isinstance(part, str):
            lines.append(part)
        elif part.language in _PROSE_LANGUAGES:
            lines += part.lines
    return list(filter(None, map(str.rstrip, lines)))


def _answered(line: str, following: list[str], names: _Names) -> Iterator[Item]:
    named, finding = _split(line.strip(), names)
    if not named:
        return
    given = [item for item in named if _is_finding(finding, item)]
    yield from given
    # "contract: unchanged; security: none"
    for start in islice(_NEXT_IN_LINE.finditer(finding), len(names)):
        others, rest = _split(finding[start.end() : start.end() + _LONGEST_HEAD], names)
        yield from (item for item in others if _is_finding(rest, item))
    # A heading's finding is the text under it; an empty table row stays empty.
    is_open = line.startswith(("#", "**")) or not _WORD.search(finding)
    under = next((text for text in following if text.strip("-=*_ ")), "")
    if given or not is_open or line.startswith("|") or _split(under.strip(), names)[0]:
        return
    if _stands_under(under, line):
        bullet = BULLET.match(under := under.strip())
        finding = under[bullet.end() :] if bullet else under
        yield from (item for item in named if _is_finding(finding, item))


def _stands_under(line: str, heading: str) -> bool:
    """Whether the line belongs to the heading, and is not the next entry of the same rank."""
    if line.startswith("#"):
        return 0 < _leading(heading, "#") < _leading(line, "#")
    if BULLET.match(heading.lstrip()):
        is_indented = _leading(line, " \t") > _leading(heading, " \t")
        if BULLET.match(line.lstrip()):
            is_other_kind = heading.lstrip()[0].isdigit() and not line.lstrip()[0].isdigit()
            return is_other_kind or is_indented
        # A bare name may only be listed, with unrelated text after the list.
        return is_indented or ":" in heading or "**" in heading
    is_bold_too = heading.startswith("**") and line.startswith("**") and line.endswith("**")
    return not is_bold_too or bool(_SHORT_VERDICT.match(line))


def _leading(line: str, characters: str) -> int:
    return len(line) - len(line.lstrip(characters))


def _key(text: str) -> str:
    return "".join(_WORD.findall(text.lower()))


def _split(line: str, names: _Names) -> tuple[list[Item], str]:
    """The items that the line starts by naming, and the rest of the line."""
    if line.startswith("|"):
        cells = line.strip("|").split("|")
        # The id may follow a column of numbers or ticks.
        for index, cell in enumerate(cells[:2]):
            if named := _named(cell[:_LONGEST_HEAD], names):
                return named, "|".join(cells[index + 1 :])
        return [], ""
    decoration = _DECORATION.match(line, 0, _LONGEST_HEAD)
    start = decoration.end() if decoration else 0
    if _LINK_TEXT.match(line, start):
        return [], ""
    head = _ASIDE.sub(lambda aside: " " * len(aside[0]), line[start : start + _LONGEST_HEAD])
    separator = _SEPARATOR.search(head)
    if not separator:
        return _named(head, names), "".join(_VERDICT_SIGN.findall(line, 0, start))
    rest = line[start + separator.end() :]
    # "**Security** is next" only mentions the item.
    runs_on = rest[:1] == "," or (rest[1:2].islower() and not _SHORT_VERDICT.match(rest))
    if separator[0] == "**" and runs_on:
        return [], ""
    return _named(head[: separator.start()], names), rest


def _named(head: str, names: _Names) -> list[Item]:
    head = _ASIDE.sub("", head).lower()
    if len(head.strip()) > 100:
        return []
    if named := names.get(_key(head)):
        return named
    parts = [_WORD.findall(part) for part in re.split(r"[,/&]| and ", head)]
    keys = [key for words in parts if (key := _without_heading_words(words, names))]
    return [item for key in keys for item in names[key]] if set(keys) <= names.keys() else []


def _without_heading_words(words: list[str], names: _Names) -> str:
    if (key := "".join(words)) in names:
        return key
    return "".join(word for word in words if word in names or not _HEADING_WORD.fullmatch(word))


def _is_finding(text: str, item: Item) -> bool:
    cells = text[: 3 * _LONGEST_HEAD].lower().split("|")
    return any(_says_something(cell, item) for cell in cells)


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
