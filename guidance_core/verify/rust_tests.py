"""The tests inside a Rust file: items that only tests compile, and examples in its docs."""

import os
import re
from dataclasses import dataclass, field

from guidance_core.verify import syntax
from guidance_core.verify.languages import RUST
from guidance_core.verify.syntax import Node

_FOR_TESTS = re.compile(rb"#\[(cfg\((all\()?test\b|(\w+::)?(rs)?test\b)")
_DOCS = (b"///", b"/**")

# The headings of the items that lead to a place.
Path = tuple[bytes, ...]
Span = tuple[int, int]


@dataclass
class _Layout:
    text: bytes
    tests: dict[Path, list[Span]] = field(default_factory=dict)
    # Where each module's or block's items end.
    ends: dict[Path, int] = field(default_factory=dict)
    # Each item's docs, which may be empty. A module's inner docs are under its own path and "!".
    docs: dict[Path, Span] = field(default_factory=dict)

    def of(self, span: Span) -> bytes:
        return self.text[span[0] : span[1]]

    def tests_in(self, path: Path) -> list[bytes]:
        return [self.of(span) for span in self.tests.get(path, ())]


def mixed(source_from: str, tests_from: str) -> str:
    own, other = _layout(source_from), _layout(tests_from)
    edits: list[tuple[Span, bytes]] = []
    for path, end in own.ends.items():
        if path in other.ends and own.tests_in(path) != other.tests_in(path):
            edits += [(span, b"") for span in own.tests.get(path, ())]
            edits.append(((end, end), b"\n" + b"\n".join(other.tests_in(path)) + b"\n"))
    for path, span in own.docs.items():
        docs = other.of(other.docs.get(path, span)) if path in other.docs else own.of(span)
        if docs != own.of(span) and b"```" in docs + own.of(span):
            edits.append((span, docs))
    text = own.text
    for (start, end), new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    is_same = edits and sorted(text.split()) == sorted(other.text.split())
    return tests_from if is_same and _source(own) == _source(other) else os.fsdecode(text)


def test_spans(text: str) -> list[Span]:
    return [span for spans in _layout(text).tests.values() for span in spans]


def _source(layout: _Layout) -> list[bytes]:
    text = layout.text
    spans = [*layout.docs.values(), *(span for spans in layout.tests.values() for span in spans)]
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:]
    return text.split()


def _layout(text: str) -> _Layout:
    layout = _Layout(os.fsencode(text))
    _read(syntax.parse(RUST, text), (), len(layout.text), layout)
    return layout


def _read(block: Node, path: Path, end: int, layout: _Layout) -> None:
    layout.ends[path] = end
    inner = [node for node in block.children if (node.text or b"").startswith((b"//!", b"/*!"))]
    top = block.start_byte + 1 if path else 0
    layout.docs[*path, b"!"] = (inner[0].start_byte, inner[-1].end_byte) if inner else (top, top)
    leading: list[Node] = []
    for node in block.named_children:
        if node.type == "attribute_item" or (node.text or b"").startswith(_DOCS):
            leading.append(node)
        elif "comment" not in node.type:
            start = (leading or [node])[0].start_byte
            if any(_FOR_TESTS.match(one.text or b"") for one in leading):
                layout.tests.setdefault(path, []).append((start, node.end_byte))
            else:
                _read_item(
                    node, [one for one in leading if "comment" in one.type], start, path, layout
                )
            leading = []


def _read_item(node: Node, docs: list[Node], start: int, path: Path, layout: _Layout) -> None:
    names = filter(None, map(node.child_by_field_name, ("name", "trait", "type")))
    own = (*path, b" ".join([node.type.encode(), *(name.text or b"" for name in names)]))
    # Several `impl` blocks may share a heading.
    while own in layout.docs:
        own = (*path, own[-1] + b"'")
    layout.docs[own] = (docs[0].start_byte, docs[-1].end_byte) if docs else (start, start)
    if (body := node.child_by_field_name("body")) and body.type == "declaration_list":
        _read(body, own, body.end_byte - 1, layout)
