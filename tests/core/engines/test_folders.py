"""An engine is one folder, and each of its parts is loaded only by what needs it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import guidance_core

pytestmark = pytest.mark.process


def python(folder, *arguments):
    variables = {
        "PATH": f"{folder}/bin",
        "HOME": str(folder),
        "CONDENSATE_HOME": f"{folder}/data",
        "CONDENSATE_URL": "http://127.0.0.1:1",
    }
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


def test_a_new_folder_is_a_new_engine(tmp_path):
    core = Path(shutil.copytree(guidance_core.__path__[0], tmp_path / "guidance_core"))
    (core / "engines/newcomer").mkdir()
    for part in (core / "engines/gemini").glob("*.py"):
        text = part.read_text().replace("gemini", "newcomer").replace("Gemini CLI", "Newcomer")
        (core / "engines/newcomer" / part.name).write_text(text)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/newcomer").touch(mode=0o700)

    assert "Newcomer is connected" in python(tmp_path, "-m", "guidance_site", "connect")
    settings = tmp_path / ".newcomer/settings.json"
    off = {"hooksConfig": {"enabled": False}}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | off))
    assert f"{settings} switches all hooks off" in python(tmp_path, "-m", "guidance_site", "doctor")
    known = """
from guidance_core.engines import ADAPTERS
from host_app import agents
print("newcomer" in ADAPTERS, agents.load(".").agents[agents.default_agent()].command)
"""
    assert python(tmp_path, "-c", known) == "True ('newcomer',)\n"
    assert "Newcomer is dis" in python(tmp_path, "-m", "guidance_site", "connect", "--remove")


SERVER = """
import django
django.setup()
import guidance_site.urls
"""
HELP = """
from guidance_site.cli import main
main(["--help"], standalone_mode=False)
"""


@pytest.mark.parametrize("program", [SERVER, HELP], ids=["server", "help"])
def test_only_adapters_are_loaded_unasked(tmp_path, program):
    start = f"import os, sys; sys.path.insert(0, {os.fspath(Path(__file__).parents[3])!r})\n"
    start += "os.environ['DJANGO_SETTINGS_MODULE'] = 'tests.settings'"
    loaded = python(tmp_path, "-c", f"{start}{program}print(*sys.modules)").split()
    assert "guidance_site" in loaded
    parts = {name.split(".")[3] for name in loaded if name.count(".") == 3 and ".engines." in name}
    assert not parts & {"wiring", "doctor", "launch"}
    assert not [name for name in loaded if name.startswith("guidance_core.doctor")]
