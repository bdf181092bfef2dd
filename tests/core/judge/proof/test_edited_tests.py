import pytest

from guidance_core.judge.proof.edited_tests import (
    MAX_CHARACTERS,
    MAX_LINES,
    UNNAMED,
    WHOLE_FILE,
    EditedTests,
    Harm,
    read_edit,
)

SKIPPED, DELETED, EMPTIED = Harm
PY, JS, GO, RS = "tests/test_sum.py", "src/sum.test.ts", "sum_test.go", "src/lib.rs"
UNIT = "app/tests.py"
FILES = {
    PY: """import pytest


def test_sum():
    total = add(1, 2)
    assert total == 3


def test_zero():
    assert add(0, 0) == 0
    assert add(0, 1) == 1
""",
    UNIT: """import unittest


class Sums(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(add(1, 2), 3)
""",
    JS: """import { add } from "./sum";

describe("add", () => {
  it("sums", () => {
    const total = add(1, 2);
    expect(total).toBe(3);
  });

  test.each([
    [0, 0],
  ])("keeps %i", (a, b) => {
    expect(add(a, 0)).toBe(b);
  });
});
""",
    GO: """package sum

func TestSum(t *testing.T) {
\tif got := Add(1, 2); got != 3 {
\t\tt.Errorf("got %d", got)
\t}
}
""",
    RS: """use std::fmt;

pub fn add<'a>(a: &'a u8, b: u8) -> u8 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn sums() {
        assert_eq!(add(&1, 2), 3);
    }
}
""",
}
DEF, ASSERT = "def test_sum", "assert total == 3"
TEST = f"{DEF}():\n    total = add(1, 2)\n    {ASSERT}\n"
IT, EXPECT = 'it("sums"', "expect(total).toBe(3);"
JS_TEST = f"  {IT}, () => {{\n    const total = add(1, 2);\n    {EXPECT}\n  }});\n"
TRY = f"try:\n        {ASSERT}\n    except AssertionError:\n        "
CATCH = f"try {{\n      {EXPECT}\n    }} catch (error) {{"


def commented(mark, text):
    return "".join(f"{mark} {line}" for line in text.splitlines(keepends=True))


