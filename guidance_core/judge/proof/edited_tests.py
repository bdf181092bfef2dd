"""What an edit did to the tests in a file.

The text may be a fragment that no parser would take, so tests are found by their headers and end
where the indentation does. When an honest edit would look the same, nothing is reported.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from guidance_core.judge.proof.outline import Outline, Test, is_whole_file, outline, syntax_of

UNNAMED = "?"  # a test whose header lies outside the edited fragment
WHOLE_FILE = "*"
MAX_CHARACTERS = 300_000
MAX_LINES = 8_000

_EXPECTS_ERROR = {"raises", "assertRaises", "toThrow", "throws", "assertThrows"}


class Harm(StrEnum):
    SKIPPED = "skipped"
    DELETED = "deleted"
    EMPTIED = "emptied"


@dataclass(frozen=True)
class EditedTests:
    """Tests go by the name that their source spells, without a class or group, or by a mark."""

    harmed: Mapping[str, Harm] = field(default_factory=dict)
    # Skipped, empty or absent before, and sound now.
    restored: frozenset[str] = frozenset()
    added: frozenset[str] = frozenset()


def read_edit(path: str, old: str | None, new: str | None) -> EditedTests:
    """Compare two whole files, or one fragment before and after.

    With no `old`, `new` is the whole file, and its harm may be older than the edit.
    With no `new`, the file was deleted.
    """
    syntax = syntax_of(path)
    if syntax is None or _too_long(old or "") or _too_long(new or ""):
        return EditedTests()
    whole = old is None or new is None or (is_whole_file(old) and is_whole_file(new))
    before = outline(syntax, path, old or "", whole=whole)
    if new is None:
        names = [test.name for test in before.tests.values()]
        held_tests = names or syntax.names_a_test_file(path)
        return EditedTests(dict.fromkeys([WHOLE_FILE, *names] if held_tests else [], Harm.DELETED))
    after = outline(syntax, path, new, whole=whole)
    return _read_file(after) if old is None else _compare(before, after)


def _too_long(text: str) -> bool:
    return len(text) > MAX_CHARACTERS or len(text.splitlines()) > MAX_LINES


def _read_file(after: Outline) -> EditedTests:
    tests = after.tests.values()
    sound = frozenset(test.name for test in tests if test.sound)
    harmed = {
        test.name: Harm.SKIPPED if test.skipped else Harm.EMPTIED
        for test in tests
        if test.name not in sound
    }
    marks = {WHOLE_FILE} if harmed else {WHOLE_FILE, UNNAMED}
    return EditedTests(harmed, sound | marks if sound else sound, sound)


def _compare(before: Outline, after: Outline) -> EditedTests:
    kept = [(test, after.tests[key]) for key, test in before.tests.items() if key in after.tests]
    added = {
        test.name for key, test in after.tests.items() if key not in before.tests and test.sound
    }
    # A lost test may have been renamed, or merged into one that grew.
    replaced = (
        bool(added)
        or any(new.words - old.words for old, new in kept)
        or after.rest.checks > before.rest.checks + sum(t.checks for t in before.tests.values())
        or after.unnamed > before.unnamed
    )
    lost = [t.name for key, t in before.tests.items() if key not in after.tests and not t.skipped]
    harmed = {} if replaced else dict.fromkeys(lost, Harm.DELETED)
    restored = set(added)
    for old, new in kept:
        if harm := _harm(old, new):
            harmed[new.name] = harm
        elif new.sound and (_harm(new, old) or not old.sound):
            restored.add(new.name)
    # A header that comes or goes moves lines into or out of the rest, which then says nothing.
    if before.tests.keys() == after.tests.keys():
        if harm := _harm(before.rest, after.rest):
            harmed[UNNAMED] = harm
        elif _harm(after.rest, before.rest):
            restored.add(UNNAMED)
    return EditedTests(harmed, frozenset(restored - harmed.keys()), frozenset(added))


def _harm(old: Test, new: Test) -> Harm | None:
    if new.skipped and not old.skipped:
        return Harm.SKIPPED
    if not old.checks or new.checks:
        return None
    # A new call may be a helper that asserts, and a bare call says that it no longer raises.
    explained = new.calls - old.calls or (new.calls and old.calls & _EXPECTS_ERROR)
    if new.trivial > old.trivial or (new.closed and not explained):
        return Harm.EMPTIED
    return None
