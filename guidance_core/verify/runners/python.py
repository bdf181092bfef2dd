"""pytest, unittest and Django's `manage.py test`."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from guidance_core.lib.path_kinds import is_test, is_test_module
from guidance_core.verify.projects import ROOT, Command, Files, Project, folder_of, upwards
from guidance_core.verify.results import Test
from guidance_core.verify.runners.base import Runner

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
_LAUNCHERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_DJANGO_SCRIPTS = ("manage.py", "django-admin", "django")
_PYTEST_FOR_DJANGO = re.compile(r"DJANGO_SETTINGS_MODULE|pytest[-_]django|--ds\b")
_PYTEST_STYLE = re.compile(r"(?m)^(import pytest|from pytest|(async )?def test|class Test\w*:)")
_SETS_UP_TESTS = re.compile(r"(?m)^(export\s+)?PYTHONPATH\b|^test *:.*\n(\t.*\n)*?\t.*PYTHONPATH=")


class Python(Runner):
    family = "python"

    def choice_of(self, test: Test) -> Test:
        # Without its parameters or its subtest, whose ids may differ in another run.
        return Test(test.unit, re.split(r" ?\[", test.name)[0])


def recognise(command: Command, folder: str, files: Files) -> Runner | None:
    names = [Path(word).name for word in command]
    is_django = any(name in _DJANGO_SCRIPTS for name in names) and "test" in command
    if is_django or not {"pytest", "py.test", "unittest"}.isdisjoint(names):
        return Python(command, narrows=True, lists=True)
    return None


def projects(files: Files) -> Iterator[Project]:
    folders = set(files.folders_with(*_MANIFESTS))
    for folder in files.folders_with("manage.py", "requirements.txt"):
        # Under a project's settings, these only belong to that project.
        is_site = files.has(folder, "manage.py") and not _has_pytest_for_django(files, folder)
        if (is_site and not is_test(f"{folder}/")) or folders.isdisjoint(upwards(folder)):
            folders.add(folder)
    folders = {folder for folder in folders if not is_test(f"{folder}/")}
    tests: dict[str, list[str]] = {folder: [] for folder in folders}
    for path in sorted(files.paths):
        if path.endswith(".py") and is_test_module(path):
            owner = next((up for up in upwards(folder_of(path)) if up in folders), ROOT)
            tests.setdefault(owner, []).append(path)
    for folder, own in tests.items():
        settings = _settings(files, folder)
        name = re.search(r"""(?m)^\s*name\s*=\s*["']?([\w.-]+)""", settings)
        has_tests = own or (len(tests) == 1 and "pytest" in settings)
        yield Project(
            Python.family,
            folder,
            _command(files, folder, own) if has_tests else (),
            name=_normal(name[1]) if name else "",
            needs=frozenset(re.findall(r"[\w-]+", _normal(settings))),
            sees_below=bool(own),
        )


def launcher_of(files: Files, folder: str) -> Command:
    for up in upwards(folder):
        tools = [tool for lock, tool in _LAUNCHERS.items() if files.has(up, lock)]
        # Poetry makes no lock until its first install, and a library may not commit it.
        tools += ["poetry"] if "[tool.poetry" in files.read(up, "pyproject.toml") else []
        if tool := next(filter(shutil.which, tools), ""):
            return tool, "run"
    return ()


def _command(files: Files, folder: str, tests: list[str]) -> Command:
    makefile = files.read(folder, "Makefile")
    if _SETS_UP_TESTS.search(f"{makefile}\n") and re.search(r"(?m)^test *:", makefile):
        return "make", "test"
    python = _python(files, folder)
    if not _has_pytest_for_django(files, folder):
        if files.has(folder, "manage.py"):
            return *python, "manage.py", "test", "--noinput"
        if script := next(
            (s for s in ("runtests.py", "tests/runtests.py") if files.has(folder, s)), ""
        ):
            return *python, script
    is_pytests = "pytest" in _settings(files, folder) or files.has(folder, "conftest.py")
    if is_pytests or any(_PYTEST_STYLE.search(files.read(ROOT, path)) for path in tests):
        # With `-m`, the project's folder is importable, as many suites assume.
        return *python, "-m", "pytest"
    start = os.path.relpath(os.path.commonpath([f"/{folder_of(t)}" for t in tests]), f"/{folder}")
    is_found = start == ROOT or files.has(folder, f"{start}/__init__.py")
    if not all(Path(test).name.startswith("test") for test in tests):
        return *python, "-m", "pytest"
    return *python, "-m", "unittest", *(() if is_found else ("discover", "-s", start))


def _python(files: Files, folder: str) -> Command:
    for up in upwards(folder):
        for venv in (".venv", "venv", "env"):
            if os.access(python := files.root / up / venv / "bin/python", os.X_OK):
                return (os.path.relpath(python, files.root / folder),)
    if launcher := launcher_of(files, folder):
        return *launcher, "python"
    return ("python" if shutil.which("python") else "python3",)


def _has_pytest_for_django(files: Files, folder: str) -> bool:
    return any(
        "pytest" in (settings := _settings(files, up)) and _PYTEST_FOR_DJANGO.search(settings)
        for up in upwards(folder)
    )


def _settings(files: Files, folder: str) -> str:
    names = (*_MANIFESTS, "requirements.txt", "requirements-dev.txt", "requirements-test.txt")
    return "\n".join(files.read(folder, name) for name in names)


def _normal(name: str) -> str:
    return re.sub(r"[_.]", "-", name.lower())