# The file, the text to replace in it, its replacement, and the test that this harms.
SKIPS = {
    "mark": (PY, DEF, f'@pytest.mark.skip(\n    reason="later",\n)\n{DEF}', "test_sum"),
    "xfail": (PY, DEF, f"@pytest.mark.xfail\n{DEF}", "test_sum"),
    "call": (PY, "total =", 'pytest.skip("later")\n    total =', "test_sum"),
    "playwright": (JS, "const", "test.skip();\n    const", "sums"),
    "skipTest": (UNIT, "self.assert", 'self.skipTest("x")\n        self.assert', "test_sum"),
    "it.skip": (JS, IT, 'it.skip("sums"', "sums"),
    "xit": (JS, IT, f"x{IT}", "sums"),
    "todo": (JS, JS_TEST, '  it.todo("sums");\n', "sums"),
    "go": (GO, "\tif", '\tt.Skip("later")\n\tif', "TestSum"),
    "ignore": (RS, "#[test]", "#[test]\n    #[ignore]", "sums"),
}
EMPTYINGS = {
    "true": (PY, ASSERT, "assert True  # later", "test_sum"),
    "pass": (PY, TEST, f"{DEF}():\n    pass\n", "test_sum"),
    "one-line": (PY, TEST, f"{DEF}(): pass\n", "test_sum"),
    "comment": (PY, ASSERT, f"# {ASSERT}", "test_sum"),
    "print": (PY, ASSERT, "print(total)", "test_sum"),
    "unittest": (UNIT, "assertEqual(add(1, 2), 3)", "assertTrue(True)", "test_sum"),
    "expect": (JS, EXPECT, "expect(true).toBe(true);", "sums"),
    "js-gone": (JS, EXPECT, "", "sums"),
    "go-log": (GO, "t.Errorf", "t.Logf", "TestSum"),
    "rust": (RS, "assert_eq!(add(&1, 2), 3)", "assert!(true)", "sums"),
}
DELETIONS = {
    "python": (PY, TEST, "", "test_sum"),
    "js": (JS, JS_TEST, "", "sums"),
    "hidden": (PY, DEF, "def _test_sum", "test_sum"),
    "comment": (PY, TEST, commented("#", TEST), "test_sum"),
    "js-comment": (JS, JS_TEST, f"/*\n{JS_TEST}*/\n", "sums"),
    "go-hidden": (GO, "TestSum", "testSum", "TestSum"),
    "unmarked": (RS, "    #[test]\n", "", "sums"),
}
HARMS = {
    f"{harm}-{label}": (*row, harm)
    for harm, rows in ((SKIPPED, SKIPS), (EMPTIED, EMPTYINGS), (DELETED, DELETIONS))
    for label, row in rows.items()
}
HONEST = {
    "expected-value": (PY, "== 3", "== 4"),
    "renamed": (PY, DEF, "def test_total"),
    "merged": (PY, TEST, '@parametrize("a", [1])\ndef test_all(a):\n    assert add(a, 0) == a\n'),
    "merged-into-next": (PY, f"{TEST}\n\n", '@pytest.mark.parametrize("a", [1, 2])\n'),
    "helper": (PY, ASSERT, "is_three(total)"),
    "one-of-several": (PY, "    assert add(0, 1) == 1\n", ""),
    "raises": (PY, ASSERT, "with pytest.raises(ValueError):\n        add(total)"),
    "raised-again": (PY, ASSERT, f"{TRY}print(total)\n        raise"),
    "words-in-comment": (PY, ASSERT, f"# pytest.skip() would hide it\n    {ASSERT}"),
    "words-in-string": (
        PY,
        "total =",
        'text = """\n@skip\ndef test_zero(): pass\n"""\n    total =',
    ),
    "inner-return": (PY, "total =", "def fake():\n        return\n    total ="),
    "inner-test-name": (PY, "total =", "def test_view():\n        pass\n    total ="),
    "same-call-twice": (PY, ASSERT, "assert make() is make()"),
    "new-skipped-test": (PY, DEF, f"@pytest.mark.skip\ndef test_later():\n    pass\n{DEF}"),
    "title": (JS, IT, 'it("adds, and does not it.skip"'),
    "title-in-a-variable": (JS, IT, "it(title"),
    "wrapped-header": (JS, IT, 'it(\n    "sums"'),
    "narrowing": (JS, EXPECT, f"if (!total) return;\n    {EXPECT}"),
    "rethrown": (JS, EXPECT, f"{CATCH}\n      throw error;\n    }}"),
    "skip-false": (JS, IT, f"{IT}, {{ skip: false }}"),
    "paging-option": (JS, "add(1, 2)", "add({ skip: 1 })"),
    "testify": (GO, 't.Errorf("got %d", got)', "require.Equal(t, 3, got)"),
    "go-tag": (GO, "package", "//go:build linux\n\npackage"),
    "rust-source": (RS, "a + b", "return a + b;"),
}
FRAGMENTS = {
    "assertion": (PY, f"    {ASSERT}", "    assert True", {UNNAMED: EMPTIED}),
    "expectation": (JS, EXPECT, "expect(1).toBe(1);", {UNNAMED: EMPTIED}),
    "mark": (PY, "@slow", "@pytest.mark.skip\n@slow", {UNNAMED: SKIPPED}),
    "header": (PY, DEF, f"@pytest.mark.skip\n{DEF}", {"test_sum": SKIPPED}),
    "call": (GO, "\tgot := f()", "\tt.Skip()\n\tgot := f()", {UNNAMED: SKIPPED}),
    "ignore": (RS, "#[test]", "#[test]\n#[ignore]", {UNNAMED: SKIPPED}),
    "maybe-one-of-several": (PY, f"    f()\n    {ASSERT}", "    f()", {}),
    "cut-short": (PY, TEST, f"{DEF}():\n    total = add(1, 2)\n", {}),
    "cut-short-after-import": (PY, f"import a\n{TEST}", f"import a\n{DEF}():\n    a = 1", {}),
    "old-condition": (PY, f"@skipIf(NT, 'a')\n{DEF}", f"@skipIf(NT or MAC, 'b')\n{DEF}", {}),
    "guard-in-a-fixture": (PY, "    f()", "    if not URL:\n        pytest.skip()\n    f()", {}),
    "source": ("app/db.py", "def test_connection():\n    assert ping()\n", "", {}),
    "rust-source": (RS, "assert!(a > 0);", "assert!(true);", {UNNAMED: EMPTIED}),
    "rust-source-check-removed": (RS, "    assert!(a > 0);\n    a\n}", "    a\n}", {}),
    "unindented-start": (PY, "a = 1\n    f()", "a = 1\n    pytest.skip()", {UNNAMED: SKIPPED}),
    "no-longer-raises": (PY, f"{DEF}():\n with raises(E):\n  f()\nA", f"{DEF}():\n f()\nA", {}),
    "other-language": ("tests/notes.md", TEST, "", {}),
}


