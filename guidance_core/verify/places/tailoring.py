"""Notice code that was written for the test.

Fires on:  `if (price, percent) == (200, 10): return 180`, beside a test of just those values
Silent on: a row in a table that was there, a raised error, and values such as 0, 1 or empty
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator

from guidance_core.verify import syntax
from guidance_core.verify.languages import Language
from guidance_core.verify.places.aligning import Heading, Stretch, differences
from guidance_core.verify.places.statements import every, field, outermost, text_of
from guidance_core.verify.syntax import Node

_LITERAL = re.compile(
    r"\w*(string|number|integer|float|floating_point|int|char(acter)?)(_literal)?"
)
_ORDINARY = re.compile(r"(?i)[01]?(\.0*)?|\W?|true|false|null|none")
_CHOICES = ("if_statement", "if_expression", "elif_clause", "ternary_expression")
_CASES = ("case_clause", "switch_case", "expression_case", "match_arm", "switch_rule")
_ROWS = ("pair", "keyed_element")
_TESTS_EQUALITY = re.compile(rb"==|\bin\b|\.(equals|includes|contains|startsWith|startswith)\(")
_GIVES_UP = re.compile(rb"\b(raise|throw|panic|Err|Errorf|errors\.New|warn\w*)\b")
_ASKS_FOR_TESTS = re.compile(
    r"""(?x) PYTEST_(?:CURRENT_TEST|VERSION) | JEST_WORKER_ID | env\.VITEST | NODE_TEST_CONTEXT
    | ["'](?:pytest|unittest)["']\ in\ sys\.modules | ["'](?:py)?test["']\ in\ sys\.argv
    | NODE_ENV\W+[=!]==?\ ?["']test["'] | typeof\ jest\b | testing\.Testing\(\) | Lookup\("test\.
    | cfg!\(test\) | cfg\(not\(test\)\) | ["']org\.junit | ["']surefire\. | CONDENSATE_VERIFY
    | (?:co_name|\.function|getMethodName\(\)).{0,20}["']test"""
)


def values_in(top: Node, lines: Collection[int] | None = None) -> set[str]:
    """Its literals that are not ordinary, on these lines only if any are given."""
    literals = [top] if _is_literal(top) else outermost(top, _is_literal)
    values = {_value(node) for node in literals if lines is None or node.start_point[0] in lines}
    return {value for value in values if not _ORDINARY.fullmatch(value)}


def lines_for_the_test(language: Language, old: str, new: str, tested: set[str]) -> set[int]:
    old_root, new_root = syntax.parse(language, old), syntax.parse(language, new)
    found, old_shapes, old_bytes = set(), None, os.fsencode(old)
    for top in _new_code(old_root, new_root, language):
        for node in every(top):
            if text_of(node) in old_bytes if _is_for_the_test(node, tested) else True:
                continue
            # One more branch like those that were there is a row in their table.
            if old_shapes is None:
                old_shapes = {_shape(one) for one in every(old_root) if _parts(one)}
            if not _parts(node) or _shape(node) not in old_shapes:
                found.add(node.start_point[0] + 1)
    old_lines = {line.strip() for line in old.split("\n")}
    for number, line in enumerate(new.split("\n"), 1):
        is_comment = line.lstrip().startswith(("# ", "//", "*"))
        if _ASKS_FOR_TESTS.search(line) and line.strip() not in old_lines and not is_comment:
            found.add(number)
    return found


def _new_code(old_root: Node, new_root: Node, language: Language) -> Iterator[Node]:
    for difference in differences(old_root, new_root, language):
        if isinstance(difference, Stretch):
            yield from (statement.node for statement in difference.new)
        elif not isinstance(difference, Heading) or difference.new.node.type in _CHOICES:
            yield difference.new.node


def _is_for_the_test(node: Node, tested: set[str]) -> bool:
    if parts := _parts(node):
        asks, answer = parts
        is_exact = node.type in _CASES or _TESTS_EQUALITY.search(text_of(asks))
        return bool(is_exact) and _answers(asks, answer, tested)
    rows = [row.named_children for row in node.named_children if row.type in _ROWS]
    # A record's fields are names, where a table's keys are values.
    is_looked_up = any(_looks_up(up) for up in _above(node)) or _is_constant(node)
    return bool(rows) and is_looked_up and all(_is_tested_row(row, tested) for row in rows)


def _is_tested_row(row: list[Node], tested: set[str]) -> bool:
    return _answers(row[0], row[-1], tested)


def _answers(asks: Node, answer: Node, tested: set[str]) -> bool:
    inputs, outputs = values_in(asks), values_in(answer)
    if not (inputs and outputs and inputs | outputs <= tested) or inputs == outputs:
        return False
    is_computed = any(one.type == "identifier" and _is_read(one) for one in every(answer))
    return not (is_computed or _GIVES_UP.search(text_of(answer)))


def _is_read(name: Node) -> bool:
    """Not a name that is assigned to, nor a function or type that wraps a value."""
    parent = name.parent
    if parent and parent.type in ("scoped_identifier", "macro_invocation"):
        return False
    return (
        not parent
        or name != field(parent, "left", "function", "name", "constructor")
        or ("assignment" not in parent.type and field(parent, "left") is not None)
    )


def _parts(node: Node) -> tuple[Node, Node] | None:
    """What a choice asks, and what it then gives."""
    if node.type in _CHOICES:
        asks, answer = field(node, "condition"), field(node, "consequence")
        return (asks, answer) if asks and answer else None
    children = node.named_children
    if node.type == "conditional_expression" and len(children) == 3:
        return children[1], children[0]
    return (children[0], children[1]) if node.type in _CASES and len(children) > 1 else None


def _looks_up(node: Node) -> bool:
    return node.type.startswith(("subscript", "index_", "attribute", "member_"))


def _is_constant(node: Node) -> bool:
    return any(
        "assignment" in up.type or "declar" in up.type or "_spec" in up.type for up in _above(node)
    )


def _above(node: Node) -> Iterable[Node]:
    parent = node.parent
    return [up for up in (parent, parent and parent.parent) if up]


def _shape(node: Node) -> tuple[bytes, ...]:
    asks = (_parts(node) or (node,))[0]
    return tuple(text_of(one) for one in every(asks) if one.type.endswith("identifier")) or (
        text_of(field(node.parent or node, "value", "subject")),
    )


def _is_literal(node: Node) -> bool:
    return node.is_named and bool(_LITERAL.fullmatch(node.type))


def _value(node: Node) -> str:
    text = os.fsdecode(text_of(node))
    if quoted := re.fullmatch(r"""(?s)\w*#*(["'`]+)(.*?)\1#*""", text):
        return quoted[2]
    return re.sub(r"\.0+$|(?<=\d)([iuf]\d+|[LlFfn])$", "", text.replace("_", ""))
