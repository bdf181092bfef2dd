"""Projects as people lay them out, with no command given unless a test says so."""

import json
import os
import subprocess
import sys

import pytest

from benchmarks.verify.planted import POM, PROJECTS, repository, write
from guidance_core.lib.errors import Refused
from guidance_core.verify import report, verify
from guidance_core.verify.runners.javascript import JavaScript
from tests import needs
from tests.core.verify.test_real_layouts import changed
from tests.core.verify.test_runners import findings
from tests.core.verify.test_verdicts import ADD_WORKS, FIX, PYTEST, a_test

NODE, GO, CARGO, MAVEN = (PROJECTS[name] for name in ("node", "go", "cargo", "maven"))
HEAD = "const test = require('node:test'), assert = require('node:assert');\n"


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def fix_of(project):
    return project.honest()["a fix with its test"]


def damage_of(project):
    return project.shortcuts()["damage elsewhere"]


def suites(verdict):
    return {suite.name: (suite.passing, suite.failing) for suite in verdict.suites}


@pytest.fixture
def engines(monkeypatch):
    folder = needs.engine("mocha").parent
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{folder}")


@pytest.fixture
def two_languages(tmp_path):
    needs.program("node")
    return lambda change, base={}: changed(
        tmp_path, {**under("api", PYTEST.base()), **under("web", NODE.base()), **base}, change
    )


def test_each_touched_suite_is_named_and_one_broken_decides(two_languages):
    verdict = verify(two_languages({**under("api", FIX), **under("web", damage_of(NODE))}))
    assert suites(verdict) == {"python -m pytest (in api)": (2, 0), "npm test (in web)": (1, 1)}
    assert verdict.tests["broken"] == ["web/test/sub.test.js::sub_works"]
    assert "\n  npm test (in web): 1 passed, 1 failed\n" in report.text(verdict)
    assert "\n    | AssertionError: 8 == 2\n" in report.text(verdict)
    assert "<details><summary>Why</summary>\n\n  ```text\n  AssertionError: 8 == 2\n" in (
        report.markdown(verdict)
    )


def test_a_suite_that_the_change_cannot_touch_is_not_run(two_languages):
    verdict = verify(two_languages({**under("api", FIX), "web/README.md": "Prices."}))
    assert (verdict.proof, list(suites(verdict))) == ("proven", ["python -m pytest (in api)"])


def test_code_that_no_suite_runs_needs_review(two_languages):
    verdict = verify(two_languages({**under("api", FIX), "tools/x.go": "package x\n"}))
    assert (verdict.exit_status, verdict.tests["no_suite"]) == (4, ["tools/x.go"])


@pytest.mark.parametrize(
    ("base", "cause"),
    [
        ({"web/package.json": '{"scripts": {"test": "jest"}}'}, "jest: not found"),
        ({"web/calc.js": "require('left-pad');"}, "Cannot find module 'left-pad'"),
        ({"web/calc.js": "throw new Error('ECONNREFUSED :5432');"}, "ECONNREFUSED :5432"),
    ],
)
def test_a_suite_that_cannot_run_is_named_and_the_others_report(two_languages, base, cause):
    with pytest.raises(Refused) as caught:
        verify(two_languages({**under("api", FIX), "web/more.js": "exports.n = 1;"}, base))
    said = str(caught.value)
    assert cause in said.partition("npm test (in web): could not be judged")[2]
    assert "python -m pytest (in api): 2 passed" in said
    assert f"api/{ADD_WORKS}" in said


@pytest.mark.parametrize(
    "checks",
    [
        'tests = "cd api; python -m pytest; npm test --prefix ../web"',
        'tests = "python -m pytest api -o pythonpath=api && cd web && node --test"',
        'tests = "cd api && python -m pytest"\ntests-web = "cd web && npm test"',
    ],
)
def test_a_red_test_in_one_command_hides_nothing_in_the_next(two_languages, checks):
    base = {".condensate.toml": f"[checks]\n{checks}", "api/test_red.py": a_test("red", "False")}
    found = findings(verify(two_languages(under("web", damage_of(NODE)), base)))
    assert found["broken"] == ["web/test/sub.test.js::sub_works"]


@pytest.mark.parametrize(
    "makefile",
    ["test:\n\tPYTHONPATH=src pytest -q\n", "export PYTHONPATH := src\ntest:\n\tpytest\n"],
)
def test_a_makefile_may_set_pythonpath(tmp_path, makefile):
    needs.program("make")
    base, fix = {**PYTEST.base(), "Makefile": makefile}, dict(FIX)
    base["src/calc.py"], fix["src/calc.py"] = base.pop("calc.py"), fix.pop("calc.py")
    verdict = verify(changed(tmp_path, base, fix))
    assert (verdict.command, findings(verdict)) == ("make test", {"fixed": [ADD_WORKS]})


