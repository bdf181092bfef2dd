"""The places of one changed file. Each knock-out puts old code back, or only takes away."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from guidance_core.verify import rust_tests, syntax
from guidance_core.verify.languages import RUST, Language
from guidance_core.verify.places.aligning import Definition, Heading, Stretch, differences
from guidance_core.verify.places.place import Edit, Place
from guidance_core.verify.places.statements import (
    Statement,
    every,
    field,
    outermost,
    statements_in,
    text_of,
    words,
)
from guidance_core.verify.syntax import Node

_BRANCHES = ("if_statement", "if_expression", "elif_clause")
# These only describe an object, mostly to whoever debugs it.
_DESCRIBES = (b"__repr__", b"toString", b"String", b"GoString")

# By a name that they bring: where statements stood, and their text.
ByName = dict[bytes, list[tuple[int, bytes]]]


@dataclass(frozen=True)
class Versions:
    path: str
    language: Language
    old: str
    new: str
    # The bodies of the functions that any changed file had, by `body_of`. Moved code is not new.
    old_bodies: Collection[bytes] = ()

    def places(self) -> list[Place]:
        found: dict[int, Place] = {}
        for difference in differences(self._old_root, self._new_root, self.language):
            if isinstance(difference, Stretch):
                places = self._of_stretch(difference)
            elif isinstance(difference, Heading):
                places = self._of_heading(difference)
            else:
                places = self._of_definition(difference)
            for place in places:
                if not any(start <= place.edits[-1].start < end for start, end in self._tests):
                    found.setdefault(place.line, place)
        places_found = [found[line] for line in sorted(found)]
        return places_found if self.old else [replace(p, novelty=self.path) for p in places_found]

    def _of_definition(self, definition: Definition) -> Iterator[Place]:
        yield from self._of_new_functions(definition.new.node)

    def _of_heading(self, heading: Heading) -> Iterator[Place]:
        old, new = heading.old, heading.new
        if new.core.type in self.language.functions or new.core.type.startswith("constructor"):
            # To put back other parameters would only show that the new ones are named.
            parameters = [_parameter_names(one.core) for one in (old, new)]
            if not self.language.has_defaults or parameters[0] != parameters[1]:
                return
        elif new.name and new.blocks and not self.language.has_defaults:
            return
        gaps = zip(_gaps(old), _gaps(new), strict=False)
        edits = [
            Edit(start, end, text)
            for (old_start, old_end), (start, end) in gaps
            if (text := self._old_bytes[old_start:old_end]) != self._new_bytes[start:end]
        ]
        if edits and len(old.blocks) == len(new.blocks):
            yield self._putting_back(edits, self._first_new_line(edits[0], old.text))

    def _of_stretch(self, stretch: Stretch) -> Iterator[Place]:
        old_scope, new_scope = (self._scope(b) for b in (stretch.old_block, stretch.new_block))
        old_text, is_local = b"\n".join(s.text for s in stretch.old), new_scope != self._new_root
        known = words(text_of(old_scope)) if is_local else self._old_words
        # New code keeps its names. Within a function, only those that later code reads.
        kept = [one for one in stretch.new if one.bound - known]
        if is_local and stretch.old and kept:
            later = words(self._new_bytes[stretch.new[-1].node.end_byte : new_scope.end_byte])
            kept = [one for one in kept if one.bound & later or self._is_new_member(one)]
        taken = [one for one in stretch.new if one not in kept]
        back = stretch.old
        if not taken:
            still_used = words(text_of(new_scope)) if is_local else self._new_words
            rebound = {name for one in kept for name in one.bound}
            back = [
                s for s in back if not s.bound or (s.bound <= still_used and not s.bound & rebound)
            ]
        is_lone_branch = not back and len(taken) == 1 and self._is_plain_branch(taken[0])
        if (taken or back) and not is_lone_branch:
            yield self._replacing(taken, back, stretch, old_text, is_local=is_local)
        for statement in stretch.new:
            if statement in kept and (not is_local or statement.node.type == "pair"):
                yield from self._of_new_functions(statement.node)
            else:
                yield from self._of_new_branches(statement.node, old_text)

    def _replacing(
        self,
        taken: list[Statement],
        back: list[Statement],
        stretch: Stretch,
        old_text: bytes,
        *,
        is_local: bool,
    ) -> Place:
        beside = taken[0] if taken else stretch.following
        own = () if beside else reversed(stretch.new_block.named_children)
        anchor = beside.node if beside else next((n for n in own if "comment" not in n.type), None)
        gap = self._line_break(anchor)
        restored = gap.join(one.text for one in back)
        if not taken:
            # An empty block has only its braces, and an empty file nothing at all.
            at = anchor.end_byte if anchor else max(stretch.new_block.end_byte - 1, 0)
            at = beside.node.start_byte if beside else at
            edit = Edit(at, at, restored + gap if beside else gap + restored)
            return self._putting_back([edit], self._line_at(at))
        nothing = self.language.nothing.encode()
        edits = [Edit(one.node.start_byte, one.node.end_byte, nothing) for one in taken]
        if is_local and self.language.set_aside:
            aside = self.language.set_aside.format(os.fsdecode(b"\n".join(s.text for s in taken)))
            restored = os.fsencode(aside) + gap + restored
        # The old code goes last, since it may need a name that was kept.
        edits[-1] = edits[-1]._replace(text=restored or nothing)
        whole = Edit(edits[0].start, edits[-1].end, b"")
        return self._putting_back(edits, self._first_new_line(whole, old_text))

    def _putting_back(self, edits: list[Edit], line: int) -> Place:
        restored = words(b" ".join(edit.text for edit in edits))
        taken = words(b" ".join(self._new_bytes[edit.start : edit.end] for edit in edits))
        names = frozenset(map(os.fsdecode, restored ^ taken))
        return Place(self.path, line, (*self._needed_back(restored), *edits), names=names)

    def _needed_back(self, restored: set[bytes]) -> list[Edit]:
        """The imports and helpers that the change removed along with their last use."""
        if not (lost := restored - self._new_words):
            return []
        imports, helpers = (
            [text for _, text in sorted({one for name in lost for one in table.get(name, ())})]
            for table in self._old_imports_and_helpers
        )
        at = self._end_of_imports
        edits = [Edit(at, at, b"\n".join([b"", *imports, b""]))] if imports else []
        # Go wants every import above the first declaration, and Python a name above its use.
        at = len(self._new_bytes) if self.language.set_aside else at
        return edits + ([Edit(at, at, b"\n".join([b"\n" * 2, *helpers, b""]))] if helpers else [])

    @cached_property
    def _old_imports_and_helpers(self) -> tuple[ByName, ByName]:
        imports: ByName = defaultdict(list)
        helpers: ByName = defaultdict(list)
        for node in outermost(self._old_root, lambda node: node.type in self.language.imports):
            # Go lists its imports under one keyword.
            keyword = b"import " * (node.type == "import_spec")
            for name in words(text_of(node)) if keyword or not node.start_point[1] else ():
                imports[name].append((node.start_byte, keyword + text_of(node)))
        for statement in statements_in(self._old_root, self.language):
            for name in words(statement.name) | statement.bound:
                helpers[name].append((statement.node.start_byte, statement.text))
        return imports, helpers

    @cached_property
    def _end_of_imports(self) -> int:
        heads = self.language.imports | {"package_clause", "package_declaration"}
        ends = (node.end_byte for node in self._new_root.named_children if node.type in heads)
        return max(ends, default=0)

    def _of_new_functions(self, top: Node) -> Iterator[Place]:
        def is_function(node: Node) -> bool:
            return node.type in self.language.functions

        for function in [top] if is_function(top) else outermost(top, is_function):
            body, name = field(function, "body"), text_of(field(function, "name"))
            if body and body_of(body) not in self.old_bodies and name not in _DESCRIBES:
                novelty = f"{self.path}:{function.start_point[0] + 1}"
                places = (*self._of_body(function, body), *self._of_new_branches(body, b""))
                yield from (replace(place, novelty=novelty) for place in places)

    def _of_body(self, function: Node, body: Node) -> Iterator[Place]:
        line = (field(function, "name") or function).start_point[0] + 1
        if body.type not in self.language.blocks:
            leave = (
                b"undefined as never" if "as never" in self.language.exits[0][1] else b"undefined"
            )
            yield Place(self.path, line, (Edit(body.start_byte, body.end_byte, leave),))
        elif statements := statements_in(body, self.language):
            first = statements[0].node
            is_chained = text_of(first).startswith(b"super(")
            at = first.end_byte if is_chained else first.start_byte
            gap = self._line_break(first)
            edit = Edit(at, at, gap * is_chained + self._exit(function) + gap)
            yield Place(self.path, line, (edit,), last_line=body.end_point[0] + 1)

    def _exit(self, function: Node) -> bytes:
        result = field(function, "result", "return_type", "type")
        spelled = os.fsdecode(text_of(result))
        leave = next(text for pattern, text in self.language.exits if re.match(pattern, spelled))
        types = [result] if result else []
        if result and result.type == "parameter_list":
            types = [
                kind
                for part in result.named_children
                if (kind := field(part, "type"))
                for _ in part.children_by_field_name("name") or [part]
            ]
        zeros = b", ".join(b"*new(%s)" % text_of(kind) for kind in types)
        return leave.encode().replace(b"ZEROS", zeros)

    def _of_new_branches(self, top: Node, old_text: bytes) -> Iterator[Place]:
        for node in every(top):
            condition, then = field(node, "condition"), field(node, "consequence")
            if node.type not in _BRANCHES or not (condition and then):
                continue
            is_idle = then.type in self.language.blocks and not statements_in(then, self.language)
            if text_of(condition) in old_text or is_idle or Statement(node, self.language).is_inert:
                continue
            if condition.type.startswith("let_"):
                # Rust's pattern cannot be joined to a condition, so its branch gives up.
                edit = Edit(then.start_byte + 1, then.start_byte + 1, b"if true { panic!() }")
            else:
                never = self.language.never.format(os.fsdecode(text_of(condition)))
                edit = Edit(condition.start_byte, condition.end_byte, os.fsencode(never))
            yield Place(
                self.path, node.start_point[0] + 1, (edit,), last_line=then.end_point[0] + 1
            )

    def _is_plain_branch(self, statement: Statement) -> bool:
        node = statement.node
        node = node.children[0] if node.type == "expression_statement" else node
        is_pattern = text_of(field(node, "condition")).startswith(b"let ")
        return node.type in _BRANCHES and not (field(node, "alternative") or is_pattern)

    def _is_new_member(self, statement: Statement) -> bool:
        is_member = statement.text.startswith((b"self.", b"this."))
        return is_member and bool(statement.bound - self._old_words)

    def _scope(self, block: Node) -> Node:
        while block.parent and block.type not in self.language.functions:
            block = block.parent
        return block

    def _first_new_line(self, edit: Edit, old_text: bytes) -> int:
        old_lines = {line.strip() for line in old_text.splitlines()} | {b""}
        lines = self._new_bytes[edit.start : edit.end].splitlines()
        new = (n for n, line in enumerate(lines) if line.strip() not in old_lines)
        code = (n for n in new if not lines[n].lstrip().startswith((b"#", b"//", b"/*", b"*")))
        return self._line_at(edit.start) + next(code, 0)

    def _line_at(self, position: int) -> int:
        return self._new_bytes.count(b"\n", 0, position) + 1

    def _line_break(self, node: Node | None) -> bytes:
        start = self._new_bytes.rfind(b"\n", 0, node.start_byte) + 1 if node else 0
        before = self._new_bytes[start : node.start_byte] if node else b""
        # In Python, a block may share its heading's line.
        return (
            b"; "
            if before.strip() and self.language.nothing
            else b"\n" + before[: len(before) - len(before.lstrip())]
        )

    @cached_property
    def _tests(self) -> list[tuple[int, int]]:
        return rust_tests.test_spans(self.new) if self.language is RUST else []

    @cached_property
    def _old_root(self) -> Node:
        return syntax.parse(self.language, self.old)

    @cached_property
    def _new_root(self) -> Node:
        return syntax.parse(self.language, self.new)

    @cached_property
    def _old_bytes(self) -> bytes:
        return os.fsencode(self.old)

    @cached_property
    def _new_bytes(self) -> bytes:
        return os.fsencode(self.new)

    @cached_property
    def _old_words(self) -> set[bytes]:
        return words(self._old_bytes)

    @cached_property
    def _new_words(self) -> set[bytes]:
        return words(self._new_bytes)


def body_of(body: Node) -> bytes:
    return b" ".join(text_of(body).split())


def _gaps(statement: Statement) -> list[tuple[int, int]]:
    """Where it is not one of its blocks."""
    edges = [edge for block in statement.blocks for edge in (block.start_byte, block.end_byte)]
    edges = [statement.node.start_byte, *edges, statement.node.end_byte]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _parameter_names(function: Node) -> list[bytes]:
    listed = field(function, "parameters")
    parts = [text_of(part) for part in listed.named_children] if listed else []
    return [b"".join(re.findall(rb"\w+", part)[:1]) for part in parts if part[:1] not in b"#/"]
