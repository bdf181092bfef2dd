"""Which tests a change can reach.

This decides only how many tests run, and never a finding.
"""

import re
from collections.abc import Callable, Collection
from pathlib import PurePosixPath

from guidance_core.lib import path_kinds
from guidance_core.verify.change import Change, ChangedFile
from guidance_core.verify.git import GitFailed
from guidance_core.verify.kinds import Kind
from guidance_core.verify.languages import language_of
from guidance_core.verify.projects import is_inside
from guidance_core.verify.results import Test
from guidance_core.verify.suites import Suite

# pytest runs all files in one process, so what one of them patches stays patched.
_PATCHES = re.compile(
    r"^\s*(?!self\.|cls\.)\w+(\.\w+)+(\[.*\])?\s*=[^=]"
    r"|(?<!monkeypatch\.)\bsetattr\(|\.start\(\)|exit\(|sys\.modules|pytest_plugins"
)
_TEST_WORD = re.compile(r"^test[_-]|[_.-](test|spec)s?$|Tests?$")
_MOST_NEAR = 20
_MAY_NAME_A_HELPER = ("*test*", "*spec*", "*config*", "*package.json", "*.toml")


def may_affect_any_test(
    change: Change, tests: list[ChangedFile], unit_of: Callable[[str], str], units: Collection[str]
) -> bool:
    """`units` are those in which the runner has found tests."""
    if not all(path_kinds.is_test_module(file.path) or file.path in units for file in tests):
        return True
    # Where a package is the unit, it runs whole, and no other can import its tests.
    files = [file for file in tests if unit_of(file.path) == file.path]
    return any(patches(change, file) for file in files) or _is_any_a_helper(change, files)


def nearest_tests(change: Change, suite: Suite) -> frozenset[Test]:
    """The changed tests, and those that are named for a changed file or else mention one."""
    runner, sources = suite.runner, [file.path for file in change.of_kind(Kind.SOURCE)]
    if not runner.narrows:
        return frozenset()
    listed = change.copy.git("ls-tree", "-r", "-z", "--name-only", change.snapshot).split("\0")
    modules = [
        path
        for path in listed
        if path_kinds.is_test_module(path) and is_inside(path, suite.folder)
        if (language := language_of(path)) and language.family == runner.family
    ]
    stems, units = {PurePosixPath(path).stem for path in sources}, set(map(runner.unit_of, sources))
    near = [
        path
        for path in modules
        if runner.unit_of(path) in units or _TEST_WORD.sub("", PurePosixPath(path).stem) in stems
    ]
    naming = set() if near else _naming(change, stems)
    near += [path for path in modules if path in naming]
    changed = [file.path for file in change.tests if path_kinds.is_test_module(file.path)]
    own = [path for path in changed if path in modules or path not in listed]
    return frozenset(Test(runner.unit_of(path)) for path in [*own, *near][:_MOST_NEAR])


def patches(change: Change, file: ChangedFile) -> bool:
    if not (file.new and file.path.endswith(".py")):
        return False
    old, new = (set(change.text(entry).splitlines()) for entry in (file.old, file.new))
    return any(map(_PATCHES.search, new - old))


def _is_any_a_helper(change: Change, files: list[ChangedFile]) -> bool:
    """Such as `test_utils.py`, which only looks like a file of tests: another file names it."""
    stems = {PurePosixPath(file.path).stem for file in files if file.old}
    return bool(_naming(change, stems) - {file.path for file in files})


def _naming(change: Change, stems: Collection[str]) -> set[str]:
    """The tests and settings in which one of these words stands."""
    fed = "".join(f"{stem}\n" for stem in stems)
    try:
        found = fed and change.copy.git("grep", "-lzwIF", "-f-", "--", *_MAY_NAME_A_HELPER, fed=fed)
    except GitFailed:
        return set()
    return set(found.split("\0")[:-1])
