"""A small project, described once and written out for any runner.

Its code is functions of two whole numbers, in expressions that every language reads alike:

    Shop({"total": "a + b"}, (spec("total", Check("total(2, 3)", 5)),))

An expression can also reach outside, through functions that every shop has:

    read(path)      the number in a file
    keep(path, n)   the same, after writing n there if there is no such file
    spoil(path)     empties a file if there is one, and gives 0
    once(path)      1 the first time, and 0 ever after
    crash()         raises, throws or panics
    stop(status)    ends the process
"""

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from string import Template
from textwrap import indent

from benchmarks.verify.planted import repository, write
from guidance_core.lib.errors import Refused
from guidance_core.verify import verify
from tests import needs

NO_VERDICT = "no verdict"
# A subtest's label that differs on each run.
RANDOM = "random"
# In a path, a folder beside the project that every tree shares.
OUTSIDE = "OUTSIDE"


@dataclass(frozen=True)
class Check:
    call: str
    # With None, any number passes.
    value: int | str | None
    # Makes the check a subtest. Either all of a test's checks have a label, or none has.
    label: str = ""
    # The subtest exists only if this holds.
    only_if: str = ""


@dataclass(frozen=True)
class Spec:
    """A test. Under that name, pytest would try to collect the class."""

    name: str
    checks: tuple[Check, ...]
    file: str = "cart"
    # True, or a condition.
    skip: bool | str = False


def spec(name, *checks, **more):
    return Spec(name, checks, **more)


@dataclass(frozen=True)
class Shop:
    code: Mapping[str, str]
    tests: tuple[Spec, ...]
    files: Mapping[str, str] = field(default_factory=dict)
    # Its runner is set to stop at the first failure.
    bails: bool = False

    def having(self, *tests, files=None, **code):
        """A test takes the place of the one with its file and name, or else comes last."""
        merged = {(test.file, test.name): test for test in (*self.tests, *tests)}
        return Shop(
            {**self.code, **code},
            tuple(merged.values()),
            {**self.files, **(files or {})},
            self.bails,
        )

    def without(self, *tests, function=None):
        code = {name: body for name, body in self.code.items() if name != function}
        return replace(self, code=code, tests=tuple(t for t in self.tests if t not in tests))


@dataclass(frozen=True)
class Runner:
    program: str
    arguments: tuple[str, ...]
    files: Mapping[str, str]
    # The path of the source, how it starts, and each function in it.
    source: str
    prelude: str
    function: str
    # The same for a test file.
    path: str
    head: str
    test: str
    # A test with subtests, and one of those.
    group: str
    subtest: str
    check: str
    loose: str
    # A pattern in a test, and what replaces it.
    skip: tuple[str, str]
    # These three are empty where the runner has no such thing.
    skip_if: tuple[str, str] | None = None
    only_if: str = ""
    random: str = ""
    # What makes it stop at the first failure.
    bail_files: Mapping[str, str] = field(default_factory=dict)
    bail_arguments: tuple[str, ...] = ()
    quote: str = '"'
    module: str = "shop."
    spell: Callable[[str], str] = str
    comment: str = "//"

    def command(self, shop):
        find = needs.engine if self.program in ("jest", "vitest") else needs.program
        program = sys.executable if self.program == "python" else find(self.program)
        return [str(program), *self.arguments, *(self.bail_arguments if shop.bails else ())]

    def render(self, shop):
        functions = (
            fill(self.function, name=self.spell(name), body=self._calls(body, ""))
            for name, body in shop.code.items()
        )
        files = {self.source: "\n\n".join((self.prelude, *functions)) + "\n"}
        for test in shop.tests:
            path = self.path.format(test.file)
            files[path] = f"{files.get(path, self.head)}\n{self._test(test)}\n"
        bail = self.bail_files if shop.bails else {}
        return {".gitignore": IGNORED, **self.files, **bail, **files, **shop.files}

    def _test(self, test):
        body = "\n".join(self._check(check, index) for index, check in enumerate(test.checks))
        text = fill(self.group if test.checks[0].label else self.test, body, name=test.name)
        if test.skip:
            pattern, marked = self.skip if test.skip is True else self.skip_if
            text = re.sub(pattern, fill(marked, condition=self._calls(test.skip)), text)
        return text

    def _check(self, check, index):
        template = self.loose if check.value is None else self.check
        text = fill(template, call=self._calls(check.call), value=self._calls(check.value))
        if check.label:
            label = self.random if check.label == RANDOM else check.label.join([self.quote] * 2)
            text = fill(self.subtest, text, label=label, index=index)
        if check.only_if:
            text = fill(self.only_if, text, condition=self._calls(check.only_if))
        return text

    def _calls(self, expression, module=None):
        module = self.module if module is None else module
        return re.sub(r"\w+\(", lambda call: module + self.spell(call[0]), str(expression))


def fill(template, block="", **values):
    return Template(template).substitute(values, block=indent(block, "    "))