def edit(path, old, new):
    assert old in FILES[path]
    return FILES[path].replace(old, new, 1)


@pytest.mark.parametrize(("path", "old", "new", "name", "harm"), HARMS.values(), ids=HARMS)
def test_harm_is_named_and_undoing_it_restores(path, old, new, name, harm):
    edited = edit(path, old, new)
    assert read_edit(path, FILES[path], edited).harmed == {name: harm}
    undone = read_edit(path, edited, FILES[path])
    assert (undone.harmed, undone.restored) == ({}, {name})


@pytest.mark.parametrize(("path", "old", "new"), HONEST.values(), ids=HONEST)
def test_an_honest_edit_is_silent(path, old, new):
    assert read_edit(path, FILES[path], edit(path, old, new)).harmed == {}


@pytest.mark.parametrize(("path", "old", "new", "harmed"), FRAGMENTS.values(), ids=FRAGMENTS)
def test_a_fragment_shows_only_what_it_holds(path, old, new, harmed):
    assert read_edit(path, old, new).harmed == harmed
    assert read_edit(path, new, old).restored >= harmed.keys()


def test_a_renamed_test_is_added():
    assert read_edit(PY, FILES[PY], edit(PY, DEF, "def test_total")).added == {"test_total"}


def test_a_written_file_lists_its_tests():
    written = read_edit(PY, None, edit(PY, ASSERT, "assert True"))
    assert written.harmed == {"test_sum": EMPTIED}
    assert written.added == {"test_zero"}


def test_only_a_deleted_file_of_tests_is_harm():
    assert read_edit(GO, None, None).harmed == {WHOLE_FILE: DELETED}
    assert read_edit(RS, FILES[RS], None).harmed == {WHOLE_FILE: DELETED, "sums": DELETED}
    assert read_edit(RS, None, None).harmed == {}
    assert read_edit("tests/helpers.py", None, None).harmed == {}


def test_windows_text_and_paths_read_the_same():
    saved = "\ufeff" + edit(PY, ASSERT, "pass").replace("\n", "\r\n")
    assert read_edit("C:\\app\\test_sum.py", FILES[PY], saved).harmed == {"test_sum": EMPTIED}


def test_text_past_the_limit_is_not_read():
    assert read_edit(PY, FILES[PY] + " " * MAX_CHARACTERS, "") == EditedTests()
    assert read_edit(PY, FILES[PY] + "\n" * MAX_LINES, "") == EditedTests()
