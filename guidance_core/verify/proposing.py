"""Propose a project's checks from its own files. A linter is named only if it is configured."""

import re
from pathlib import Path

from guidance_core.verify import detecting
from guidance_core.verify.git import git

_LAUNCHERS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
_PACKAGE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
# A check, its command, the files that are the tool's own, and its section in a shared file.
_PYTHON_TOOLS = (
    ("lint", "ruff check", {"ruff.toml", ".ruff.toml"}, "ruff"),
    ("lint", "flake8", {".flake8"}, "flake8"),
    ("types", "mypy .", {"mypy.ini", ".mypy.ini"}, "mypy"),
    ("types", "pyright", {"pyrightconfig.json"}, "pyright"),
)
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini")
_SCRIPTS = {"lint": ("lint",), "types": ("typecheck", "type-check", "check-types", "check:types")}
_CONFIGURED_BY = (
    ("npm", "lint", "npx eslint .", r"eslint\.config\.\w+|\.eslintrc(\.\w+)?"),
    ("npm", "types", "npx tsc --noEmit", r"tsconfig\.json"),
    ("go", "lint", "golangci-lint run", r"\.golangci\.\w+"),
    ("cargo", "lint", "cargo clippy --workspace", r"\.?clippy\.toml"),
)

# By language, then by check.
Found = dict[str, dict[str, str]]


def propose(root: Path) -> dict[str, str]:
    """Each check's id and command. The language with the most files has the plain ids."""
    paths = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    names = {path for path in paths if "/" not in path and (root / path).is_file()}

    def read(name: str) -> str:
        return (root / name).read_text("utf-8-sig", "replace") if name in names else ""

    # A script or two does not make a project of another language a Python one.
    tests = detecting.test_commands(root, names, read, ())
    tests = tests or detecting.test_commands(root, names, read, paths)
    found: Found = {kind: {"tests": " ".join(command)} for kind, command in tests.items()}
    _add_python(found, root, names, "\n".join(map(read, _PYTHON_SETTINGS)))
    _add_scripts(found, names, detecting.scripts(read("package.json")))
    for kind, check, command, pattern in _CONFIGURED_BY:
        if any(re.fullmatch(pattern, name) for name in names):
            found.setdefault(kind, {}).setdefault(check, command)
    checks: dict[str, str] = {}
    for kind in sorted(found, key=lambda kind: -detecting.share(paths, kind)):
        for check, command in found[kind].items():
            checks[f"{check}-{kind}" if check in checks else check] = command
    return checks


def _add_python(found: Found, root: Path, names: set[str], settings: str) -> None:
    launcher = next((words for lock, words in _LAUNCHERS.items() if lock in names), "")
    if launcher and "python" in found:
        found["python"]["tests"] = f"{launcher}pytest"
    for check, command, own_files, tool in _PYTHON_TOOLS:
        section = re.search(rf"(?ms)^\[(?:tool\.)?{tool}[.\]].*?(?=^\[|\Z)", settings)
        if not (section or names & own_files):
            continue
        if section and re.search(r"(?m)^(files|packages|modules)\s*=", section[0]):
            command = command.removesuffix(" .")
        in_venv = ".venv/bin/" if (root / ".venv/bin" / tool).exists() else ""
        found.setdefault("python", {}).setdefault(check, f"{launcher or in_venv}{command}")


def _add_scripts(found: Found, names: set[str], scripts: dict[str, object]) -> None:
    manager = next((name for lock, name in _PACKAGE_MANAGERS.items() if lock in names), "npm")
    if "npm" in found:
        # `bun test` is Bun's own runner, and not the script.
        found["npm"]["tests"] = "bun run test" if manager == "bun" else f"{manager} test"
    for check, spellings in _SCRIPTS.items():
        if script := next((name for name in spellings if scripts.get(name)), ""):
            found.setdefault("npm", {})[check] = f"{manager} run {script}"
