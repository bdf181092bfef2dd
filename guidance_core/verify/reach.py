"""Whether a change to the tests can alter how the other tests end.

This decides only how many tests run again, and never a finding.
"""

import re
from collections.abc import Callable, Collection
from pathlib import PurePosixPath

from guidance_core.lib import path_kinds
from guidance_core.verify.change import Change, ChangedFile
from guidance_core.verify.git import GitFailed

# pytest runs all files in one process, so what one of them patches stays patched.
_PATCHES = re.compile(
    r"^\s*(?!self\.|cls\.)\w+(\.\w+)+(\[.*\])?\s*=[^=]"
    r"|(?<!monkeypatch\.)\bsetattr\(|\.start\(\)|exit\(|sys\.modules|pytest_plugins"
)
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


def patches(change: Change, file: ChangedFile) -> bool:
    if not (file.new and file.path.endswith(".py")):
        return False
    old, new = (set(change.text(entry).splitlines()) for entry in (file.old, file.new))
    return any(map(_PATCHES.search, new - old))


def _is_any_a_helper(change: Change, files: list[ChangedFile]) -> bool:
    """Such as `test_utils.py`, which only looks like a file of tests: another file names it."""
    stems = "".join(f"{PurePosixPath(file.path).stem}\n" for file in files if file.old)
    if not stems:
        return False
    try:
        naming = change.copy.git("grep", "-lzwIF", "-f-", "--", *_MAY_NAME_A_HELPER, fed=stems)
    except GitFailed:
        return False
    return bool(set(naming.split("\0")[:-1]) - {file.path for file in files})
