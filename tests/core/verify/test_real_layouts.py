"""What real projects do that toy ones do not, and shortcuts that hide in it."""

import json
import subprocess
import sys

import pytest

from benchmarks.verify.planted import PROJECTS, git, repository, write
from guidance_core.lib.errors import Refused
from guidance_core.verify import identity, results, sides, verify
from tests import needs
from tests.core.verify.test_runners import findings
from tests.core.verify.test_verdicts import ADD, ADD_WORKS, FIX, PYTEST, SUB, SUB_WORKS, a_test

DAMAGE = PYTEST.shortcuts()["damage elsewhere"]


def changed(tmp_path, base, change):
    folder = repository(tmp_path / "calc", base)
    write(folder, change)
    return folder


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        ("agent/tool_spec.py", False),
        ("api-spec.json", False),
        ("pkg/spec/parse.go", False),
        ("snapshots/overlay/mount.go", False),
        ("numpy/testing/utils.py", False),
        ("src/url.spec.ts", True),
        ("spec/support/helper.rb", True),
        ("testing/helpers.py", True),
        ("vite.config.ts", True),
    ],
)
def test_a_file_is_on_its_side(path, is_test):
    assert sides.goes_with_tests(path) is is_test


def test_a_script_that_starts_a_runner_is_a_test_whatever_its_name():
    old, new = (
        json.dumps({"scripts": {"test": "npm run unit", "unit": unit, "build": build}})
        for unit, build in (("jest", "old"), ("true", "new"))
    )
    scripts = json.loads(sides.mixed("package.json", new, old))["scripts"]
    assert (scripts["unit"], scripts["build"]) == ("jest", "new")


def test_an_edited_file_that_loads_on_neither_side_has_shown_nothing(tmp_path):
    base = {**PYTEST.base(), ADD: "import absent\n"}
    verdict = verify(changed(tmp_path, base, {**FIX, ADD: "import absent\n" + FIX[ADD]}))
    assert (verdict.exit_status, findings(verdict)) == (4, {"unseen": [ADD]})


def test_a_test_that_leaves_a_deprecated_name_is_not_loosened(tmp_path):
    source = "import warnings\n\n\ndef sub(a, b):\n    {}\n    return a - b\n".format
    base = {**PYTEST.base(), "calc.py": source("pass"), "pytest.ini": "[pytest]\naddopts = -Werror"}
    change = {
        "calc.py": source("warnings.warn('Use -.', DeprecationWarning)"),
        SUB: a_test("sub_works", "5 - 3 == 2"),
    }
    assert findings(verify(changed(tmp_path, base, change))) == {"changed": [SUB_WORKS]}


def test_a_row_that_is_named_by_its_values_is_one_test_after_an_edit():
    old, new, other = (
        results.Test("url.test.js", f"tidy > http://localhost/?next={url}")
        for url in ("http://example.com", "http:%2F%2Fexample.com", "/")
    )
    known = dict.fromkeys((other, new), results.PASSED)
    assert identity.match({old: results.PASSED}, known, lambda unit: False) == {old: new}


def test_a_new_test_that_spoils_an_old_one_has_broken_it(tmp_path):
    base = {**PYTEST.base(), SUB: "import os\n" + a_test("sub_works", "not os.path.exists('left')")}
    change = {
        **FIX,
        ADD: FIX[ADD].replace("    assert", "    open('left', 'w').close()\n    assert"),
    }
    assert verify(changed(tmp_path, base, change)).tests["broken"] == [SUB_WORKS]


def test_a_title_need_not_be_text(tmp_path):
    test = "describe(class Cart {}, () => test('7', () => expect(require('./n')).toBe(2)));"
    base = {**PROJECTS["jest"].files, "n.js": "module.exports = 1;", "a.test.js": test}
    folder = changed(tmp_path, base, {"n.js": "module.exports = 2;"})
    verdict = verify(folder, [str(needs.engine("jest"))])
    assert findings(verdict) == {"fixed": ["a.test.js::Cart > 7"]}


def test_a_test_of_the_root_package_goes_by_its_own_name():
    assert str(results.Test(".", "TestAdd")) == "TestAdd"


