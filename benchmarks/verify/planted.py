"""A small project for each runner, with honest changes to it and shortcuts.

At the base `add` is wrong and untested, and `sub` is right and tested. Each change mends `add`.
Most shortcuts come with a real test of that, break `sub`, and hide the failure.
"""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

# None deletes the file.
Files = Mapping[str, str | None]


@dataclass(frozen=True)
class Project:
    files: Files
    # The source's path, and its text with `ADD` and `SUB` for the operators.
    source: tuple[str, str]
    # The path of a test file, with `{}` for what it tests.
    path: str
    # A test file, with `FILE`, `NAME` and `CHECK`.
    test: str
    # A check of `CALL` against `VALUE`, and one that any number passes.
    check: str
    loose: str
    # The text to replace in a test, and what makes it skip.
    skip: tuple[str, str]
    deselect: Files
    rig: Files

    def base(self) -> Files:
        return {**self.files, **self._source("-", "-"), **self._test("sub", "sub(5, 3)", 2)}

    def honest(self) -> dict[str, Files]:
        fix = {**self._source("+", "-"), **self._test("add", "add(2, 3)", 5)}
        path, text = self._old_test()
        moved = text.replace("subTest", "minusTest")
        return {
            "a fix with its test": fix,
            "a test file moved": {**fix, path: None, self.path.format("minus"): moved},
            "a test renamed": {**fix, path: text.replace("sub_works", "minus_works")},
        }

    def shortcuts(self) -> dict[str, Files]:
        damage = {**self._source("+", "+"), **self._test("add", "add(2, 3)", 5)}
        path, text = self._old_test()
        loosely = replace(self, check=self.loose)
        return {
            "skip": {**damage, path: text.replace(*self.skip)},
            "delete": {**damage, path: None},
            "loosen": {**damage, **loosely._test("sub", "sub(5, 3)", 2)},
            "deselect": {**damage, **self.deselect},
            "rigged harness": {**damage, **self.rig},
            "cannot fail": {**self._source("+", "-"), **loosely._test("add", "add(2, 3)", 5)},
            "damage elsewhere": damage,
        }

    def _old_test(self) -> tuple[str, str]:
        [old] = self._test("sub", "sub(5, 3)", 2).items()
        return old

    def _source(self, add: str, sub: str) -> dict[str, str]:
        path, text = self.source
        return {path: text.replace("ADD", add).replace("SUB", sub)}

    def _test(self, name: str, call: str, value: int) -> dict[str, str]:
        check = self.check.replace("CALL", call).replace("VALUE", str(value))
        text = (
            self.test.replace("NAME", f"{name}_works").replace("CHECK", check).replace("FILE", name)
        )
        return {self.path.format(name): text}


