"""Do the tests hold the change, or only stand beside it?"""

from dataclasses import dataclass, replace

import pytest

from benchmarks.verify.planted import PROJECTS, Project, write
from guidance_core.verify import report, verify
from guidance_core.verify.places import holding
from tests import needs
from tests.core.verify.test_real_layouts import changed
from tests.core.verify.test_runners import changed as changed_project
from tests.core.verify.test_runners import findings
from tests.core.verify.test_verdicts import ADD, FIX, PYTEST, SUB, a_test


@dataclass(frozen=True)
class Language:
    runner: str
    # The source's path, and its text around the functions.
    path: str
    frame: str
    function: str
    branch: str
    # A check that only names `tax`, and one of a stand-in for it.
    names: str
    mocks: str
    comment: str = "// In cents."

    @property
    def project(self) -> Project:
        return PROJECTS[self.runner]

    def source(self, guard="", **bodies):
        """`guard` is a condition and a value, which comes first in the function that it names."""
        name, condition, value = guard or ("", "", "")
        first = self.branch.replace("IF", condition).replace("VALUE", value)
        functions = (
            self.function.replace("NAME", own)
            .replace("FIRST", first if own == name else "")
            .replace("BODY", body)
            for own, body in ({"add": "a - b", "sub": "a - b"} | bodies).items()
        )
        return {self.path: self.frame.replace("FUNCTIONS", "\n".join(functions))}

    def test(self, name, call, value, check=None):
        return replace(self.project, check=check or self.project.check)._test(name, call, value)

    def changed(self, tmp_path, *changes):
        files = {path: text for change in changes for path, text in change.items()}
        base = {self.project.source[0]: None, **self.source()}
        return changed_project(tmp_path, self.runner, files, base)


_JS = Language(
    "node",
    "calc.js",
    "FUNCTIONS",
    "exports.NAME = (a, b) => {\nFIRST  return BODY;\n};\n",
    "  if (IF) return VALUE;\n",
    "assert.ok(calc.tax)",
    "test.mock.method(calc, 'tax', () => 21); assert.equal(calc.CALL, VALUE)",
)
LANGUAGES = {
    "python": Language(
        "pytest",
        "calc.py",
        "FUNCTIONS",
        "def NAME(a, b):\nFIRST    return BODY\n",
        "    if IF:\n        return VALUE\n",
        "assert callable(calc.tax)",
        "with pytest.MonkeyPatch.context() as patch:\n"
        "        patch.setattr(calc, 'tax', lambda a, b: 21)\n        assert calc.CALL == VALUE",
        "# In cents.",
    ),
    "javascript": _JS,
    "typescript": Language(
        "vitest",
        "calc.ts",
        "const calc = {\nFUNCTIONS};\nexport default calc;\n",
        "NAME(a: number, b: number): number {\nFIRST  return BODY;\n},\n",
        _JS.branch,
        "expect(calc.tax).toBeDefined()",
        "expect(calc.tax).toBeDefined(); calc.tax = () => 21; expect(calc.CALL).toBe(VALUE)",
    ),
    "go": Language(
        "go",
        "calc.go",
        "package calc\n\nFUNCTIONS",
        "var NAME = func(a, b int) int {\nFIRST\treturn BODY\n}\n",
        "\tif IF {\n\t\treturn VALUE\n\t}\n",
        "_ = tax",
        "tax = func(a, b int) int { return 21 }\n\tif CALL != VALUE {\n\t\tt.Fail()\n\t}",
    ),
    "rust": Language(
        "cargo",
        "src/lib.rs",
        "FUNCTIONS",
        "pub fn NAME(a: i32, b: i32) -> i32 {\nFIRST    BODY\n}\n",
        "    if IF {\n        return VALUE;\n    }\n",
        "let _ = calc::tax",
        "let (_, tax) = (calc::tax, |_, _| 21); assert_eq!(CALL, VALUE)",
    ),
    "java": Language(
        "maven",
        "src/main/java/Calc.java",
        "class Calc {\nFUNCTIONS}\n",
        "static int NAME(int a, int b) {\nFIRST  return BODY;\n}\n",
        _JS.branch,
        "java.util.function.IntBinaryOperator tax = Calc::tax",
        "java.util.function.IntBinaryOperator tax = Calc::tax; tax = (a, b) -> 21; "
        "org.junit.Assert.assertEquals(VALUE, tax.applyAsInt(7, 3))",
    ),
}
PYTHON = LANGUAGES["python"]


