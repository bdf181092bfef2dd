"""The pytest plugin of `condensate verify`: runs the files asked for, and reports each test."""

from __future__ import annotations

import json
import os
from typing import Any

FILES = json.loads(os.environ.get("CONDENSATE_VERIFY_FILES", "null"))


class Chooser:
    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        path = str(collection_path)
        is_test_file = path.endswith(".py") and not path.endswith("__init__.py")
        return True if is_test_file and path not in FILES else None

    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
        # A file that the command itself names is collected whatever the hook above says.
        items[:] = [item for item in items if str(item.path) in FILES]


class Reporter:
    def __init__(self, root: str) -> None:
        self.root = root
        self.path = f"{os.environ['CONDENSATE_VERIFY_REPORTS']}/{os.getpid()}.jsonl"
        self.rows: list[str] = []

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.add(report.nodeid.partition("::")[0], "unloaded")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            self.add(report.nodeid, report.outcome)

    def pytest_sessionfinish(self) -> None:
        with open(self.path, "a") as file:
            file.writelines(self.rows)

    def add(self, node: str, outcome: str) -> None:
        file, _, name = node.partition("::")
        # A rerun plugin has outcomes of its own.
        if outcome in ("passed", "failed", "skipped", "unloaded"):
            self.rows.append(json.dumps([os.path.join(self.root, file), name, outcome]) + "\n")


def pytest_configure(config: Any) -> None:
    # A test may start a pytest of its own, which is no part of this run.
    if "PYTEST_CURRENT_TEST" in os.environ or "CONDENSATE_VERIFY_REPORTS" not in os.environ:
        return
    config.option.continue_on_collection_errors, config.option.maxfail = True, 0
    # The hooks that choose came with pytest 7, as did the stash. An older one runs everything.
    if FILES is not None and hasattr(config, "stash"):
        config.pluginmanager.register(Chooser())
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Reporter(str(config.rootdir)))
