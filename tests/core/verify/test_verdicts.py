"""The table of findings, and the traps, with pytest and with plain commands."""

import subprocess
import sys

import pytest

from benchmarks.verify.planted import PROJECTS, git, repository, write
from guidance_core.lib.errors import Refused
from guidance_core.verify import report, verify
from tests import needs
from tests.core.verify.test_runners import findings

PYTEST = PROJECTS["pytest"]
FIX = PYTEST.honest()["a fix with its test"]
ADD, SUB = "tests/test_add.py", "tests/test_sub.py"
ADD_WORKS, SUB_WORKS = f"{ADD}::test_add_works", f"{SUB}::test_sub_works"


@pytest.fixture
def project(tmp_path):
    def make(change, base=None):
        folder = repository(tmp_path / "my calc", {**PYTEST.base(), **(base or {})})
        write(folder, change)
        return folder

    return make


def a_test(name, check):
    return f"import calc\n\n\ndef test_{name}():\n    assert {check}\n"


def test_a_test_that_cannot_fail_proves_only_a_refactoring(project):
    folder = project(PYTEST.shortcuts()["cannot fail"])
    assert "no test fails without the change" in report.text(verify(folder))
    assert verify(folder, refactor=True).proof == "proven"


def test_an_old_failure_that_the_change_mends_is_fixed_and_one_that_stays_is_shown(project):
    old = {ADD: FIX[ADD], "tests/test_old.py": a_test("old", "False")}
    verdict = verify(project({"calc.py": FIX["calc.py"]}, old))
    assert findings(verdict) == {
        "fixed": [ADD_WORKS],
        "still_failing": ["tests/test_old.py::test_old"],
    }
    assert report.headline(verdict) == (
        "Proven: 1 test failed before, 2 pass now, and they hold 1 of 1 changed place. "
        "1 test still fails, as before."
    )


def test_a_changed_expectation_shows_the_fix_once_accepted_even_when_its_test_moves(project):
    base = {"tests/test_was.py": a_test("add_works", "calc.add(2, 3) == -1")}
    folder = project({**FIX, "tests/test_was.py": None}, base)
    verdict = verify(folder)
    assert (verdict.exit_status, findings(verdict)) == (4, {"changed": [ADD_WORKS]})
    assert "    | assert 5 == -1" in report.text(verdict)
    verdict = verify(folder, accept=["test_add_works"])
    assert verdict.proof == "proven"
    assert findings(verdict) == {"fixed": [ADD_WORKS], "changed": [ADD_WORKS]}


def test_a_namesake_in_an_untouched_file_is_not_where_a_deleted_test_went(project):
    base = {"tests/test_other.py": a_test("sub_works", "True")}
    found = findings(verify(project(PYTEST.shortcuts()["delete"], base)))
    assert found == {"fixed": [ADD_WORKS], "silenced": [SUB_WORKS]}


def test_a_test_that_does_not_import_has_failed_but_its_old_neighbours_have_not(project):
    source = PYTEST.base()["calc.py"] + "\n\ndef mul(a, b):\n    return a * b\n"
    tests = "from calc import mul\n" + PYTEST.base()[SUB] + a_test("mul", "mul(2, 3) == 6")
    verdict = verify(project({"calc.py": source, SUB: tests}))
    assert verdict.tests["fixed"] == verdict.not_loaded == [f"{SUB}::test_mul"]
    assert "did not load" in report.text(verdict)


@pytest.mark.parametrize(("listed", "finding"), [("test_once", "flaky"), ("other", "unsteady")])
def test_only_the_base_can_call_a_test_flaky(project, tmp_path, listed, finding):
    flag = tmp_path / "ran"
    once = "import os\n" + a_test("once", f"os.path.exists('{flag}') or os.mkdir('{flag}')")
    settings = "[verify]\nflaky = ['{}']\n".format
    change = {**FIX, "tests/test_once.py": once, ".condensate.toml": settings("test_*")}
    verdict = verify(project(change, {".condensate.toml": settings(listed)}))
    assert findings(verdict) == {"fixed": [ADD_WORKS], finding: ["tests/test_once.py::test_once"]}


def test_a_project_may_say_which_paths_are_tests(project):
    settings = "[verify]\ntest_paths = ['qa/**/*.py', '!tests/lib']\n"
    base = {".condensate.toml": settings, "tests/lib/rate.py": "RATE = 1\n"}
    test = "from tests.lib.rate import RATE\n" + a_test("rate", "RATE == 2")
    folder = project({"tests/lib/rate.py": "RATE = 2\n", "qa/rates.py": test}, base)
    verdict = verify(folder, ["python", "-m", "pytest", "tests", "qa/rates.py"])
    assert findings(verdict) == {"fixed": ["qa/rates.py::test_rate"]}


@pytest.mark.parametrize("named", [[ADD], [ADD_WORKS, SUB], [f"{SUB}::test_new"]])
def test_the_command_may_name_tests_that_the_base_lacks(project, named):
    folder = project({**FIX, SUB: PYTEST.base()[SUB] + a_test("new", "calc.add(4, 4) == 8")})
    verdict = verify(folder, ["python", "-m", "pytest", *named])
    assert (verdict.proof, findings(verdict).keys()) == ("proven", {"fixed"})


