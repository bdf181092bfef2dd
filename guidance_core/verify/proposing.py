"""Propose a project's checks from its own files. A linter is named only if it is configured."""

import re
import shlex
from collections import Counter
from pathlib import Path

from guidance_core.lib.text import json_object
from guidance_core.project_file import MOST_CHECKS, ProjectFile, runs_tests
from guidance_core.verify import runners
from guidance_core.verify.git import git
from guidance_core.verify.languages import language_of
from guidance_core.verify.projects import ROOT, Files
from guidance_core.verify.runners import npm, python

# A check, its command, the files that are the tool's own, and its section in a shared file.
_PYTHON_TOOLS = (
    ("lint", "ruff check", ("ruff.toml", ".ruff.toml"), "ruff"),
    ("lint", "flake8", (".flake8",), "flake8"),
    ("types", "mypy .", ("mypy.ini", ".mypy.ini"), "mypy"),
    ("types", "pyright", ("pyrightconfig.json",), "pyright"),
)
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini")
_SCRIPTS = {"lint": ("lint",), "types": ("typecheck", "type-check", "check-types", "check:types")}
_CONFIGURED_BY = (
    ("javascript", "lint", "npx eslint .", r"eslint\.config\.\w+|\.eslintrc(\.\w+)?"),
    ("javascript", "types", "npx tsc --noEmit", r"tsconfig\.json"),
    ("go", "lint", "golangci-lint run", r"\.golangci\.\w+"),
    ("rust", "lint", "cargo clippy --workspace", r"\.?clippy\.toml"),
)

# A family of languages, a check and its command.
Check = tuple[str, str, str]


def propose(root: Path) -> dict[str, str]:
    """Each check's id and command. The language with the most files has the plain ids."""
    files = files_at(root)
    shares = Counter(language.family for language in map(language_of, files.paths) if language)
    linters: dict[tuple[str, str], str] = {}
    for family, check, command in (*_python_tools(files), *_scripts(files), *_configured(files)):
        linters.setdefault((family, check), command)
    found = [*_tests(files), *((*key, command) for key, command in linters.items())]
    checks: dict[str, str] = {}
    for family, check, command in sorted(found, key=lambda c: (c[1] != "tests", -shares[c[0]])):
        names = (check, f"{check}-{family}", f"{check}-{family}-{len(checks) + 1}")
        checks[next(name for name in names if name not in checks)] = command
    return dict(list(checks.items())[:MOST_CHECKS])


def files_at(root: Path) -> Files:
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return Files(root, set(listed.split("\0")[:-1]))


def commands_of(settings: ProjectFile, files: Files) -> list[str]:
    """All that a stop may run: the project's checks, and its tests if no check names them."""
    detected = [] if any(map(runs_tests, settings.checks)) else _tests(files)
    return list(dict.fromkeys([*(line for *_, line in detected), *settings.checks.values()]))


def _tests(files: Files) -> list[Check]:
    found = []
    for project in sorted(runners.projects_in(files), key=lambda project: project.folder):
        whole = project.workspace or project
        start = "" if whole.folder == ROOT else f"cd {shlex.quote(whole.folder)} && "
        if project.command:
            found.append((project.family, "tests", start + shlex.join(whole.command)))
    return list(dict.fromkeys(found))


def _python_tools(files: Files) -> list[Check]:
    launcher = "".join(f"{word} " for word in python.launcher_of(files, ROOT))
    settings = "\n".join(files.read(ROOT, name) for name in _PYTHON_SETTINGS)
    found = []
    for check, command, own_files, tool in _PYTHON_TOOLS:
        section = re.search(rf"(?ms)^\[(?:tool\.)?{tool}[.\]].*?(?=^\[|\Z)", settings)
        if not (section or any(files.has(ROOT, name) for name in own_files)):
            continue
        if section and re.search(r"(?m)^(files|packages|modules)\s*=", section[0]):
            command = command.removesuffix(" .")
        in_venv = ".venv/bin/" if (files.root / ".venv/bin" / tool).exists() else ""
        found.append(("python", check, f"{in_venv or launcher}{command}"))
    return found


def _scripts(files: Files) -> list[Check]:
    scripts = npm.scripts_of(json_object(files.read(ROOT, "package.json")))
    return [
        (npm.FAMILY, check, f"{npm.manager_of(files, ROOT)} run {name}")
        for check, spellings in _SCRIPTS.items()
        for name in spellings
        if scripts.get(name)
    ]


def _configured(files: Files) -> list[Check]:
    return [
        (family, check, command)
        for family, check, command, pattern in _CONFIGURED_BY
        if any(re.fullmatch(pattern, path) for path in files.paths)
    ]
