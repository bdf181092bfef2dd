"""Makes unittest's runner, and so Django's, run the tests asked for and report on each."""

from __future__ import annotations

import json
import os
import sys
import traceback
from collections.abc import Iterator
from functools import partial
from typing import Any

REPORTS = os.environ.get("CONDENSATE_VERIFY_REPORTS", "")
COPY = os.environ.get("CONDENSATE_VERIFY_COPY", "")
# Set while tests run. A runner that one of them starts is no part of this run.
INSIDE = "CONDENSATE_VERIFY_IN_A_TEST"
MOST_TOLD = 4000


def file_of(module: str) -> str:
    if file := getattr(sys.modules.get(module), "__file__", None):
        return os.path.abspath(str(file))
    stems = [os.path.join(os.path.abspath(top), *module.split(".")) for top in sys.path]
    files = [file for stem in stems for file in (f"{stem}.py", f"{stem}/") if os.path.exists(file)]
    return files[0] if files else module


def place_of(test: Any) -> tuple[str, str]:
    kind = type(test)
    if kind.__name__ == "_FailedTest":
        return file_of(test._testMethodName), ""
    if hasattr(test, "_dt_test"):
        return os.path.abspath(test._dt_test.filename or ""), test.id()
    return file_of(kind.__module__), f"{kind.__qualname__}::{test._testMethodName}"


def told(error: Any) -> dict[str, str]:
    kind, value, trace = error
    lines = [f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(trace)]
    message = f"{kind.__name__}: {value}"
    if "Failed to import test module" in message:
        # It quotes a whole traceback, whose end is the cause.
        return {"message": message.strip().rpartition("\n")[2], "trace": message[-MOST_TOLD:]}
    own = [line for line in lines if line.startswith(COPY) and "-packages/" not in line]
    return {"kind": kind.__name__, "message": message[:MOST_TOLD], "trace": "\n".join(own[:20])}


class Report:
    def __init__(self) -> None:
        with open(f"{REPORTS}/choice.json") as file:
            choice = json.load(file)
        self.lists = choice["lists"]
        self.wanted = None if choice["wanted"] is None else set(map(tuple, choice["wanted"]))
        self.without = set(map(tuple, choice["without"]))
        # Tests may replace `open`, or the whole file system.
        self.file = open(f"{REPORTS}/{os.getpid()}.jsonl", "ab", buffering=0)  # noqa: SIM115
        self.dumps = json.JSONEncoder().encode
        self.waiting: dict[str, tuple[str, str]] = {}
        self.outcomes: dict[str, tuple[str, dict[str, str]]] = {}

    def choose(self, suite: Any) -> None:
        # Django's parallel suite holds others.
        tests = getattr(suite, "subsuites", None) or getattr(suite, "_tests", [])
        tests[:] = list(self._chosen(tests))

    def _chosen(self, tests: list[Any]) -> Iterator[Any]:
        for test in tests:
            if not hasattr(test, "_testMethodName"):
                self.choose(test)
                yield test
                continue
            place = place_of(test)
            files = {file for file, _ in self.wanted or ()} if not place[1] else ()
            if self.wanted is None or {(place[0], ""), place} & self.wanted or place[0] in files:
                if place not in self.without:
                    self.waiting[test.id()] = place
                    yield test
            elif self.lists and place[1]:
                self.write("unseen", *place)

    def note(self, test: Any, event: str, error: Any = None) -> None:
        more = told(error) if error else {}
        if hasattr(test, "test_case"):
            file, name = place_of(test.test_case)
            self.write(event, file, f"{name} [{test._subDescription().strip('[]')[:200]}]", **more)
        elif hasattr(test, "_testMethodName"):
            if self.outcomes.get(test.id(), ("",))[0] != "failed":
                self.outcomes[test.id()] = (event, more)
        else:
            # Such as "setUpClass (shop.tests.Cart)", which ends each test that has yet to run.
            step, _, owner = str(test.id()).rstrip(")").partition(" (")
            lost = [name for name in self.waiting if name.startswith(f"{owner}.")]
            for name in lost:
                self.write(event, *self.waiting.pop(name), **more)
            if not lost:
                self.write(event, file_of(owner.rpartition(".")[0]), f"{owner}::{step}", **more)

    def end(self, test: Any) -> None:
        file, name = place_of(test)
        self.waiting.pop(test.id(), None)
        # With no outcome of its own, it has subtests that failed.
        event, more = self.outcomes.pop(test.id(), ("passed", {}))
        self.write(event if name or event != "failed" else "unloaded", file, name, **more)

    def write(self, event: str, file: str = "", name: str = "", **more: object) -> None:
        row = {"event": event, "file": file, "name": name[:MOST_TOLD], **more}
        self.file.write(self.dumps(row).encode() + b"\n")


def watch(result: Any, report: Report) -> Any:
    def subtest(test: Any, sub: Any, error: Any) -> None:
        report.note(sub, "failed" if error else "passed", error)

    listeners: dict[str, Any] = {
        "startTest": lambda test: report.write("started", *place_of(test)),
        "stopTest": report.end,
        "addFailure": lambda test, error: report.note(test, "failed", error),
        "addError": lambda test, error: report.note(test, "failed", error),
        "addSkip": lambda test, reason: report.note(test, "skipped"),
        "addExpectedFailure": lambda test, error: report.note(test, "skipped"),
        "addUnexpectedSuccess": lambda test: report.note(test, "failed"),
        "addSubTest": subtest,
    }
    for name, listener in listeners.items():
        setattr(result, name, partial(both, listener, getattr(result, name)))
    return result


def both(ours: Any, own: Any, *given: Any, **named: Any) -> Any:
    ours(*given, *named.values())
    return own(*given, **named)


def patch(module: Any) -> None:
    run = module.TextTestRunner.run

    def reporting_run(runner: Any, suite: Any) -> Any:
        if INSIDE in os.environ or "PYTEST_CURRENT_TEST" in os.environ:
            return run(runner, suite)
        report, make = Report(), runner._makeResult
        report.choose(suite)
        runner.failfast = suite.failfast = False
        runner._makeResult = lambda: watch(make(), report)
        os.environ[INSIDE] = "1"
        try:
            result = run(runner, suite)
        finally:
            os.environ.pop(INSIDE, None)
        if not report.waiting:
            report.write("ended", cleared=True)
            # A script would otherwise stop here, and its later tests would never be seen.
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        return result

    module.TextTestRunner.run = reporting_run
