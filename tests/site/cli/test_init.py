import pytest
from click.testing import CliRunner

from benchmarks.verify.planted import git, write
from guidance_core.project_file import NAME, parse
from guidance_site.cli import main

TESTS = {"uv.lock": "", "test_a.py": "def test_a(): ..."}
PYTEST = "uv run python -m pytest"


@pytest.fixture
def root(tmp_path, monkeypatch):
    git(tmp_path, "init")
    monkeypatch.setattr("shutil.which", lambda name: f"/bin/{name}")
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    return tmp_path


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        pytest.param(
            {**TESTS, "pyproject.toml": '[tool.ruff.lint]\n[tool.mypy]\nfiles = ["a"]\n'},
            {"tests": PYTEST, "lint": "uv run ruff check", "types": "uv run mypy"},
            id="configured",
        ),
        pytest.param(
            {**TESTS, "pyproject.toml": '[project]\ndependencies = ["ruff", "mypy"]\n'},
            {"tests": PYTEST},
            id="only-installed",
        ),
        pytest.param(
            {
                "package.json": '\ufeff{"scripts": {"test": "vitest run", "lint": "eslint ."}}',
                "pnpm-lock.yaml": "",
                "tsconfig.json": "{}",
            },
            {"tests": "pnpm test", "lint": "pnpm run lint", "types": "npx tsc --noEmit"},
            id="scripts",
        ),
        pytest.param(
            {
                "Cargo.toml": "package.name = 'a'",
                "a.rs": "#[test]",
                "go.mod": "",
                "a.go": "",
                "b.go": "",
                "tools/make.py": "",
            },
            {"tests": "go test ./...", "tests-rust": "cargo test --workspace"},
            id="two-languages",
        ),
        pytest.param(
            {
                "api/manage.py": "",
                "api/shop/tests.py": "",
                "web/pnpm-workspace.yaml": "packages:\n  - 'libs/*'\n",
                "web/package.json": "{}",
                "web/libs/a/package.json": '{"scripts": {"test": "jest"}}',
                "web/libs/b/package.json": '{"scripts": {"test": "mocha"}}',
            },
            {
                "tests": "cd api && python manage.py test --noinput",
                "tests-javascript": "cd web && pnpm -r test",
            },
            id="subfolders",
        ),
        pytest.param({"Cargo.toml": "package.name = 'a'", "a.rs": ""}, {}, id="no-tests"),
        pytest.param({"package.json": "{"}, {}, id="nothing-found"),
    ],
)
def test_it_proposes_what_the_project_has_set_up(root, files, checks):
    write(root, files)
    result = CliRunner().invoke(main, ["init"])
    assert parse((root / NAME).read_text()).checks == checks
    assert "commit the file" in result.output


def test_it_never_overwrites(root):
    (root / NAME).write_text("# mine")
    result = CliRunner().invoke(main, ["init"])
    assert (result.exit_code, (root / NAME).read_text()) == (1, "# mine")
    assert "already exists" in result.output