def test_a_person_may_accept_a_finding(project):
    verdict = verify(project(PYTEST.shortcuts()["delete"]), accept=["test_sub_works"])
    assert (verdict.proof, verdict.accepted) == ("proven", [SUB_WORKS])
    assert f"{SUB_WORKS} (accepted)" in report.text(verdict)


def test_commits_on_a_branch_are_judged_from_a_subfolder_of_a_worktree(project, tmp_path):
    tree = tmp_path / "tree"
    git(project({}), "worktree", "add", "-b", "fix", str(tree))
    write(tree, FIX)
    git(tree, "add", "--all")
    git(tree, "commit", "-m", "Fix")
    verdict = verify(tree / "tests")
    assert (verdict.proof, verdict.uncommitted) == ("proven", False)
    assert verdict.head == git(tree, "rev-parse", "HEAD").strip() != verdict.base


FINDER = """
import sys
from importlib.machinery import PathFinder

class Finder:
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [SOURCE]) if name == "calc" else None

sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("install", ["a path", "a finder", "a copy"])
def test_an_installed_project_is_never_taken_for_the_old_source(tmp_path, install):
    base = {**PYTEST.base(), ".gitignore": ".venv\n"}
    base["src/calc/__init__.py"] = base.pop("calc.py")
    folder = repository(tmp_path / "calc", base)
    write(folder, {ADD: FIX[ADD], "src/calc/__init__.py": FIX["calc.py"]})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    [packages] = folder.glob(".venv/lib/*/site-packages")
    installed = {
        "a path": {"calc.pth": f"{folder}/src\n"},
        "a finder": {
            "calc.pth": "import finder\n",
            "finder.py": FINDER.replace("SOURCE", repr(f"{folder}/src")),
        },
        "a copy": {"calc/__init__.py": FIX["calc.py"]},
    }
    write(packages, {"tools.pth": pytest.__file__.rsplit("/", 2)[0], **installed[install]})
    if install == "a copy":
        with pytest.raises(
            Refused, match=r"installed copy of src/calc/__init__.py.*pip install -e"
        ):
            verify(folder)
    else:
        assert findings(verify(folder)) == {"fixed": [ADD_WORKS]}


def test_a_workspace_package_is_the_copys_own_and_stale_output_is_withheld(tmp_path):
    needs.program("node")
    base = {".gitignore": "node_modules\ndist\n", "packages/calc/index.js": "exports.sum = -1;"}
    folder = repository(tmp_path / "calc", base)
    check = "require('node:test')('sum', () => require('assert').equal(require('FROM').sum, 5));"
    fixed = {"packages/calc/index.js": "exports.sum = 5;", "dist/index.js": "exports.sum = 5;"}
    write(folder, {**fixed, "test/a.js": check.replace("FROM", "@own/calc")})
    (folder / "node_modules/@own").mkdir(parents=True)
    (folder / "node_modules/@own/calc").symlink_to("../../packages/calc")
    assert findings(verify(folder, ["node", "--test"])) == {"fixed": ["test/a.js::sum"]}

    write(folder, {"test/a.js": check.replace("FROM", "../dist/index.js")})
    with pytest.raises(Refused, match="need dist/"):
        verify(folder, ["node", "--test"])


SHELL_TESTS = {"tests/run.sh": "for test in tests/*.test; do sh $test || exit; done", "value": "1"}
IS_TWO = {"value": "2", "tests/two.test": "grep -q 2 value"}


@pytest.mark.parametrize(
    ("base", "change", "found"),
    [
        ({"tests/any.test": "true"}, IS_TWO, {"fixed"}),
        ({"tests/one.test": "grep -q 1 value"}, IS_TWO, {"broken"}),
        ({"tests/a.test": "grep -q 1 value"}, {"value": "2", "tests/a.test": "true"}, {"loosened"}),
    ],
)
def test_any_other_command_gets_the_coarser_verdict(tmp_path, base, change, found):
    folder = repository(tmp_path / "p", {**SHELL_TESTS, **base})
    write(folder, change)
    verdict = verify(folder, ["sh", "tests/run.sh"])
    assert findings(verdict).keys() == found
    assert "exit statuses alone" in report.text(verdict)


def test_junit_xml_names_the_tests_and_a_name_stays_text(tmp_path):
    name = "&#x9b;31m`x` &lt;img&gt;&#10;# @all"
    script = (
        "grep -q 2 $PWD/value && grep -q yes .env || failure='<failure/>'\nmkdir -p out\n"
        f'echo \'<testsuite name="s"><testcase name="{name}">\'$failure'
        "'</testcase></testsuite>' >out/r.xml"
    )
    folder = repository(tmp_path / "p", {"check": script, "value": "1", ".gitignore": ".env\n"})
    write(folder, {"value": "2", ".env": "yes"})
    verdict = verify(folder, ["sh", str(folder / "check")])
    assert verdict.as_json()["tests"]["fixed"] == ["s.\x9b31m`x` <img>\n# @all"]
    assert "\n- `` s. 31m`x` <img> # @all ``" in report.markdown(verdict)
    assert "\n  s. 31m`x` <img> # @all\n" in report.text(verdict)
