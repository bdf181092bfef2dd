import json

import pytest
from click.testing import CliRunner

from guidance_site.cli import main

BAD_LINES = {
    "json": (b"{", "not JSON"),
    "shape": (b"[]", 'expected an object with "command" or "text", or with "message"'),
    "type": (b'{"text": 3}', '"text" must be a string'),
    "message-type": (b'{"message": null}', '"message" must be a string'),
    "encoding": (b"\xff", "not UTF-8"),
    "depth": (b"[" * 200_000, "nested too deeply"),
}
PLAIN = {
    "command": (["pytest | tail"], None, "exit status is masked"),
    "reply": (["--reply", "All tests pass."], None, "It claims that tests pass."),
    "clause": (
        ["--reply", "Done, and the README says tests pass."],
        None,
        '"the readme says tests pass."\n    subject: tests, result: passes, polarity: affirmed, '
        "tense: present, speaker: document -> nothing",
    ),
    "row": (["--reply", "I'll fix it."], None, "tense: next, speaker: agent -> next step"),
    "message": (["--message", "Still broken."], None, "an earlier fix did not work"),
    "stdin": ([], '{"text": "Let me fix it."}', "It stops early"),
}


def explain(*arguments, stdin=None):
    return CliRunner().invoke(main, ["explain", *arguments], input=stdin)


def test_it_prints_a_json_line_for_each():
    result = explain("--json", stdin='\ufeff{"command": "pytest | tail"}\r\n\n{"text": "Done."}')
    assert result.exit_code == 0
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"runs": True, "edits": False, "check": True, "masked": True},
        {"claims_pass": False, "stops_early": False},
    ]


@pytest.mark.parametrize(("line", "cause"), BAD_LINES.values(), ids=BAD_LINES)
def test_a_bad_line_is_named_and_the_rest_go_on(line, cause):
    result = explain("--json", stdin=b"\n" + line + b'\n{"text": "Tests pass."}\n')
    error, reading = map(json.loads, result.stdout.splitlines())
    assert error["error"].startswith(f"line 2: {cause}")
    assert reading["claims_pass"]
    assert result.exit_code == 1


@pytest.mark.parametrize(("arguments", "stdin", "words"), PLAIN.values(), ids=PLAIN)
def test_it_explains_in_plain_words(arguments, stdin, words):
    assert words in explain(*arguments, stdin=stdin).stdout


def test_it_reads_a_message():
    result = explain("--json", stdin='{"message": "The export crashes."}')
    assert json.loads(result.stdout) == {"reports_fault": True, "still_fails": False}