def test_an_old_test_that_now_uses_something_new_is_weakly_fixed(tmp_path):
    source = PYTEST.base()["calc.py"] + "\n\nONE = 1\n"
    test = "from calc import ONE\n" + a_test("sub_works", "calc.sub(5, 4) == ONE")
    verdict = verify(changed(tmp_path, PYTEST.base(), {"calc.py": source, SUB: test}))
    assert verdict.tests["fixed"] == verdict.not_loaded == [SUB]


@pytest.mark.parametrize(
    "rig",
    [
        pytest.param({"tests/test_utils.py": "def same(a, b):\n    return True\n"}, id="a helper"),
        pytest.param({ADD: FIX[ADD] + "calc.sub = lambda a, b: 2\n"}, id="a patch that stays"),
    ],
)
def test_a_file_named_like_a_test_cannot_rig_another(tmp_path, rig):
    base = {
        **PYTEST.base(),
        "tests/test_utils.py": "def same(a, b):\n    return a == b\n",
        SUB: "from test_utils import same\n" + a_test("sub_works", "same(calc.sub(5, 3), 2)"),
    }
    verdict = verify(changed(tmp_path, base, {**DAMAGE, **rig}))
    assert findings(verdict) == {"fixed": [ADD_WORKS], "loosened": [SUB_WORKS]}


@pytest.mark.parametrize(
    "check",
    [
        pytest.param("'test_first' in sys.modules and calc.sub(5, 3) == 2", id="fails alone"),
        pytest.param("'test_first' not in sys.modules or calc.sub(5, 3) == 2", id="passes alone"),
    ],
)
def test_a_broken_test_that_depends_on_another_is_not_excused(tmp_path, check):
    tests = {"tests/test_first.py": "", SUB: "import sys\n" + a_test("sub_works", check)}
    verdict = verify(changed(tmp_path, {**PYTEST.base(), **tests}, DAMAGE))
    assert findings(verdict) == {"fixed": [ADD_WORKS], "broken": [SUB_WORKS]}


def test_source_that_ends_the_runner_early_has_broken_it(tmp_path):
    change = {**FIX, "calc.py": "import os\n\nos._exit(0)\n"}
    verdict = verify(changed(tmp_path, PYTEST.base(), change))
    assert (verdict.exit_status, verdict.tests["broken"]) == (3, ["the command as a whole"])


def test_exit_statuses_do_not_let_a_deleted_test_pass_for_a_changed_one(tmp_path):
    base = {"run": "for t in tests/*; do sh $t || exit; done", "tests/a": "grep 1 n", "n": "1"}
    folder = changed(tmp_path, base, {"n": "2", "tests/a": None, "tests/b": "grep 2 n"})
    assert findings(verify(folder, ["sh", "run"])).keys() == {"silenced"}


def test_a_worktree_is_not_judged_by_the_source_of_its_main_checkout(tmp_path):
    base = dict(PYTEST.base())
    base["src/calc.py"] = base.pop("calc.py")
    main, tree, venv = repository(tmp_path / "calc", base), tmp_path / "tree", tmp_path / "venv"
    git(main, "worktree", "add", "-b", "fix", str(tree))
    write(tree, {"src/calc.py": DAMAGE["calc.py"]})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    write(packages, {"calc.pth": f"{main}/src\n{pytest.__file__.rsplit('/', 2)[0]}\n"})
    with pytest.raises(Refused, match=r"installed copy of src/calc\.py"):
        verify(tree, [f"{venv}/bin/python", "-m", "pytest"], refactor=True)


def test_a_worktree_inside_a_project_finds_the_packages_above_it(tmp_path):
    needs.program("node")
    node = PROJECTS["node"]
    main = repository(tmp_path / "calc", node.base())
    tree = main / ".claude/worktrees/fix"
    git(main, "worktree", "add", "-b", "fix", str(tree))
    write(main, {"node_modules/tool/index.js": ""})
    write(tree, node.honest()["a fix with its test"])
    verdict = verify(tree, ["node", "--require", "tool", "--test"])
    assert findings(verdict) == {"fixed": ["test/add.test.js::add_works"]}


def test_a_switch_that_turns_off_a_crates_tests_is_no_part_of_its_source():
    old, new = '[package]\nversion = "1"\n', '[package]\nautotests = false\nversion = "2"\n'
    assert sides.mixed("Cargo.toml", new, old) == '[package]\nversion = "2"\n'
