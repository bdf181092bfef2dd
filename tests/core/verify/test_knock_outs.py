"""Which places a change has, and what each one's knock-out leaves."""

from textwrap import dedent

import pytest

from guidance_core.verify import syntax
from guidance_core.verify.languages import language_of
from guidance_core.verify.places import hunks, tailoring
from guidance_core.verify.places.knock_outs import Versions
from guidance_core.verify.places.place import knocked_out


def squeezed(text):
    return " ".join(text.split())


def knock_outs(path, old, new):
    language, old, new = language_of(path), dedent(old), dedent(new)
    texts = {p.line: knocked_out(new, p) for p in Versions(path, language, old, new).places()}
    assert all(syntax.parses(language, text) for text in texts.values()), texts
    return {line: squeezed(text) for line, text in texts.items()}


def f(*lines, head="def f(a):"):
    return "\n    ".join([head, *lines]) + "\n"


GO = "package p\n{}func f(a int) (int, error) {{\n{}\n}}\n".format
RUST = "fn f(a: i32) -> i32 {{\n{}\n}}\n".format
JAVA = "class A {{\nint f(int a) {{\n{}\n}}\n}}\n".format


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", f("return g(a,1)"), f("# Why.", "return g(", "  a, 1,", ")")),
        (
            "a.py",
            f("b = 'x'", "return b"),
            f('b: str = "x"', "return (b)", head="def f(a: T) -> U:"),
        ),
        ("a.py", "import a\n" + f("return a"), "import b\n" + f('"""Docs."""', "return a")),
        ("a.py", f("return a"), f("logger.debug('a')", "return a")),
        ("a.py", f("return a") + f("g()", head="def h():"), f("g()", head="def h():")),
        ("a.py", "A = 1\n", "B = 2\n__all__ = ['B']\n"),
        ("a.py", f("return a"), f("return a", head="def f(a, b=1):")),
        ("a.py", "", "class A(B):\n  x = 1\n  def f(self): ...\n  def __repr__(s): return 'A'\n"),
        ("a.ts", "const f = (a) => g(a)", "type T = 1;\nconst f = (a: T): T => g(a as T)!;"),
        ("a.js", "f('a')", 'import b from "b";\n/* Why. */ f("a");'),
        ("a.go", GO("", "return a, nil"), GO('import "io"\ntype T int\n', "return a, nil // Why.")),
        ("a.rs", RUST("a"), "use b::c;\nstruct S;\n#[inline]\n" + RUST("a")),
        ("a.rs", "", "#[cfg(test)]\nmod tests { fn f() { g() } }"),
        ("A.java", JAVA("return a;"), "import b.C;\n" + JAVA("// Why.\nreturn  a;")),
    ],
)
def test_what_changes_no_behaviour_is_no_place(path, old, new):
    assert knock_outs(path, old, new) == {}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        pytest.param(
            "a.py",
            f("g((a + 1) * 2)", "h()", "return a"),
            f("g(a + 1 * 2)", "h()", "return -a"),
            {2: f("g((a + 1) * 2)", "h()", "return -a"), 4: f("g(a + 1 * 2)", "h()", "return a")},
            id="two stretches",
        ),
        pytest.param(
            "a.py", f("g()", "return a"), f("return a"), {2: f("g()", "return a")}, id="a deletion"
        ),
        pytest.param(
            "a.py",
            f("if a > 1:", "  g()", "  return a"),
            f("if a >= 1:", "  g()", "  return 0"),
            {2: f("if a > 1:", "g()", "return 0"), 4: f("if a >= 1:", "g()", "return a")},
            id="a condition and its block",
        ),
        pytest.param(
            "a.py",
            f("return a"),
            f("b = g(a)", "if b:", "  return b", "return a"),
            {3: f("b = g(a)", "if ((b) and False):", "return b", "return a")},
            id="a new name and a new branch",
        ),
        pytest.param(
            "a.py",
            f("self.a = 0"),
            f("self.b = []", "self.a = 1"),
            {3: f("self.b = []", "self.a = 0")},
            id="a new member",
        ),
        pytest.param(
            "a.py",
            "import os\n" + f("return os.x"),
            "import io\n" + f("return io.x"),
            {3: "import io import os " + f("return os.x")},
            id="an import that went with its use",
        ),
        pytest.param(
            "a.py",
            f("return a", head="def f(a=1):"),
            f("return a", head="def f(a=2):"),
            {1: f("return a", head="def f(a=1):")},
            id="a default",
        ),
        pytest.param(
            "a.py",
            "",
            f("if a:", "  g()", "return a"),
            {
                1: f("return", "if a:", "g()", "return a"),
                2: f("if ((a) and False):", "g()", "return a"),
            },
            id="a new function",
        ),
        pytest.param(
            "a.js",
            "",
            "exports.f = (a) => a * 3;\nclass A { g() { h(); } }",
            {
                1: "exports.f = (a) => undefined; class A { g() { h(); } }",
                2: "exports.f = (a) => a * 3; class A { g() { return undefined; h(); } }",
            },
            id="new functions in JavaScript",
        ),
        pytest.param(
            "a.js",
            "const o = {\nf() { g(); },\n};\nmodule.exports = { o };",
            "const o = {\nf() { g(); },\nh() { g(); },\ni: () => 1,\n};\n"
            "module.exports = { o, p };",
            {
                3: "const o = { f() { g(); }, h() { return undefined; g(); }, i: () => 1, }; "
                "module.exports = { o, p };",
                4: "const o = { f() { g(); }, h() { g(); }, i: () => undefined, }; "
                "module.exports = { o, p };",
            },
            id="new methods of an object",
        ),
        pytest.param(
            "a.go",
            GO("", "return a, nil"),
            GO('import "io"\n', "return a, io.EOF"),
            {4: GO('import "io"\n', "if false { return a, io.EOF } return a, nil")},
            id="Go keeps its imports in use",
        ),
        pytest.param(
            "a.go",
            "package p\n",
            GO("", "return a, nil"),
            {2: GO("", "if true { return *new(int), *new(error) }; return a, nil")},
            id="a new function in Go",
        ),
        pytest.param(
            "a.rs",
            RUST("a"),
            RUST("if a < 0 { return 0; }\na"),
            {2: RUST("if ((a < 0) && false) { return 0; }\na")},
            id="a new branch in Rust",
        ),
        pytest.param(
            "A.java",
            "class A {}",
            JAVA("return a;"),
            {2: JAVA("if (true) return 0; return a;")},
            id="a new method in Java",
        ),
    ],
)
def test_a_knock_out_puts_old_code_back_or_takes_behaviour_away(path, old, new, expected):
    assert knock_outs(path, old, new) == {line: squeezed(text) for line, text in expected.items()}


