"""Know a test again in another run, though it has moved, or its id is made anew each time."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping

from guidance_core.verify.results import Result, Test

# pytest's, or a subtest of Go's.
_PARAMETERS = re.compile(r"(?s)\[.*\]$|^(Test\w*)/.*$")
# Such as a UUID, a time or an address.
GENERATED = re.compile(r"\b(0x)?[0-9a-f][0-9a-f-]{7,}\b|\b\d[\d.:T-]{3,}")


def match(
    found: Mapping[Test, Result], known: Mapping[Test, Result], is_unedited: Callable[[str], bool]
) -> dict[Test, Test]:
    """For each found test that is a known one, which. The surest signs go first."""
    signs: tuple[Callable[[Test], Hashable], ...] = (
        lambda test: (test.unit, test.name),
        lambda test: (test.unit, _family(test)),
        lambda test: test.name,
        lambda test: re.split(r"::| > ", _family(test))[-1],
        # The same text can only have named the same test in another way.
        lambda test: test.unit if is_unedited(test.unit) else test,
    )
    pairs: dict[Test, Test] = {}
    for sign in signs:
        taken = set(pairs.values())
        theirs = _grouped((test for test in known if test.name and test not in taken), sign)
        ours = _grouped((test for test in found if test.name and test not in pairs), sign)
        for key in ours.keys() & theirs.keys():
            pairs |= _paired(ours[key], theirs[key], found, known)
    return pairs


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
) -> dict[Test, Test]:
    """In order. If one was added or taken out, those that ended alike go together first."""
    pairs: dict[Test, Test] = {}
    if len(ours) != len(theirs):
        alike = _grouped(theirs, lambda test: (known[test].outcome, known[test].way))
        for key, tests in _grouped(ours, lambda t: (found[t].outcome, found[t].way)).items():
            pairs |= zip(tests, alike.get(key, ()), strict=False)
    taken = set(pairs.values())
    left = [test for test in ours if test not in pairs]
    return pairs | dict(zip(left, (test for test in theirs if test not in taken), strict=False))
