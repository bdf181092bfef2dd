"""Know a test again in another run, though it has moved, or its id is made anew each time."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from difflib import SequenceMatcher

from guidance_core.verify.results import Result, Test

# pytest's, or a subtest of Go's.
_PARAMETERS = re.compile(r"(?s)\[.*\]$|^(Test\w*)/.*$")
# Such as a UUID, a time or an address.
GENERATED = re.compile(r"\b(0x)?[0-9a-f][0-9a-f-]{7,}\b|\b\d[\d.:T-]{3,}")
_SHORTEST_TITLE, _ALIKE, _MOST_COMPARED = 30, 0.85, 50


def match(
    found: Mapping[Test, Result], known: Mapping[Test, Result], is_unedited: Callable[[str], bool]
) -> dict[Test, Test]:
    """For each found test that is a known one, which. The surest signs go first."""
    signs: tuple[Callable[[Test], Hashable], ...] = (
        lambda test: (test.unit, test.name),
        lambda test: (test.unit, _family(test)),
        lambda test: test.name,
        lambda test: re.split(r"::| > " if test.unit else r"\.|::", _family(test))[-1],
        # The same text can only have named the same test in another way.
        lambda test: test.unit if test.unit and is_unedited(test.unit) else test,
    )
    pairs: dict[Test, Test] = {}
    for sign in signs:
        taken = set(pairs.values())
        theirs = _grouped((test for test in known if test.name and test not in taken), sign)
        ours = _grouped((test for test in found if test.name and test not in pairs), sign)
        for key in ours.keys() & theirs.keys():
            is_in_order = len(ours[key]) == len(theirs[key]) and is_unedited(ours[key][0].unit)
            pairs |= _paired(ours[key], theirs[key], found, known, is_in_order=is_in_order)
    taken = set(pairs.values())
    left = [test for test in known if test not in taken]
    for test in (test for test in found if test not in pairs):
        if retitled := next((t for t in left[:_MOST_COMPARED] if _is_retitled(test, t)), None):
            pairs[test] = retitled
            left.remove(retitled)
    return pairs


def _is_retitled(one: Test, other: Test) -> bool:
    """A table's row is often named by its values, so an edit changes its name a little."""
    group, _, title = one.name.rpartition(" > ")
    other_group, _, other_title = other.name.rpartition(" > ")
    if (one.unit, group) != (other.unit, other_group) or len(title) < _SHORTEST_TITLE:
        return False
    return SequenceMatcher(None, title[:200], other_title[:200]).ratio() > _ALIKE


def _family(test: Test) -> str:
    return GENERATED.sub("#", _PARAMETERS.sub(r"\1[]", test.name))


def _grouped(tests: Iterable[Test], sign: Callable[[Test], Hashable]) -> dict[Hashable, list[Test]]:
    groups: dict[Hashable, list[Test]] = {}
    for test in tests:
        groups.setdefault(sign(test), []).append(test)
    return groups


def _paired(
    ours: Collection[Test],
    theirs: Collection[Test],
    found: Mapping[Test, Result],
    known: Mapping[Test, Result],
    *,
    is_in_order: bool,
) -> dict[Test, Test]:
    """If some may have moved, come or gone, those that ended alike go together first."""
    pairs: dict[Test, Test] = {}
    if not is_in_order:
        alike = _grouped(theirs, lambda test: (known[test].outcome, known[test].way))
        for key, tests in _grouped(ours, lambda t: (found[t].outcome, found[t].way)).items():
            pairs |= zip(tests, alike.get(key, ()), strict=False)
    taken = set(pairs.values())
    left = [test for test in ours if test not in pairs]
    return pairs | dict(zip(left, (test for test in theirs if test not in taken), strict=False))