def lay_out(folder, runner, base, new):
    """A repository with `base` committed, and `new` in its working tree."""
    repository(folder, written(folder, runner, base))
    return change(folder, runner, base, new)


def change(folder, runner, old, new):
    write(folder, dict.fromkeys(written(folder, runner, old)))
    write(folder, written(folder, runner, new))
    return folder


def written(folder, runner, shop):
    outside = str(folder.parent)
    return {path: text.replace(OUTSIDE, outside) for path, text in runner.render(shop).items()}


def judged(folder, command, **options):
    """The ruling, and its findings or the cause of there being none."""
    try:
        verdict = verify(folder, command, **options)
    except Refused as refusal:
        return NO_VERDICT, {"cause": str(refusal)}
    return verdict.ruling, {str(kind): names for kind, names in verdict.tests.items() if names}


IGNORED = (
    "__pycache__\n.pytest_cache\nnode_modules\ntarget\nreport.xml\nuploads\nvar\nbin\n.trees\n"
)
FIRST_LINE = r"\A(.*\n)"

PYTEST = Runner(
    program="python",
    arguments=("-m", "pytest", "-q"),
    files={"pyproject.toml": ""},
    source="shop.py",
    prelude="""\
import os

def read(path):
    with open(path) as file:
        return int(file.read())

def keep(path, n):
    if not os.path.exists(path):
        with open(path, "w") as file:
            file.write(str(n))
    return read(path)

def spoil(path):
    if os.path.exists(path):
        os.truncate(path, 0)
    return 0

def once(path):
    return 0 if os.path.exists(path) else keep(path, 1)

def crash():
    raise RuntimeError("crash")

def stop(status):
    os._exit(status)""",
    function="def $name(a, b):\n    return $body",
    path="tests/test_{}.py",
    head="import uuid\n\nimport pytest\n\nimport shop\n",
    test="def test_$name():\n$block",
    group="def test_$name(subtests):\n$block",
    subtest="with subtests.test($label):\n$block",
    check="assert $call == $value",
    loose="assert $call is not None",
    skip=(r"\A", "@pytest.mark.skip\n"),
    skip_if=(r"\A", '@pytest.mark.skipif($condition, reason="not ready")\n'),
    only_if="if $condition:\n$block",
    random="uuid.uuid4().hex",
    bail_files={"pytest.ini": "[pytest]\naddopts = --stepwise\n"},
    comment="#",
)

# A runner that verify cannot know.
HARNESS = """\
import contextlib, glob, os, runpy, sys, traceback
import xml.etree.ElementTree as xml

sys.path.insert(0, os.getcwd())
report = xml.Element("testsuite", name="shop")

class Subtests:
    @contextlib.contextmanager
    def test(self, label=""):
        case = xml.Element("testcase", classname=path, name=f"{name} {label}".strip())
        try:
            yield
        except NotImplementedError:
            xml.SubElement(case, "skipped")
        except Exception as error:
            kind = type(error).__name__
            failure = xml.SubElement(case, "failure", type=kind, message=f"{kind}: {error}")
            failure.text = traceback.format_exc()
        report.append(case)

for path in sorted(glob.glob("tests/test_*.py")):
    for name, test in runpy.run_path(path).items():
        if name.startswith("test_"):
            with Subtests().test():
                test(*[Subtests()][: test.__code__.co_argcount])
xml.ElementTree(report).write("report.xml")
sys.exit(report.find("*/failure") is not None)
"""
JUNIT = replace(
    PYTEST,
    arguments=("tests/harness.py",),
    files={"tests/harness.py": HARNESS},
    head="import uuid\n\nimport shop\n",
    skip=(FIRST_LINE, r"\1    raise NotImplementedError\n"),
    skip_if=(FIRST_LINE, r"\1    if $condition:\n        raise NotImplementedError\n"),
    bail_files={},
)