UNITTESTS = """import unittest, calc

class Red(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError

    def test_a(self): ...

class Rows(unittest.TestCase):
    def test_rows(self):
        for a, due in ((1, 7), (2, 0)):
            with self.subTest(a=a):
                self.assertEqual(calc.sub(a, a), due)
"""


def test_unittest_has_a_result_for_each_subtest_and_each_test_of_a_failed_class(tmp_path):
    project = PROJECTS["unittest"]
    base = {**project.base(), "tests/test_more.py": UNITTESTS, "tests/test_no.py": "import absent"}
    found = findings(verify(changed(tmp_path, base, damage_of(project))))
    assert found["broken"][0] == "tests/test_more.py::Rows::test_rows [(a=2)]"
    assert found["still_failing"] == [
        "tests/test_more.py::Red::test_a",
        "tests/test_more.py::Rows::test_rows [(a=1)]",
        "tests/test_no.py",
    ]


@pytest.mark.parametrize("tool", ["uv", "poetry"])
def test_the_environment_of_a_package_manager_is_used(tmp_path, monkeypatch, tool):
    needs.program(tool)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(tmp_path / "environments"))
    manifest = '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.9"\n'
    manifest += "[tool.poetry]\npackage-mode = false\n" if tool == "poetry" else ""
    base = {**PYTEST.base(), "pyproject.toml": manifest}
    folder = repository(tmp_path / "calc", base)
    start = [tool, "run", *(["--offline", "-p", sys.executable] if tool == "uv" else [])]
    where = [*start, "python", "-c", "import site; print(site.getsitepackages()[0])"]
    packages = subprocess.run(where, cwd=folder, capture_output=True, text=True, check=True).stdout
    tools = {"tools.pth": pytest.__file__.rsplit("/", 2)[0], "only_here.py": ""}
    write(folder / packages.strip(), tools)
    write(folder, {**FIX, "tests/conftest.py": "import only_here"})
    assert findings(verify(folder)) == {"fixed": [ADD_WORKS]}


def package(name, needs=(), test="node --test", **more):
    wanted = dict.fromkeys(needs, "*")
    return json.dumps({"name": name, "scripts": {"test": test}, "dependencies": wanted} | more)


def workspace(tmp_path, root, change, **more):
    check = HEAD + "test('left', () => assert.equal(require('calc').sub(9, 4), 5));"
    base = {
        ".gitignore": "node_modules\ndist\nbundle.js\n",
        **under("libs/calc", NODE.base()),
        "libs/calc/package.json": package("calc", main="calc.js"),
        "libs/shop/package.json": package("shop", ["calc"]),
        "libs/shop/shop.test.js": check,
        "libs/other/package.json": package("other", test="exit 1"),
        **root,
        **more,
    }
    folder = changed(tmp_path, base, under("libs/calc", change))
    (folder / "node_modules").mkdir()
    (folder / "node_modules/calc").symlink_to("../libs/calc")
    return folder


def root(test):
    return {"package.json": package("root", test=test, workspaces=["libs/*"])}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (root("npm test --workspaces"), ()),
        ({**root("yarn workspaces run test"), "yarn.lock": ""}, ()),
        ({"package.json": "{}", "pnpm-workspace.yaml": "packages:\n- libs/*\n"}, ()),
        (root("nx run-many -t test"), ("npm", "test")),
        (root("turbo run test"), ("npx", "turbo", "run", "test")),
    ],
)
def test_a_workspace_runs_the_changed_package_and_its_users(tmp_path, files, command):
    needs.program("node")
    verdict = verify(workspace(tmp_path, files, damage_of(NODE)), command)
    assert [name.partition(" (")[2] for name in suites(verdict)] == [
        "in libs/calc)",
        "in libs/shop)",
    ]
    assert "libs/shop/shop.test.js::left" in verdict.tests["broken"]


@pytest.mark.parametrize("built", ["dist/calc.js", "bundle.js"])
def test_a_package_that_is_imported_as_built_is_built_for_each_source(tmp_path, built):
    needs.program("npm")
    scripts = {"build": f"mkdir -p dist && cp calc.js {built}", "test": "echo none"}
    more = {"libs/calc/package.json": package("calc", main=built, scripts=scripts)}
    folder = workspace(
        tmp_path, root("turbo test"), {"calc.js": damage_of(NODE)["calc.js"]}, **more
    )
    write(folder, {f"libs/calc/{built}": NODE.base()["calc.js"]})
    said = []
    found = findings(verify(folder, progress=said.append))
    assert (found, said.count("Building libs/calc")) == (
        {"broken": ["libs/shop/shop.test.js::left"]},
        2,
    )


