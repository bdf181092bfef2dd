"""The pytest plugin of `condensate verify`: runs the tests asked for, and reports on each."""

from __future__ import annotations

import json
import os
import traceback
from typing import Any

import pytest

REPORTS = os.environ.get("CONDENSATE_VERIFY_REPORTS", "")
COPY = os.environ.get("CONDENSATE_VERIFY_COPY", "")
MOST_TOLD = 4000


def place_of(config: Any, node: str) -> tuple[str, str]:
    file, _, name = node.partition("::")
    path = os.path.normpath(os.path.join(str(config.rootdir), file))
    return (f"{path}/" if os.path.isdir(path) else path), name


def is_part(name: str, whole: str) -> bool:
    return whole in ("", name) or name.startswith((f"{whole}::", f"{whole}["))


class Chooser:
    def __init__(self, choice: dict[str, Any], config: Any) -> None:
        # pytest refuses a command that names a test which this tree lacks. So it gets the file.
        self.named: dict[str, list[str]] = {}
        for number, argument in enumerate(config.args):
            file, _, name = argument.partition("::")
            self.named.setdefault(os.path.abspath(file), []).append(name)
            config.args[number] = file
        config.args[:] = dict.fromkeys(config.args)
        self.lists = choice["lists"]
        self.wanted = None if choice["wanted"] is None else set(map(tuple, choice["wanted"]))
        self.files = {file for file, _ in self.wanted or ()}
        self.without = {tuple(test) for test in choice["without"]}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        chosen = []
        for item in items:
            file, name = place_of(config, item.nodeid)
            if not any(is_part(name, whole) for whole in self.named.get(file, [""])):
                continue
            family = (file, name.partition("[")[0])
            if self.wanted is not None and self.wanted.isdisjoint([(file, ""), family]):
                if self.lists:
                    config.condensate_listed.append((file, name))
            elif (file, name.replace(f"{COPY}/", "")) not in self.without:
                chosen.append(item)
        items[:] = chosen


class FileChooser:
    """Spares the import of the other test files. Its hook's argument came with pytest 7."""

    def __init__(self, files: set[str]) -> None:
        self.files = files

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = str(collection_path)
        is_test_file = path.endswith(".py") and not path.endswith("__init__.py")
        return True if is_test_file and path not in self.files else None


class Tracer:
    """Runs where the test does, which under xdist is another process than the reporter's."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        report = (yield).get_result()
        if call.excinfo:
            frames = traceback.walk_tb(call.excinfo.tb)
            lines = [f"{frame.f_code.co_filename}:{line}" for frame, line in frames]
            own = [line for line in lines if line.startswith(COPY) and "-packages/" not in line]
            kind = call.excinfo.typename
            said = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
            report.condensate = {
                "kind": kind,
                "message": (said or report.longreprtext or kind)[:MOST_TOLD],
                "trace": "\n".join(own[:20]),
            }


class Reporter:
    def __init__(self, config: Any) -> None:
        self.config = config
        # Tests may replace `open`, or the whole file system.
        self.file = open(f"{REPORTS}/{os.getpid()}.jsonl", "ab", buffering=0)  # noqa: SIM115
        self.dumps = json.JSONEncoder().encode
        self.places: dict[str, tuple[str, str]] = {}
        self.reports: dict[str, Any] = {}
        self.finished = 0
        self.has_failure = False

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            lines = report.longreprtext.splitlines()
            said = "\n".join(line[1:] for line in lines if line.startswith("E "))
            file = place_of(self.config, report.nodeid)[0]
            self.has_failure = True
            self.write("unloaded", file, message=(said or report.longreprtext)[:MOST_TOLD])

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.places[nodeid] = place_of(self.config, nodeid)
        self.write("started", *self.places[nodeid])

    def pytest_runtest_logreport(self, report: Any) -> None:
        if context := getattr(report, "context", None):
            values = (f"{key}={value}" for key, value in context.kwargs.items())
            label = ", ".join(filter(None, (context.msg and str(context.msg), *values)))
            self.tell(report, f" [{label[:200]}]")
        elif report.when == "???":
            # xdist has lost a worker, and sends no more on this test.
            self.reports[report.nodeid] = report
            self.pytest_runtest_logfinish(report.nodeid)
        elif report.outcome in ("passed", "failed", "skipped"):
            # Of its set-up, call and teardown, the first failure stands. Else the call or a skip.
            kept = self.reports.get(report.nodeid)
            if not (kept and kept.failed) and (report.when == "call" or not report.passed):
                self.reports[report.nodeid] = report

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if report := self.reports.pop(nodeid, None):
            self.finished += 1
            self.tell(report)
        else:
            # It was only set up, or a plugin is about to run it again.
            self.write("paused", *self.places[nodeid])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        for file, name in self.config.condensate_listed:
            self.write("unseen", file, name)
        if self.finished >= session.testscollected and session.exitstatus in (0, 1, 5):
            # A script would otherwise stop here, and its later tests would never be seen.
            if self.has_failure:
                session.exitstatus = 0
            self.write("ended", cleared=self.has_failure)

    def tell(self, report: Any, subtest: str = "") -> None:
        file, name = self.places.get(report.nodeid) or place_of(self.config, report.nodeid)
        if not report.failed:
            self.write(report.outcome, file, name + subtest)
        elif str(report.longrepr).startswith("contains ") and not hasattr(report, "condensate"):
            # Its subtests have results of their own.
            self.write("passed", file, name)
        else:
            self.has_failure = True
            told = getattr(report, "condensate", {"message": report.longreprtext[:MOST_TOLD]})
            self.write("failed", file, name + subtest, **told)

    def write(self, event: str, file: str = "", name: str = "", **more: object) -> None:
        row = {"event": event, "file": file, "name": name[:MOST_TOLD], **more}
        self.file.write(self.dumps(row).encode() + b"\n")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    # A test may start a pytest of its own, which is no part of this run.
    is_inside = {"PYTEST_CURRENT_TEST", "CONDENSATE_VERIFY_IN_A_TEST"} & os.environ.keys()
    if is_inside or not REPORTS:
        return
    option = config.option
    option.continue_on_collection_errors, option.maxfail = True, 0
    option.stepwise = option.stepwise_skip = option.stepwise_reset = option.lf = False
    with open(f"{REPORTS}/choice.json") as file:
        chooser = Chooser(json.load(file), config)
    if chooser.wanted is not None and hasattr(option, "dist"):
        # Only this process can list, and a few tests are done before a worker has started.
        option.dist, option.tx, option.numprocesses = "no", [], 0
    config.condensate_listed = []
    plugins: list[object] = [chooser, Tracer()]
    if chooser.wanted is not None and not chooser.lists and hasattr(config, "stash"):
        plugins.append(FileChooser(chooser.files))
    if not hasattr(config, "workerinput"):
        plugins.append(Reporter(config))
    for plugin in plugins:
        config.pluginmanager.register(plugin)