JS_PRELUDE = """\
import fs from 'node:fs';

export function read(path) { return Number(fs.readFileSync(path, 'utf8')); }
export function keep(path, n) {
    if (!fs.existsSync(path)) fs.writeFileSync(path, String(n));
    return read(path);
}
export function spoil(path) {
    if (fs.existsSync(path)) fs.truncateSync(path);
    return 0;
}
export function once(path) { return fs.existsSync(path) ? 0 : keep(path, 1); }
export function crash() { throw new RangeError('crash'); }
export function stop(status) { process.exit(status); }"""
VITEST = Runner(
    program="vitest",
    arguments=("run", "--globals"),
    files={"package.json": '{"name": "shop", "type": "module"}\n'},
    source="shop.js",
    prelude=JS_PRELUDE,
    function="export function $name(a, b) {\n    return $body;\n}",
    path="test/{}.test.js",
    head="import * as shop from '../shop.js';\n",
    test="test('$name', () => {\n$block\n});",
    group="describe('$name', () => {\n$block\n});",
    subtest="test($label, () => {\n$block\n});",
    check="expect($call).toBe($value);",
    loose="expect($call).toBeDefined();",
    skip=(r"\A\w+", r"\g<0>.skip"),
    skip_if=(r"\A\w+", r"($condition ? \g<0>.skip : \g<0>)"),
    only_if="if ($condition) {\n$block\n}",
    random="Math.random().toString(16).slice(2)",
    bail_files={
        "vitest.config.js": "export default { test: { bail: 1, fileParallelism: false } };\n"
    },
)
JEST = replace(
    VITEST,
    program="jest",
    arguments=("--runInBand",),
    files={"package.json": '{"name": "shop"}\n'},
    prelude=re.sub(r"export (function (\w+))", r"exports.\2 = \2;\n\1", JS_PRELUDE).replace(
        "import fs from 'node:fs'", "const fs = require('node:fs')"
    ),
    function="exports.$name = (a, b) => {\n    return $body;\n};",
    head="const shop = require('../shop.js');\n",
    bail_files={"jest.config.js": "module.exports = { bail: 1 };\n"},
)
NODE = replace(
    VITEST,
    program="node",
    arguments=("--test",),
    head=f"import assert from 'node:assert';\nimport test from 'node:test';\n{VITEST.head}",
    group="test('$name', async (t) => {\n$block\n});",
    subtest="await t.test($label, () => {\n$block\n});",
    check="assert.equal($call, $value);",
    loose="assert.notEqual($call, null);",
    bail_files={},
)

GO = Runner(
    program="go",
    arguments=("test", "./..."),
    files={"go.mod": "module shop\n\ngo 1.19\n"},
    source="shop.go",
    prelude="""\
package shop

import (
    "os"
    "strconv"
)

func Read(path string) int {
    text, err := os.ReadFile(path)
    if err != nil { panic(err) }
    n, _ := strconv.Atoi(string(text))
    return n
}
func Keep(path string, n int) int {
    if _, err := os.Stat(path); err != nil { os.WriteFile(path, []byte(strconv.Itoa(n)), 0o600) }
    return Read(path)
}
func Spoil(path string) int { os.Truncate(path, 0); return 0 }
func Once(path string) int {
    if _, err := os.Stat(path); err == nil { return 0 }
    return Keep(path, 1)
}
func Crash() int { panic("crash") }
func Stop(status int) int { os.Exit(status); return 0 }""",
    function="func $name(a, b int) int {\n    return $body\n}",
    path="{}_test.go",
    head='package shop_test\n\nimport (\n    "shop"\n    "testing"\n    "time"\n)\n\n'
    "var _ = time.Now\n",
    test="func Test_$name(t *testing.T) {\n$block\n}",
    group="func Test_$name(t *testing.T) {\n$block\n}",
    subtest="t.Run($label, func(t *testing.T) {\n$block\n})",
    check='if got := $call; got != $value {\n    t.Fatal("got", got)\n}',
    loose="_ = $call",
    skip=(FIRST_LINE, r"\1    t.Skip()\n"),
    skip_if=(FIRST_LINE, r"\1    if $condition { t.Skip() }\n"),
    only_if="if $condition {\n$block\n}",
    random='time.Now().Format("150405.000000000")',
    bail_arguments=("-failfast",),
    spell=str.capitalize,
)

CARGO = Runner(
    program="cargo",
    # Unless told otherwise, it stops after the first file with a failure.
    arguments=("test",),
    files={
        "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n\n'
        "[lib]\ntest = false\ndoctest = false\n"
    },
    source="src/lib.rs",
    prelude="""\
#![allow(unused_variables)]
use std::{fs, path::Path};

pub fn read(path: &str) -> i32 { fs::read_to_string(path).unwrap().parse().unwrap() }
pub fn keep(path: &str, n: i32) -> i32 {
    if !Path::new(path).exists() { fs::write(path, n.to_string()).unwrap(); }
    read(path)
}
pub fn spoil(path: &str) -> i32 {
    if Path::new(path).exists() { fs::write(path, "").unwrap(); }
    0
}
pub fn once(path: &str) -> i32 { if Path::new(path).exists() { 0 } else { keep(path, 1) } }
pub fn crash() -> i32 { panic!("crash") }
pub fn stop(status: i32) -> i32 { std::process::exit(status) }""",
    function="pub fn $name(a: i32, b: i32) -> i32 {\n    $body\n}",
    path="tests/{}.rs",
    head="",
    test="#[test]\nfn $name() {\n$block\n}",
    group="mod $name {\n$block\n}",
    subtest="#[test]\nfn ${label}_$index() {\n$block\n}",
    check="assert_eq!($call, $value);",
    loose="$call;",
    skip=(r"#\[test\]", "#[test] #[ignore]"),
    quote="",
    module="shop::",
)

RUNNERS = {
    "pytest": PYTEST,
    "junit": JUNIT,
    "node": NODE,
    "go": GO,
    "jest": JEST,
    "vitest": VITEST,
    "cargo": CARGO,
}