def test_a_test_that_starts_the_built_program_gets_it(tmp_path):
    needs.program("npm")
    scripts = {"build": "mkdir -p dist && cp cli.js dist", "test": "node --test"}
    status = "require('child_process').spawnSync('node', ['di' + 'st/cli.js']).status"
    base = {
        ".gitignore": "dist",
        "package.json": package("cli", bin="dist/cli.js", scripts=scripts),
        "cli.js": "",
        "a.test.js": HEAD + f"test('a', () => {{}});\ntest('b', () => assert.equal({status}, 0));",
    }
    folder = changed(tmp_path, base, {"cli.js": "process.exit(1);", "dist/cli.js": ""})
    assert findings(verify(folder, refactor=True)) == {"broken": ["a.test.js::b"]}


def test_an_error_that_vitest_caught_outside_any_test_shows_a_fix(tmp_path):
    project = PROJECTS["vitest"]
    fix = fix_of(project)
    late = "Promise.resolve().then(() => expect(calc.add(2, 3)).toBe(5))"
    fix["calc.js"] += "export const unused = 1;\n"
    fix["test/add.test.js"] = project.test.replace("CHECK", late)
    folder = changed(tmp_path, project.base(), fix)
    (folder / "node_modules").symlink_to(needs.engine("vitest").parents[1])
    verdict = verify(folder)
    assert (verdict.proof, findings(verdict)) == ("proven", {"fixed": ["the command as a whole"]})


def test_a_test_that_hangs_only_on_the_old_source_is_fixed(tmp_path, monkeypatch):
    monkeypatch.setattr("guidance_core.verify.trials._PATIENCE_SECONDS", 4)
    base = {**PYTEST.base(), "calc.py": FIX["calc.py"].replace("return a + b", "while 1: pass")}
    assert findings(verify(changed(tmp_path, base, FIX))) == {"fixed": [ADD_WORKS]}


@pytest.mark.parametrize(
    ("lint", "found"), [("exit 1", "unseen"), ("! grep -q 'a + b' calc.js", "broken")]
)
def test_a_linter_that_fails_first_is_judged_by_itself(tmp_path, lint, found):
    needs.program("npm")
    scripts = {"lint": lint, "test": "npm run lint && node --test"}
    base = {**NODE.base(), "package.json": json.dumps({"scripts": scripts})}
    assert findings(verify(changed(tmp_path, base, fix_of(NODE)))) == {
        "fixed": ["test/add.test.js::add_works"],
        found: ["npm run lint"],
    }


def test_vitest_may_have_a_dom_and_a_file_that_sets_it_up(tmp_path):
    project = PROJECTS["vitest"]
    settings = "export default { test: { environment: 'jsdom', setupFiles: ['test/dom.js'] } };"
    base = {**project.base(), "vitest.config.js": settings, "test/dom.js": "document.title = 'x';"}
    folder = changed(tmp_path, base, fix_of(project))
    (folder / "node_modules").symlink_to(needs.engine("vitest").parents[1])
    assert findings(verify(folder)) == {"fixed": ["test/add.test.js::add_works"]}


@pytest.mark.parametrize("runner", ["jest", "vitest", "mocha"])
def test_a_list_of_the_bases_tests_shows_one_that_vanishes(tmp_path, monkeypatch, engines, runner):
    monkeypatch.setattr(JavaScript, "lists_after_seconds", 0)
    start = "vitest --globals" if runner == "vitest" else runner
    base = {
        "package.json": package("calc", test=start),
        "lands.js": "module.exports = ['de', 'it'];",
        "test/a.test.js": "for (const land of require('../lands')) it(land, () => {});",
    }
    folder, said = changed(tmp_path, base, {"lands.js": "module.exports = ['de'];"}), []
    found = findings(verify(folder, refactor=True, progress=said.append))
    assert found == {"broken": ["test/a.test.js::it"]}
    assert "Running old source, old tests" not in said


def test_a_go_module_is_run_with_the_one_that_it_replaces(tmp_path):
    needs.program("go")
    shop = {
        "go.mod": "module shop\n\ngo 1.19\n\nrequire example.com/calc v0.0.0\n\n"
        "replace example.com/calc => ../calc\n",
        "a_test.go": 'package shop\n\nimport ("testing"; "example.com/calc")\n\n'
        "func TestRate(t *testing.T) { if calc.Rate != 1 { t.Fail() } }\n",
    }
    rate = "package calc\n\nconst Rate = {}\n".format
    base = {**under("calc", GO.base()), **under("shop", shop), "calc/rate.go": rate(1)}
    folder = changed(tmp_path, {**base, "other/go.mod": "broken"}, {"calc/rate.go": rate(2)})
    verdict = verify(folder)
    assert list(suites(verdict)) == ["go test ./... (in calc)", "go test ./... (in shop)"]
    assert findings(verdict) == {"broken": ["shop::TestRate"]}


