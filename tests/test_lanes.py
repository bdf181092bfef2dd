import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.process

FILES = {
    "conftest.py": """
import pytest
pytest_plugins = ["tests.lanes"]
@pytest.fixture
def installation(): pass
""",
    "test_mixed.py": """
def test_plain(): pass
def test_served(installation): pass
""",
    "e2e/test_story.py": "def test_story(): pass",
    "host/test_page.py": "def test_page(installation): pass",
}


@pytest.fixture
def run(tmp_path):
    """Runs pytest on a small suite that has the real lanes and markers."""
    here = Path(__file__).parent
    for name, text in FILES.items():
        (tmp_path / "tests" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tests" / name).write_text(text)
    for name in ("lanes.py", "needs.py", "postgres.py", "../pyproject.toml"):
        shutil.copy(here / name, tmp_path / "tests" / name)

    def run(*arguments, strict=""):
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CONDENSATE_TEST_STRICT": strict}
        options = ["-rA", "-o", "addopts=--import-mode=importlib --strict-markers"]
        command = [sys.executable, "-m", "pytest", *options, *arguments]
        output = subprocess.run(
            command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True
        ).stdout
        lines = [line.split() for line in output.splitlines() if "::test_" in line]
        return {words[1].rpartition("::test_")[2]: words[0] for words in lines}

    return run


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "plain"),
        ("--all", "plain served story page"),
        ("tests/test_mixed.py", "plain served"),
        ("tests/e2e/test_story.py", "story"),
        ("-m process", "served page"),
        ("-m database", "served"),
    ],
)
def test_a_run_takes_its_lanes(run, arguments, expected):
    assert run(*arguments.split()) == dict.fromkeys(expected.split(), "PASSED")


def test_a_strict_run_fails_every_skip_but_that_of_the_corpus(run, tmp_path):
    (tmp_path / "tests/test_skips.py").write_text("""
import pytest
from tests import needs
def test_program(): needs.program("no-such-program")
@pytest.mark.skip
def test_marked(): pass
def test_corpus(): needs.corpus()
""")
    assert run() == {"plain": "PASSED"}
    assert run(strict="1") == {"plain": "PASSED", "program": "FAILED", "marked": "ERROR"}
