"""Match two sequences in bounded time. difflib alone is cubic when every other line has changed."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

_MOST_PAIRS = 40_000


def equal(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The positions of the items that both have, in order."""
    waiting = [(range(len(old)), range(len(new)))]
    while waiting:
        ours, theirs = waiting.pop()
        a, b = old[ours.start : ours.stop], new[theirs.start : theirs.stop]
        if a == b:
            yield from zip(ours, theirs, strict=True)
        elif len(a) * len(b) <= _MOST_PAIRS:
            for one, other, size in SequenceMatcher(None, a, b, False).get_matching_blocks():
                yield from zip(ours[one : one + size], theirs[other:], strict=False)
        elif not set(a).isdisjoint(b):
            one, other = _anchor(a, b)
            waiting += [(ours[one:], theirs[other:]), (ours[:one], theirs[:other])]


def unequal(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[range, range]]:
    """The stretches between them."""
    before_old = before_new = 0
    for at_old, at_new in (*equal(old, new), (len(old), len(new))):
        if (at_old, at_new) != (before_old, before_new):
            yield range(before_old, at_old), range(before_new, at_new)
        before_old, before_new = at_old + 1, at_new + 1


def _anchor(a: Sequence[Hashable], b: Sequence[Hashable]) -> tuple[int, int]:
    """Where to split: at the middlemost item that each has once, else in the middle."""
    ours, theirs = Counter(a), Counter(b)
    unique = [n for n, item in enumerate(a) if n and ours[item] == theirs[item] == 1]
    if not unique:
        return len(a) // 2, len(b) // 2
    middle = unique[len(unique) // 2]
    return middle, b.index(a[middle])