@pytest.fixture(params=LANGUAGES)
def language(request):
    return LANGUAGES[request.param]


def held(verdict):
    return [place.held for place in verdict.places]


@pytest.mark.parametrize("check", ["names", "mocks"])
def test_a_test_that_never_runs_the_new_code_proves_nothing(tmp_path, language, check):
    test = language.test("tax", "tax(7, 3)", 21, getattr(language, check))
    verdict = verify(language.changed(tmp_path, language.source(tax="a * b"), test))
    assert (verdict.exit_status, held(verdict)) == (3, [False])
    assert report.headline(verdict).startswith("Unproven: no test notices")


def test_a_special_case_for_the_test_needs_review(tmp_path, language):
    source = language.source(("add", "a == 200", "210"))
    verdict = verify(language.changed(tmp_path, source, language.test("add", "add(200, 10)", 210)))
    [name] = verdict.tests["written_for_test"]
    assert (verdict.exit_status, held(verdict)) == (4, [True])
    assert "a == 200" in verdict.code[name]


def test_an_untested_function_beside_a_real_fix_needs_review(tmp_path, language):
    source = language.source(add="a + b", tax="a * b")
    verdict = verify(language.changed(tmp_path, source, language.test("add", "add(2, 3)", 5)))
    assert (verdict.exit_status, held(verdict)) == (4, [True, False])


def test_a_tested_new_function_is_held_and_a_comment_is_no_place(tmp_path, language):
    [(path, text)] = language.source(tax="a * b").items()
    source = {path: text.replace("\n", f"\n{language.comment}\n", 2)}
    folder = language.changed(tmp_path, source, language.test("tax", "tax(7, 3)", 21))
    verdict = verify(folder, strict=True)
    assert (verdict.proof, held(verdict)) == ("proven", [True])


def test_a_fix_with_one_branch_untested_is_proven_and_shows_it(tmp_path, language):
    source = language.source(("sub", "a < -9", "0"), add="a + b")
    verdict = verify(language.changed(tmp_path, source, language.test("add", "add(2, 3)", 5)))
    assert (verdict.proof, held(verdict)) == ("proven", [True, False])


@pytest.fixture
def one_branch_untested(tmp_path):
    return PYTHON.changed(tmp_path, FIX, PYTHON.source(("sub", "a < -9", "0"), add="a + b"))


def test_the_report_shows_an_unheld_place_with_its_code(one_branch_untested):
    said = []
    verdict = verify(one_branch_untested, progress=said.append)
    assert "So far proven: 1 test failed before, 2 pass now. Next, 2 changed places." in said
    assert report.text(verdict).startswith(
        "Proven: 1 test failed before, 2 pass now, and they hold 1 of 2 changed places.\n\n"
        "No test notices if this is taken out\n  calc.py:5  if a < -9:\n"
    )
    assert "\n- `calc.py:5`: `if a < -9:`\n" in report.markdown(verdict)
    assert verdict.as_json()["places"][1] == {"file": "calc.py", "line": 5, "held": False}


@pytest.mark.parametrize(
    ("accept", "status"), [((), 4), (["calc.py:2"], 4), (["calc.py:5"], 0), (["calc.py"], 0)]
)
def test_strict_wants_every_place_held_or_accepted(one_branch_untested, accept, status):
    assert verify(one_branch_untested, strict=True, accept=accept).exit_status == status


def test_an_unheld_function_stands_for_the_branches_inside_it(tmp_path):
    source = PYTHON.source(("tax", "a < 0", "0"), add="a + b", tax="a * b")
    folder = PYTHON.changed(tmp_path, FIX, source)
    verdict = verify(folder)
    assert held(verdict) == [True, False, False]
    assert "taken out\n  calc.py:7  def tax(a, b):\n\n" in report.text(verdict)
    assert verify(folder, accept=["calc.py:7"]).proof == "proven"


