"""What a statement is, in any language of the table."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from guidance_core.verify import syntax
from guidance_core.verify.languages import Language
from guidance_core.verify.syntax import Node

# No reviewer wants to hear that these are untested.
_UNREMARKABLE = re.compile(
    rb"""(?x)
    (?: (?:self\.|this\.)?_?(?:log|logger|logging|LOG|LOGGER|console|slog)
        \.(?:debug|info|warn\w*|error|exception|trace|log|Debug\w*|Info\w*|Warn\w*|Print\w*)\(
    | debug\( | (?:\w+::)?(?:trace|debug|info|warn|debug_assert\w*)!\(
    | __(?:all|version|slots)__\b | if\ (?:\w+\.)?TYPE_CHECKING: | if\ __name__\ ==
    | \.\.\.$ | raise\ NotImplementedError\b | ["']use\ \w+["'] | export\ \* | mod\ \w+;
    | \w+\ =\ (?:\w+\.)?(?:TypeVar|NewType|ParamSpec)\( | \w+:\ (?:\w+\.)?TypeAlias\b
    | (?:module\.exports\ =|export\ default)\ \{[\w\s,$]*\};?$
    | (?:const|let|var)\ [^=]+=\ require\([^()]*\)[\w.]*;?$
    )"""
)
_LAYOUT = {",", ";", ":", "->", "(", ")", "string_start", "string_end", '"', "'", "?"}
# Where one of these ends matters, so `(a + b) * c` is not `a + b * c`.
_GROUPS = ("operator", "binary", "unary", "call", "tuple", "argument_list", "arguments", "slice")
# Only the first part of each of these runs.
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_OWN_NAME = re.compile(
    rb"(?:(?:self|this|cls|(?:module\.)?exports|\w+\.prototype)\.#?)?([^.\[]+|\[.*)"
)


@dataclass(frozen=True)
class Statement:
    node: Node
    language: Language

    @property
    def text(self) -> bytes:
        return text_of(self.node)

    @cached_property
    def core(self) -> Node:
        """Without its decorators, or its `export`."""
        inner = field(self.node, "definition", "declaration")
        return inner or self.node

    @cached_property
    def name(self) -> bytes:
        """Of a function, a class or the like. Empty for any other statement."""
        is_named = self.blocks or self.core.type.endswith("_item")
        parts = ("receiver", "name") if field(self.core, "name") else ("trait", "type")
        if not (is_named and (field(self.core, "name") or self.core.type == "impl_item")):
            return b""
        return b" ".join(
            text_of(node) for node in map(self.core.child_by_field_name, parts) if node
        )

    @cached_property
    def blocks(self) -> list[Node]:
        return list(outermost(self.node, self._is_block))

    @cached_property
    def skeleton(self) -> tuple[bytes, ...]:
        """Its code without its blocks, and without comments, types and layout."""
        tokens: list[bytes] = []
        waiting: list[Node | bytes] = [self.node]
        while waiting:
            node = waiting.pop()
            if isinstance(node, bytes):
                tokens.append(node)
            elif self._is_block(node):
                tokens.append(b"{}")
            elif node.type in self.language.types or node.type in _LAYOUT:
                continue
            elif not node.child_count or node.type.endswith("_content"):
                tokens.append(text_of(node))
            else:
                waiting += [b")"] if any(group in node.type for group in _GROUPS) else []
                children = syntax.code_in(node)
                waiting += reversed(children[:1] if node.type in _CASTS else children)
        return tuple(tokens)

    @cached_property
    def bound(self) -> set[bytes]:
        """The names to which it gives a value."""
        inner = [self.core, *self.core.named_children]
        inner += [spec for node in inner if node.type.endswith("_list") for spec in node.children]
        kinds = self.language.bindings
        targets = (field(node, kinds[node.type]) for node in inner if node.type in kinds)
        own = [_OWN_NAME.fullmatch(text_of(target)) for target in targets if target]
        return (
            {word for name in own if name for word in words(name[1])} if not self._nests else set()
        )

    @property
    def is_inert(self) -> bool:
        kinds = self.language.inert | self.language.imports
        first = next(iter(self.node.named_children), self.node)
        is_listing = first.type == "export_clause"
        return self.core.type in kinds or is_listing or bool(_UNREMARKABLE.match(self.text))

    def _is_block(self, node: Node) -> bool:
        """An object that has methods is like a class."""
        if node.type != "object":
            return node.type in self.language.blocks
        members = (field(member, "value") or member for member in node.named_children)
        return any(member.type in self.language.functions for member in members)

    @property
    def _nests(self) -> bool:
        """Such as a loop, whose names are its own."""
        return self.core.type.endswith("_statement") and self.core.type != "expression_statement"


def statements_in(block: Node, language: Language) -> list[Statement]:
    found = []
    for node in syntax.code_in(block):
        if node.type == "statement_list":
            found += statements_in(node, language)
        elif node.is_named and not (statement := Statement(node, language)).is_inert:
            found.append(statement)
    return found


def outermost(top: Node, is_wanted: Callable[[Node], bool]) -> Iterator[Node]:
    """In the order of the text, and not `top` itself."""
    waiting = top.children[::-1]
    while waiting:
        if is_wanted(node := waiting.pop()):
            yield node
        else:
            waiting += reversed(node.children)


def every(top: Node) -> Iterator[Node]:
    waiting = [top]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def text_of(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", text))