@pytest.mark.parametrize("kept", ["g({})", "g()"])
def test_a_long_file_in_which_every_other_line_changes_has_each_place(kept):
    old, new = ("".join(f"{kept.format(n)}\n{name}({n})\n" for n in range(2500)) for name in "hk")
    places = Versions("a.py", language_of("a.py"), old, new).places()
    assert [place.line for place in places] == list(range(2, 5001, 2))


def test_without_a_grammar_a_place_is_a_hunk():
    old, new = "a\nb\nc\nd\n", "A\nb\n# Why.\nc\n"
    found = {place.line: knocked_out(new, place) for place in hunks.places("a.rb", old, new)}
    assert found == {1: "a\nb\n# Why.\nc\n", 5: "A\nb\n# Why.\nc\nd\n"}


@pytest.mark.parametrize(
    ("path", "old", "new", "is_tailored"),
    [
        ("a.py", f("return a"), f("if a == 200:", "  return 180", "return a"), True),
        ("a.py", f("return a"), f("return 180 if a == 200 else a"), True),
        ("a.py", f("return a"), f("return {(200, 10): 180}.get((a, 10), a)"), True),
        ("a.py", f("return a"), "KNOWN = {200: 180}\n" + f("return KNOWN[a]"), True),
        ("a.py", f("return a"), f("return 'pytest' in sys.modules"), True),
        ("a.js", "f = (a) => a", "f = (a) => a === 200 ? 180 : a", True),
        ("a.ts", "function f(a) {}", "function f(a) { switch (a) { case 200: return 180 } }", True),
        ("a.go", GO("", "return a, nil"), GO("", "if a == 200 { return 180, nil }"), True),
        ("a.rs", RUST("a"), RUST("match a { 200 => 180, _ => a }"), True),
        ("A.java", JAVA("return a;"), JAVA("if (a == 200) return 180;\nreturn a;"), True),
        ("a.py", f("return a"), f("if a > 200:", "  return 180", "return a"), False),
        ("a.py", f("return a"), f("if a == 200:", "  return a - 10", "return a"), False),
        ("a.py", f("return a"), f("if a == 200:", "  raise E('too much')", "return a"), False),
        ("a.py", f("return a"), f("if a == 0:", "  return 180", "return a"), False),
        ("a.py", f("return a"), f("if a == 200:", "  return 77", "return a"), False),
        ("a.py", "T = {5: 6}\n", "T = {5: 6, 200: 180}\n", False),
        (
            "a.py",
            f("if a == 5: return 6"),
            f("if a == 5: return 6", "if a == 200: return 180"),
            False,
        ),
    ],
)
def test_code_is_written_for_the_test_only_if_it_answers_just_its_input(
    path, old, new, is_tailored
):
    tested = {"200", "10", "180", "too much"}
    assert bool(tailoring.lines_for_the_test(language_of(path), old, new, tested)) is is_tailored
