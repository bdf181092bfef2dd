"""Which tests a run takes. A test's folder and fixtures give its markers, so none is forgotten."""

import os
from pathlib import Path

import pytest

from tests import needs

TESTS = Path(__file__).parent
FOLDERS = {
    "e2e": "e2e",
    "browser": "browser",
    "core/verify": "process",
    "host/hub": "process",
    "host/loop": "process",
    "host/terminal": "process",
    "site/faults": "process",
}
PROCESS_FIXTURES = {"installation", "install", "cluster", "server", "machine"}
DATABASE_FIXTURES = {"db", "transactional_db", "installation"}
SLOW = ("e2e", "browser", "process")
# The host is off on PostgreSQL, and what a browser adds to a page needs no second database.
# Nor do the pipes, the logs, a proxy, the service file or a shutdown.
SQLITE_ONLY = (
    "host",
    "browser",
    "site/cli/test_pipes.py",
    "site/cli/test_service.py",
    "site/operations/test_logs.py",
    "site/operations/test_proxy.py",
    "site/operations/test_shutdown.py",
)


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every lane, not only the quick one")


def names_tests(config):
    return config.args_source == pytest.Config.ArgsSource.ARGS


def is_quick_run(config):
    return not (config.getoption("--all") or config.getoption("-m") or names_tests(config))


def lane_of_folder(path):
    lanes = (lane for folder, lane in FOLDERS.items() if path.is_relative_to(TESTS / folder))
    return next(lanes, None)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    if names_tests(config):
        return 0
    cores = min(os.cpu_count() or 1, 8)
    # The slow lanes spend much of their time waiting for another process.
    is_busy = is_quick_run(config) or config.getoption("-m") == "database"
    return cores if is_busy else min(2 * cores, 8)


def pytest_ignore_collect(collection_path, config):
    """Importing Playwright and the rigs would cost each worker seconds."""
    return True if is_quick_run(config) and lane_of_folder(collection_path) else None


def pytest_itemcollected(item):
    fixtures = set(item.fixturenames)
    if lane := lane_of_folder(item.path):
        item.add_marker(lane)
    elif fixtures & PROCESS_FIXTURES:
        item.add_marker("process")
    elif not any(map(item.get_closest_marker, SLOW)):
        item.add_marker("quick")
    uses_database = fixtures & DATABASE_FIXTURES or item.get_closest_marker("django_db")
    is_sqlite_only = any(item.path.is_relative_to(TESTS / name) for name in SQLITE_ONLY)
    if uses_database and not is_sqlite_only and not fixtures & {"cluster", "database_url"}:
        item.add_marker("database")


def pytest_collection_modifyitems(config, items):
    if is_quick_run(config):
        slow = [item for item in items if not item.get_closest_marker("quick")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item.get_closest_marker("quick")]


def pytest_report_header(config):
    if is_quick_run(config):
        return "lane: quick (bin/test --all runs every lane)"
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refusing_a_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refusing_a_skip((yield))


def refusing_a_skip(report):
    if report.skipped and os.environ.get("CONDENSATE_TEST_STRICT") == "1":
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
        if needs.NO_CORPUS not in reason:
            report.outcome = "failed"
            report.longrepr = f"{reason} (CONDENSATE_TEST_STRICT=1 allows no skip)"
    return report