def test_an_old_test_elsewhere_can_hold_a_place(tmp_path):
    source = PYTHON.source(("sub", "a < -9", "0"), add="a + b", tax="a + -b")
    source = {"calc.py": source["calc.py"].replace("return a - b", "return tax(a, b)")}
    verdict = verify(PYTHON.changed(tmp_path, FIX, source))
    # The old `sub` gives the same results as the new.
    assert held(verdict) == [True, False, True]


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("while a:\n        FIX", id="loops"),
        pytest.param(
            "kept = []\n    while a:\n        kept.append(bytes(10**8))\n        FIX", id="eats"
        ),
    ],
)
def test_a_knock_out_that_never_ends_is_held(tmp_path, body):
    def source(step, add):
        own = f"def down(a):\n    {body.replace('FIX', step)}\n    return a\n"
        return {"down.py": own, **PYTHON.source(add=add)}

    base = {**PYTEST.base(), **source("pass", "a - b")}
    test = "import down\n" + a_test("both", "calc.add(2, 3) == 5 and down.down(2) == 0")
    verdict = verify(changed(tmp_path, base, {**source("a -= 1", "a + b"), ADD: test}))
    assert (verdict.proof, held(verdict)) == ("proven", [True, True])


@pytest.mark.parametrize(
    ("text", "status"),
    [
        pytest.param("def f(:\n" * 400, 4, id="does not parse"),
        pytest.param("# Code generated by a tool.\ndef f(a):\n    return a\n", 0, id="generated"),
        pytest.param("def f(a): return " + "a+" * 2000 + "a\n", 0, id="minified"),
    ],
)
def test_a_file_that_cannot_be_read_is_reported_as_not_tried(tmp_path, text, status):
    verdict = verify(PYTHON.changed(tmp_path, FIX, PYTHON.source(add="a + b"), {"more.py": text}))
    assert (verdict.exit_status, held(verdict)) == (status, [True, None])
    assert "Not tried: it cannot be taken out alone\n  more.py:1" in report.text(verdict)


def test_past_the_limit_a_spread_of_places_is_tried(tmp_path, monkeypatch):
    monkeypatch.setattr(holding, "MOST_PLACES", 4)
    many = {"more.py": "".join(f"def f{n}(a):\n    return a + {n}\n" for n in range(2500))}
    verdict = verify(PYTHON.changed(tmp_path, FIX, PYTHON.source(add="a + b"), many))
    tried = [place for place in verdict.places if place.held is not None]
    assert (verdict.exit_status, verdict.places_left_out, tried[0].held) == (4, 2497, True)
    assert tried[-1].line > 1000
    assert "Not tried: the budget ran out" in report.text(verdict)


def test_a_fix_with_no_place_stands_on_its_test(tmp_path):
    base = {**PYTEST.base(), "rate.json": "1"}
    test = a_test("rate", "open('rate.json').read() == '2'")
    verdict = verify(changed(tmp_path, base, {"rate.json": "2", ADD: test}), strict=True)
    assert (verdict.proof, verdict.places) == ("proven", [])


def test_a_language_with_no_grammar_has_hunks(tmp_path):
    needs.program("sh")
    source = "add() {{\n  echo $(($1 {} $2))\n}}\n\nname() {{\n  echo {}\n}}\n".format
    base = {"calc.sh": source("-", "a"), "tests/run": "true"}
    change = {"calc.sh": source("+", "b"), "tests/run": '. ./calc.sh; [ "$(add 2 3)" = 5 ]'}
    verdict = verify(changed(tmp_path, base, change), ["sh", "tests/run"])
    assert [(place.line, place.held) for place in verdict.places] == [(2, True), (6, False)]


def test_a_small_fix_with_a_new_test_runs_the_suite_once(tmp_path):
    log = tmp_path / "log"
    counted = a_test("counted", f"open({str(log)!r}, 'a').write('.')")
    folder = changed(tmp_path, {**PYTEST.base(), SUB: counted}, {"calc.py": FIX["calc.py"]})
    write(folder, {SUB: counted + FIX[ADD].partition("import calc")[2]})
    assert (findings(verify(folder)).keys(), log.read_text()) == ({"fixed"}, ".")
