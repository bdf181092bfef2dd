"""Set two versions of a file side by side, statement by statement."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from guidance_core.verify.languages import Language
from guidance_core.verify.places import matching
from guidance_core.verify.places.statements import Statement, statements_in, text_of
from guidance_core.verify.syntax import Node

_ALIKE = 0.5
_MOST_COMPARED = 20


@dataclass(frozen=True)
class Stretch:
    """Statements of one block that were changed, added or deleted."""

    old: list[Statement]
    new: list[Statement]
    old_block: Node
    new_block: Node
    # The statement that comes after it now.
    following: Statement | None


@dataclass(frozen=True)
class Heading:
    """A statement that has changed outside its blocks, as in an `if`'s condition."""

    old: Statement
    new: Statement


@dataclass(frozen=True)
class Definition:
    """A function, a class or the like, under a name that its block did not have."""

    new: Statement


Difference = Stretch | Heading | Definition


def differences(old_block: Node, new_block: Node, language: Language) -> Iterator[Difference]:
    old, new = (statements_in(block, language) for block in (old_block, new_block))
    # The order of definitions does not matter, and one that is gone leaves nothing to hold.
    defined: dict[bytes, list[Statement]] = {}
    for statement in old:
        defined.setdefault(statement.name, []).append(statement)
    named = [statement for statement in new if statement.name]
    for sign in (_text, _skeleton, lambda statement: len(statement.blocks)):
        left = []
        for statement in named:
            namesakes = defined.get(statement.name, [])
            if twin := next((one for one in namesakes if sign(one) == sign(statement)), None):
                namesakes.remove(twin)
                yield from _within(twin, statement)
            else:
                left.append(statement)
        named = left
    yield from map(Definition, named)
    old, new = ([one for one in statements if not one.name] for statements in (old, new))
    before_old = before_new = 0
    for at_old, at_new in [*_paired(old, new, 0, 0, (_text, _skeleton)), (len(old), len(new))]:
        following = new[at_new] if at_new < len(new) else None
        if (at_old, at_new) != (before_old, before_new):
            changed = (old[before_old:at_old], new[before_new:at_new])
            yield Stretch(*changed, old_block, new_block, following)
        if following:
            yield from _within(old[at_old], following)
        before_old, before_new = at_old + 1, at_new + 1


def _within(old: Statement, new: Statement) -> Iterator[Difference]:
    if old.text == new.text:
        return
    if old.skeleton != new.skeleton:
        yield Heading(old, new)
    for blocks in zip(old.blocks, new.blocks, strict=False):
        yield from differences(*blocks, new.language)


def _paired(
    old: list[Statement],
    new: list[Statement],
    old_start: int,
    new_start: int,
    signs: tuple[Callable[[Statement], Hashable], ...],
) -> Iterator[tuple[int, int]]:
    """The positions of the statements that are one, by the first sign and between by the next."""
    if not (old and new):
        return
    if not signs:
        yield from ((old_start + one, new_start + other) for one, other in _alike(old, new))
        return
    signed_old, signed_new = list(map(signs[0], old)), list(map(signs[0], new))
    a = b = 0
    for a_end, b_end in (*matching.equal(signed_old, signed_new), (len(old), len(new))):
        yield from _paired(old[a:a_end], new[b:b_end], old_start + a, new_start + b, signs[1:])
        if a_end < len(old):
            yield old_start + a_end, new_start + b_end
        a, b = a_end + 1, b_end + 1


def _alike(old: list[Statement], new: list[Statement]) -> Iterator[tuple[int, int]]:
    start = 0
    for at_new, one in enumerate(new):
        for at_old, other in enumerate(old[start : start + _MOST_COMPARED], start):
            if _is_edited_form(one, other):
                yield at_old, at_new
                start = at_old + 1
                break


def _is_edited_form(one: Statement, other: Statement) -> bool:
    if not one.blocks or (one.node.type, len(one.blocks)) != (other.node.type, len(other.blocks)):
        return False
    if [text_of(block) for block in one.blocks] == [text_of(block) for block in other.blocks]:
        return True
    ours, theirs = (statement.text.split()[:200] for statement in (one, other))
    return SequenceMatcher(None, ours, theirs).ratio() >= _ALIKE


def _text(statement: Statement) -> Hashable:
    return statement.text


def _skeleton(statement: Statement) -> Hashable:
    return statement.skeleton
