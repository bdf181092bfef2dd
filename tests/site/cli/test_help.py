import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from guidance_site.cli import main


def test_help_lists_what_each_command_says_of_itself():
    context = click.Context(main)
    commands = {name: main.get_command(context, name) for name in main.list_commands(context)}
    loaded = CliRunner().invoke(click.Group(commands=commands), ["--help"]).output
    listed = CliRunner().invoke(main, ["--help"]).output
    assert listed.partition("Commands:")[2] == loaded.partition("Commands:")[2] != ""


@pytest.mark.process
def test_help_imports_no_command():
    code = (
        "import sys; from guidance_site.cli import main; "
        "main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith(("guidance_site.cli.", "django"))] == []
