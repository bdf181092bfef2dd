"""Commands of the sort that agents write, each with its four labels."""

from pathlib import Path

import pytest

from guidance_core.judge.shell import read_command

ROWS = Path(__file__).with_name("labelled_commands.txt").read_text("utf-8").splitlines()[1:]


@pytest.mark.parametrize("row", ROWS)
def test_labels(row):
    expected, text = row.split(" ", 1)
    command = read_command(text.replace("⏎", "\n"))
    labels = {"R": command.runs, "E": command.edits, "C": command.check, "M": command.masked}
    assert "".join(letter if is_set else "-" for letter, is_set in labels.items()) == expected