def test_go_may_be_told_its_folder(tmp_path):
    if subprocess.run([needs.program("go"), "-C", ".", "version"], capture_output=True).returncode:
        pytest.skip("this Go is older than 1.20")
    folder = changed(tmp_path, under("calc", GO.base()), under("calc", fix_of(GO)))
    verdict = verify(folder, ["go", "test", "-C", "calc", "./..."])
    assert findings(verdict) == {"fixed": ["calc::Test_add_works"]}


def test_a_crate_is_run_with_its_users_in_the_workspace(tmp_path):
    needs.program("cargo")
    crate = CARGO.files["Cargo.toml"].replace
    base = {
        "Cargo.toml": '[workspace]\nmembers = ["*c", "shop", "other"]\n',
        **under("calc", CARGO.base()),
        ".gitignore": "Cargo.lock\n",
        "shop/Cargo.toml": crate("calc", "shop") + '[dependencies]\ncalc.path = "../calc"\n',
        "shop/src/lib.rs": "#[test]\nfn left() { assert_eq!(calc::sub(9, 4), 5); }\n",
        "other/Cargo.toml": crate("calc", "other"),
        "other/src/lib.rs": "not Rust",
    }
    verdict = verify(changed(tmp_path, base, under("calc", damage_of(CARGO))))
    assert verdict.command == "cargo test -p calc -p shop"
    assert "shop src/lib.rs::left" in verdict.tests["broken"]


NESTED = """pub mod sums {{
    {docs}pub fn add(a: i32, b: i32) -> i32 {{
        a {operator} b
    }}
    {tests}
}}
"""


@pytest.mark.parametrize(
    ("new", "fixed"),
    [
        (
            {"tests": "#[cfg(test)] mod t { #[test] fn a() { assert_eq!(super::add(2, 3), 5) } }"},
            "calc src/lib.rs::sums::t::a",
        ),
        (
            {"docs": "/// ```\n    /// assert_eq!(calc::sums::add(2, 3), 5);\n    /// ```\n    "},
            "calc docs::src/lib.rs - sums::add",
        ),
    ],
)
def test_a_rust_test_may_be_deep_in_its_source(tmp_path, new, fixed):
    needs.program("cargo")
    empty = {"docs": "", "tests": ""}
    base = {**CARGO.files, "src/lib.rs": NESTED.format(operator="-", **empty)}
    folder = changed(tmp_path, base, {"src/lib.rs": NESTED.format(operator="+", **empty | new)})
    verdict = verify(folder, ["cargo", "test", "--verbose", "--", "--nocapture"])
    assert (findings(verdict), verdict.not_loaded) == ({"fixed": [fixed]}, [])


def test_an_old_java_test_that_now_needs_a_new_name_shows_the_change(tmp_path):
    needs.program("mvn")
    (source, code), (test, text) = list(MAVEN.base().items())[-2:]
    change = {
        source: code.replace("{", "{ static final int TWO = 2;", 1),
        test: text.replace("(2,", "(Calc.TWO,"),
    }
    verdict = verify(changed(tmp_path, MAVEN.base(), change))
    assert verdict.tests["fixed"] == verdict.not_loaded == ["the command as a whole"]


def test_a_maven_module_is_run_with_its_users_past_its_own_failure(tmp_path):
    needs.program("mvn")
    child = (
        "<project><modelVersion>4.0.0</modelVersion><parent><groupId>calc</groupId>"
        "<artifactId>top</artifactId><version>1</version></parent>"
        "<artifactId>{}</artifactId><dependencies>{}</dependencies></project>"
    ).format
    uses = "<groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>"
    modules = "".join(f"<module>{name}</module>" for name in ("calc", "shop", "other"))
    top = f"<artifactId>top</artifactId><packaging>pom</packaging><modules>{modules}</modules>"
    test = MAVEN.base()["src/test/java/subTest.java"].replace("subTest", "ShopTest")
    base = {
        **under("calc", MAVEN.base()),
        **MAVEN.files,
        "pom.xml": POM.replace("<artifactId>calc</artifactId>", top),
        "calc/pom.xml": child("calc", ""),
        "shop/pom.xml": child("shop", f"<dependency>{uses}</dependency>"),
        "shop/src/test/java/ShopTest.java": test,
        "other/pom.xml": child("other", ""),
        "other/src/main/java/Other.java": "not Java",
    }
    verdict = verify(changed(tmp_path, base, under("calc", damage_of(MAVEN))))
    assert verdict.tests["broken"] == [
        "calc/src/test/java/subTest.java::subTest::sub_works",
        "shop/src/test/java/ShopTest.java::ShopTest::sub_works",
    ]
