"""Edit JSON with comments by splicing its text, so that every other byte stays as it was."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Location = tuple[str | int, ...]

BOM = "\ufeff"
SPACE = " \t\r\n"
_STRING_OR_COMMENT = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_SEPARATORS = re.compile(r"[ \t\r\n,:]*")
_INDENT = re.compile(r"[ \t]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Item:
    """A member of an object or an element of an array. `start` includes a member's key."""

    key: str | int
    start: int
    value_start: int
    end: int


def _blank_comment(match: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", match[1]) if match[1] else match[0]


class Document:
    """Each edit returns a new document. Text that does not parse raises JSONDecodeError."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Comments become spaces, so an offset means the same in both strings.
        plain = " " + text[1:] if text.startswith(BOM) else text
        self._plain = _STRING_OR_COMMENT.sub(_blank_comment, plain)
        self.has_comments = self._plain != plain
        self.value: Any = json.loads(self._plain)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def source(self, location: Location) -> str:
        item = self._find(location)
        return self.text[item.value_start : item.end]

    def is_empty(self, location: Location) -> bool:
        """Whether the object or array holds nothing, not even a comment."""
        return not self.source(location)[1:-1].strip(SPACE)

    def replace(self, location: Location, source: str) -> "Document":
        item = self._find(location)
        return Document(self.text[: item.value_start] + source + self.text[item.end :])

    def append(self, location: Location, key: str | None, value: object) -> "Document":
        """Add a last member to an object or, with no key, a last element to an array."""
        container = self._find(location)
        items = self._items(container)
        inside, closer = container.value_start + 1, container.end - 1
        at = inside + len(self.text[inside:closer].rstrip(SPACE))
        label = "" if key is None else f"{json.dumps(key)}: "
        outer, step = self._indent_at(container.value_start), self._indent_step()
        if items and "\n" not in self.text[inside:closer]:
            added = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            indent = self._indent_at(items[-1].start) if items else outer + step
            lines = (label + json.dumps(value, indent=step, ensure_ascii=False)).split("\n")
            added = "".join(self._newline + indent + line for line in lines)
        if at == inside:
            return Document(self.text[:at] + added + self._newline + outer + self.text[closer:])
        before = self.text[:at]
        if items:
            before = f"{before[: items[-1].end]},{before[items[-1].end :]}"
        return Document(before + added + self.text[at:])

    def remove(self, location: Location) -> "Document":
        """The inverse of `append`. Comments around the item stay."""
        item = self._find(location)
        items = self._items(self._find(location[:-1]))
        start = len(self.text[: item.start].rstrip(SPACE))
        after = self.text[item.end :]
        if item != items[-1]:
            comma = self._plain.index(",", item.end) - item.end
            after = after[:comma] + after[comma + 1 :]
        if self._ends_line_comment(start) and not after.startswith(("\r", "\n")):
            start = item.start  # Without its line break, that comment would swallow what follows.
        before = self.text[:start]
        if item == items[-1] and len(items) > 1:
            comma = self._plain.index(",", items[-2].end)
            before = before[:comma] + before[comma + 1 :]
        return Document(before + after)

    def _ends_line_comment(self, offset: int) -> bool:
        return any(
            match[0].startswith("//") and match.start() < offset <= match.end()
            for match in _STRING_OR_COMMENT.finditer(self.text)
        )

    def _find(self, location: Location) -> _Item:
        start = len(self._plain) - len(self._plain.lstrip(SPACE))
        item = _Item("", start, start, len(self._plain.rstrip(SPACE)))
        for key in location:
            # Of two members with one key, JSON readers keep the last.
            item = {child.key: child for child in self._items(item)}[key]
        return item

    def _items(self, container: _Item) -> list[_Item]:
        items: list[_Item] = []
        at = self._skip(container.value_start + 1)
        while at < container.end - 1:
            start, key = at, len(items)
            if self._plain[container.value_start] == "{":
                key, at = _DECODER.raw_decode(self._plain, at)
                at = self._skip(at)
            _, end = _DECODER.raw_decode(self._plain, at)
            items.append(_Item(key, start, at, end))
            at = self._skip(end)
        return items

    def _skip(self, at: int) -> int:
        separators = _SEPARATORS.match(self._plain, at)
        return separators.end() if separators else at

    def _indent_at(self, offset: int) -> str:
        indent = _INDENT.match(self.text, self.text.rfind("\n", 0, offset) + 1)
        return indent[0] if indent else ""

    def _indent_step(self) -> str:
        members = self._items(self._find(()))
        return (self._indent_at(members[0].start) if members else "") or "  "


def read_document(path: Path) -> Document | None:
    """None for a file that is missing, unreadable or not JSON."""
    try:
        return Document(path.read_text(encoding="utf-8"))
    except (OSError, ValueError, RecursionError):
        return None


def read_settings(path: Path, *, with_comments: bool = True) -> dict[str, Any]:
    """The file as an engine sees it: empty if the engine would skip it."""
    document = read_document(path)
    if not document or (document.has_comments and not with_comments):
        return {}
    return document.value if isinstance(document.value, dict) else {}


def value_at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
