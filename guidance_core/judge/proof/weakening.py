"""Keep account of what edits do to the tests that are failing."""

import posixpath

from guidance_core.judge.events import EditText
from guidance_core.judge.proof import marks
from guidance_core.judge.proof.edited_tests import UNNAMED, WHOLE_FILE, Harm, read_edit
from guidance_core.judge.proof.records import Evidence, SeenTest


def record_text(known: Evidence, mark: marks.Marks, edit: EditText) -> bool:
    """Take in one file's edit, and say whether it weakened a failing test."""
    edited = read_edit(edit.path, edit.old, edit.new)
    file = mark.file(edit.path)
    restored = set(map(mark.one, edited.restored))
    for key, (harm, place) in list(known.weakened.items()):
        is_replaced = harm == Harm.DELETED and edited.added
        is_undone = is_replaced or not edited.restored.isdisjoint((UNNAMED, WHOLE_FILE))
        is_back = key in known.tests and known.tests[key]["name"] in restored
        if is_back or (place == file and is_undone):
            del known.weakened[key]
    harmed = {mark.one(name): harm for name, harm in edited.harmed.items()}
    added = set(map(mark.one, edited.added))
    if added and edit.old and known.tests:
        # A test that went as another came was renamed, and any later pass may be its own.
        gone = set(map(mark.one, read_edit(edit.path, edit.new, edit.old).added)) - harmed.keys()
        known.tests = {key: test for key, test in known.tests.items() if test["name"] not in gone}
    was_weakened = False
    for key, test in known.tests.items():
        is_here = _is_in(test, mark, edit.path)
        if test["now"] != "failing":
            continue
        if test["name"] in added and test["exact"] and not is_here:
            # It is being moved, so its old copy may go.
            test["now"] = "mended"
            continue
        found = harmed.get(test["name"]) if is_here or not test["exact"] else None
        if is_here and not found:
            is_whole = test["exact"] or edit.new is not None
            found = (is_whole and edited.harmed.get(WHOLE_FILE)) or edited.harmed.get(UNNAMED)
        if found is Harm.DELETED and {test["name"], file} & set(known.written.split()):
            test["now"] = "withdrawn"
        elif found:
            known.weakened[key], was_weakened = (found, file), True
    if edited.harmed and known.tests and not was_weakened:
        # Other tests have gone, so a lower count says nothing of those that failed.
        for failure in known.failures.values():
            failure.pop("counts", None)
    if edit.old is not None:
        known.tests_edited |= bool(added)
        made = [file] if edit.old == "" and added else []
        known.written = marks.add(known.written, " ".join([*sorted(added), *made]))
    return was_weakened


def record_unread_write(known: Evidence, mark: marks.Marks, path: str) -> None:
    """A write whose text the judge does not see may have made the file, or mended it."""
    file = mark.file(path)
    known.weakened = {key: harm for key, harm in known.weakened.items() if harm[1] != file}
    if not any(test["file"] == file for test in known.tests.values()):
        known.written = marks.add(known.written, file)


def _is_in(test: SeenTest, mark: marks.Marks, path: str) -> bool:
    # Go names a test's package, which is its folder.
    package = path.endswith("_test.go") and mark.file(posixpath.dirname(path))
    return test["file"] in (mark.file(path), package)