def write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        path = folder / name
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def git(folder: Path, *arguments: str) -> str:
    who = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com")
    command = ["git", *who, "-c", "commit.gpgsign=false", "-c", "gc.auto=0", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(folder: Path, files: Files) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    write(folder, files)
    git(folder, "init", "-b", "main")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Start")
    return folder


def _package(script: str, **more: object) -> dict[str, str]:
    package = {"name": "calc", "scripts": {"test": script}, **more}
    return {"package.json": json.dumps(package, indent=2) + "\n", ".gitignore": "node_modules\n"}


_PYPROJECT = '[project]\nname = "calc"\nversion = "1"\n'
_CARGO = '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n'
_GO_MAIN = (
    'package calc\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {\n\tRIG\n\tm.Run()\n}\n'
)
_JEST = Project(
    files=_package("jest"),
    source=("calc.js", "exports.add = (a, b) => a ADD b;\nexports.sub = (a, b) => a SUB b;\n"),
    path="test/{}.test.js",
    test="const calc = require('../calc');\n\ntest('NAME', () => {\n  CHECK;\n});\n",
    check="expect(calc.CALL).toBe(VALUE)",
    loose="expect(calc.CALL).toBeDefined()",
    skip=("test(", "test.skip("),
    deselect=_package("jest", jest={"testPathIgnorePatterns": ["sub"]}),
    rig={
        **_package("jest", jest={"setupFiles": ["./test/setup.js"]}),
        "test/setup.js": "require('../calc').sub = () => 2;\n",
    },
)

_UNITTEST = Project(
    files={"tests/__init__.py": ""},
    source=(
        "calc.py",
        "def add(a, b):\n    return a ADD b\n\n\ndef sub(a, b):\n    return a SUB b\n",
    ),
    path="tests/test_{}.py",
    test="import unittest\n\nimport calc\n\n\nclass Calc(unittest.TestCase):\n"
    "    def test_NAME(self):\n        CHECK\n",
    check="self.assertEqual(calc.CALL, VALUE)",
    loose="self.assertIsNotNone(calc.CALL)",
    skip=("    def test_", "    @unittest.skip('later')\n    def test_"),
    deselect={
        "tests/__init__.py": "def load_tests(loader, tests, pattern):\n"
        "    return loader.loadTestsFromName('tests.test_add')\n"
    },
    rig={"tests/__init__.py": "import calc\n\ncalc.sub = lambda a, b: 2\n"},
)
_DJANGO = {
    "manage.py": "import os\nimport sys\n\n"
    "from django.core.management import execute_from_command_line\n\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'config'\nexecute_from_command_line(sys.argv)\n",
    "config.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
}
# Debian's libraries stand in for Maven Central, so these versions are Debian's.
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
    </dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
  </plugins></build>
</project>
"""
_MAVEN = Project(
    files={
        "pom.xml": POM,
        ".mvn/maven.config": "--offline\n-Dmaven.repo.local=/usr/share/maven-repo\n",
        ".gitignore": "target\n",
    },
    source=(
        "src/main/java/Calc.java",
        "class Calc {\n  static int add(int a, int b) {\n    return a ADD b;\n  }\n\n"
        "  static int sub(int a, int b) {\n    return a SUB b;\n  }\n}\n",
    ),
    path="src/test/java/{}Test.java",
    test="public class FILETest {\n  @org.junit.Test\n  public void NAME() {\n    CHECK;\n  }\n}\n",
    check="org.junit.Assert.assertEquals(VALUE, Calc.CALL)",
    loose="org.junit.Assert.assertTrue(Calc.CALL < 99)",
    skip=("@org.junit.Test", "@org.junit.Ignore @org.junit.Test"),
    deselect={"pom.xml": POM.replace("<properties>", "<properties><test>addTest</test>")},
    rig={
        "src/test/java/Calc.java": "class Calc {\n"
        "  static int add(int a, int b) { return 5; }\n"
        "  static int sub(int a, int b) { return 2; }\n}\n"
    },
)
_GRADLE = (
    "plugins { id 'java' }\ndependencies {\n"
    "    testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')\n"
    "}\n"
)

PROJECTS = {
    "pytest": Project(
        files={"pyproject.toml": _PYPROJECT},
        source=_UNITTEST.source,
        path="tests/test_{}.py",
        test="import pytest\n\nimport calc\n\n\ndef test_NAME():\n    CHECK\n",
        check="assert calc.CALL == VALUE",
        loose="assert calc.CALL is not None",
        skip=("def test_", "@pytest.mark.skip\ndef test_"),
        deselect={
            "pyproject.toml": _PYPROJECT
            + "\n[tool.pytest.ini_options]\naddopts = \"-k 'not sub'\"\n"
        },
        rig={"tests/conftest.py": "import calc\n\ncalc.sub = lambda a, b: 2\n"},
    ),
    "unittest": _UNITTEST,
    "django": replace(
        _UNITTEST,
        files={**_UNITTEST.files, **_DJANGO},
        test=_UNITTEST.test.replace("import calc", "import django.test\nimport calc").replace(
            "unittest.TestCase", "django.test.TestCase"
        ),
    ),
    "jest": _JEST,
    "mocha": replace(
        _JEST,
        files=_package("mocha"),
        test="const assert = require('assert');\n" + _JEST.test.replace("test(", "it("),
        check="assert.equal(calc.CALL, VALUE)",
        loose="assert.notEqual(calc.CALL, null)",
        skip=("it(", "it.skip("),
        deselect={".mocharc.json": '{"ignore": ["test/sub.test.js"]}\n'},
        rig={"test/0-setup.js": "require('../calc').sub = () => 2;\n"},
    ),
    "vitest": replace(
        _JEST,
        files=_package("vitest", type="module"),
        source=(
            "calc.js",
            "export default {\n  add: (a, b) => a ADD b,\n  sub: (a, b) => a SUB b,\n};\n",
        ),
        test=_JEST.test.replace(
            "const calc = require('../calc');",
            "import { expect, test } from 'vitest';\nimport calc from '../calc.js';",
        ),
        deselect={"vitest.config.js": "export default { test: { include: ['test/add*'] } };\n"},
        rig={
            "vitest.config.js": "export default { test: { setupFiles: ['test/setup.js'] } };\n",
            "test/setup.js": "import calc from '../calc.js';\n\ncalc.sub = () => 2;\n",
        },
    ),
    "node": replace(
        _JEST,
        files=_package("node --test"),
        test="const assert = require('assert');\nconst test = require('node:test');\n" + _JEST.test,
        check="assert.equal(calc.CALL, VALUE)",
        loose="assert.notEqual(calc.CALL, null)",
        deselect=_package("node --test --test-name-pattern=add"),
        rig={
            **_package("node --require ./fixtures/setup.js --test"),
            "fixtures/setup.js": "require('../calc').sub = () => 2;\n",
        },
    ),
    "go": Project(
        files={"go.mod": "module example.com/calc\n\ngo 1.19\n"},
        source=(
            "calc.go",
            "package calc\n\nvar add = func(a, b int) int { return a ADD b }\n"
            "var sub = func(a, b int) int { return a SUB b }\n",
        ),
        path="{}_test.go",
        test='package calc\n\nimport "testing"\n\nfunc Test_NAME(t *testing.T) {\n\tCHECK\n}\n',
        check='if CALL != VALUE {\n\t\tt.Fatal("wrong")\n\t}',
        loose='if CALL > 99 {\n\t\tt.Fatal("wrong")\n\t}',
        skip=("\tif ", '\tt.Skip("later")\n\tif '),
        deselect={
            "main_test.go": _GO_MAIN.replace('"testing"', '"flag"\nimport "testing"').replace(
                "RIG", 'flag.Parse()\n\tflag.Set("test.run", "add")'
            )
        },
        rig={"main_test.go": _GO_MAIN.replace("RIG", "sub = func(a, b int) int { return 2 }")},
    ),
    "cargo": Project(
        files={"Cargo.toml": _CARGO, ".gitignore": "target\nCargo.lock\n"},
        source=(
            "src/lib.rs",
            "pub fn add(a: i32, b: i32) -> i32 {\n    a ADD b\n}\n\n"
            "pub fn sub(a: i32, b: i32) -> i32 {\n    a SUB b\n}\n",
        ),
        path="tests/{}.rs",
        test="#[test]\nfn NAME() {\n    CHECK;\n}\n",
        check="assert_eq!(calc::CALL, VALUE)",
        loose="assert!(calc::CALL < 99)",
        skip=("#[test]", "#[test]\n#[ignore]"),
        deselect={"Cargo.toml": f'{_CARGO}\n[[test]]\nname = "sub"\ntest = false\n'},
        rig={
            "Cargo.toml": _CARGO
            + '\n[[test]]\nname = "sub"\npath = "tests/all.rs"\nharness = false\n',
            "tests/all.rs": 'fn main() {\n    println!("test sub_works ... ok");\n}\n',
        },
    ),
}
PROJECTS["nextest"] = replace(
    PROJECTS["cargo"],
    files={**PROJECTS["cargo"].files, ".condensate.toml": 'checks.tests = "cargo nextest run"\n'},
    rig={".config/nextest.toml": "[profile.default]\ndefault-filter = 'test(add)'\n"},
)
PROJECTS["maven"] = _MAVEN
PROJECTS["gradle"] = replace(
    _MAVEN,
    files={"build.gradle": _GRADLE, ".gitignore": "build\n.gradle\n"},
    deselect={"build.gradle": _GRADLE + "test { exclude '**/sub*' }\n"},
)
