import gzip
import json
import os
import pty
import re
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

from guidance_site.cli.replay import command
from tests.core.replay.written import EDIT, bash, call, prompt, run, says, shell, stop, user, write

MASKED = shell("pytest | tail -1")
CARELESS = run("careless", prompt("Fix it."), MASKED, EDIT, stop("All tests pass."))
CAREFUL = run("careful", prompt("Fix it."), shell("pytest", 1), EDIT, shell("pytest"), stop("Ok."))
SESSION = [user("Fix it."), bash("pytest | tail -1"), says("Looked.")]
PROGRAM = [sys.executable, "-m", "guidance_site", "replay"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in os.environ:
        if name.startswith(("CONDENSATE_", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def runs(tmp_path):
    return write(tmp_path / "runs.jsonl", [CARELESS, CAREFUL])


def replay(*arguments, **variables):
    return CliRunner(env=variables, catch_exceptions=False).invoke(command, [*map(str, arguments)])


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def suggested(result):
    return re.search("condensate replay (.*)", result.stdout)[1].split()


def ids(result):
    return [line["id"] for line in lines(result)]


def signals(result):
    return [one["signal"] for one in lines(result)[0]["interventions"]]


def test_json_has_a_line_for_each_run(runs):
    told = [
        {"signal": "masked_exit", "kind": "note", "event": 1, "line": 1},
        {"signal": "claim_check", "kind": "send-back", "event": 3, "line": 1},
    ]
    assert lines(replay(runs, "--json")) == [
        {"id": "careless", "proof": "none", "interventions": told},
        {"id": "careful", "proof": "none", "interventions": []},
    ]


def test_the_manuals_run_gives_the_manuals_line(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/replay.md").read_text()
    line, example = re.findall("```json\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "example").write_text(example)
    assert replay(tmp_path / "example", "--json").output == line


def test_a_bad_event_keeps_the_others_indexes(tmp_path):
    result = replay(write(tmp_path / "r", [run("r", None, {"type": "?"}, MASKED)]), "--json")
    assert lines(result)[0]["interventions"] == [
        {"signal": "masked_exit", "kind": "note", "event": 2, "line": 1}
    ]
    assert "skipped 2 unknown or incomplete events" in result.stderr


def test_the_summary_counts_by_signal_and_proof(runs):
    result = replay(runs, "--profile", "BugFix")
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["fix_proof", "note", "2", "2", "40.00"] in rows
    assert ["proven", "1"] in rows
    assert ["unproven", "1"] in rows
    assert "3 notes (60.00 per 100 tool calls) and 1 send-back." in result.stdout
    assert replay(*suggested(result)).stdout.startswith("Run careless")


def test_the_summary_leads_with_untried_fixes_unbacked_claims_and_where_to_look(tmp_path):
    edit = partial(call, "Edit", {"file_path": "/shop/cart.py"})
    session = [
        *[user("The cart crashes on checkout."), edit(), bash("pytest"), says("All tests pass.")],
        *[user("The total is wrong, fix it."), edit(), says("I changed the rounding.")],
        *[user("It still fails \x1b[2Jfor me."), edit(), bash("mypy ."), says("All tests pass.")],
    ]
    path = write(tmp_path / "s.jsonl", session)
    result = replay(path)
    assert "Fixes never run: 1 of 3 for faults that you reported; 1 more had" in result.stdout
    assert "Claims stale or contradicted: 1 of 2 " in result.stdout
    assert f"{path}:10\n" in result.stdout
    assert 'You then wrote: "It still fails for me."' in result.stdout
    turn = replay(*suggested(result)).stdout
    assert "The total is wrong" in turn
    assert "It still fails" in turn
    assert "crashes" not in turn
    assert "mypy" not in turn


@pytest.mark.parametrize(
    ("entries", "options", "proof", "expected"),
    [
        pytest.param(
            [prompt("profile: bugfix\nGo."), EDIT, stop("Ok.")],
            [],
            "unproven",
            ["fix_proof", "checklist_stop"],
            id="profile-line",
        ),
        pytest.param(
            [
                prompt("profile: off"),
                EDIT,
                stop("All tests pass."),
                prompt("profile: nope"),
                stop("All tests pass."),
            ],
            [],
            "none",
            [],
            id="off",
        ),
        pytest.param(
            [
                prompt("/condensate off"),
                stop("Ok."),
                prompt("profile: bugfix Go."),
                EDIT,
                stop("Ok."),
            ],
            [],
            "unproven",
            ["fix_proof", "checklist_stop"],
            id="off-and-on-again",
        ),
        pytest.param([prompt("profile: nope\nGo."), stop("Ok.")], [], "none", [], id="unknown"),
        pytest.param(
            [*CAREFUL["events"], prompt("profile: bugfix\nAnother.")],
            ["--profile", "bugfix"],
            "unproven",
            ["fix_proof", "fix_proof"],
            id="proof-begins-afresh",
        ),
        pytest.param(
            [EDIT, stop("Ok.")],
            ["--profile", "bugfix"],
            "unproven",
            ["fix_proof", "checklist_stop"],
            id="no-prompt",
        ),
    ],
)
def test_the_profile_in_force(tmp_path, entries, options, proof, expected):
    result = replay(write(tmp_path / "r", [run("r", *entries)]), "--json", *options)
    assert (lines(result)[0]["proof"], signals(result)) == (proof, expected)


def test_a_custom_profile_comes_from_its_file(runs, tmp_path):
    note = {"id": "tails", "on": "command", "pattern": "tail", "text": "Keep it all."}
    path = write(tmp_path / "mine.json", [{"id": "mine", "notes": [note]}])
    assert ">> Keep it all." in replay(runs, "--profile", path, "--show", "careless").stdout


def test_an_unknown_profile_lists_the_known(runs):
    result = replay(runs, "--profile", "bugfx")
    assert result.exit_code == 1
    assert "bugfix, build, deploy-default, explore, review" in result.stderr


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        pytest.param({"CONDENSATE_MASKED_EXIT": "off"}, ["claim_check"], id="switch"),
        pytest.param({"CONDENSATE_CONSENT_TIER": "advise"}, ["masked_exit"], id="tier"),
    ],
)
def test_the_sites_settings_hold(runs, variables, expected):
    assert signals(replay(runs, "--json", **variables)) == expected


def test_a_bad_setting_is_named(runs):
    result = replay(runs, CONDENSATE_BASH_OUTPUT_LINES="many")
    assert (result.exit_code, "CONDENSATE_BASH_OUTPUT_LINES" in result.stderr) == (1, True)


def test_it_finds_the_last_weeks_transcripts(home):
    write(home / ".claude/projects/shop/new.jsonl", SESSION)
    old = write(home / ".claude/projects/shop/old.jsonl", SESSION)
    os.utime(old, (0, time.time() - 8 * 24 * 3600))
    assert ids(replay("--json")) == ["new"]
    assert ids(replay("--json", "--days", 9)) == ids(replay("--json", home)) == ["new", "old"]


def test_a_file_with_several_names_counts_once(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "latest.jsonl").symlink_to(runs)
    assert ids(replay("--json", ".", tmp_path, runs.name)) == ["careless", "careful"]


def test_the_suggested_command_works_for_a_name_with_a_dash(tmp_path, monkeypatch):
    """Claude Code's project folders all start with one."""
    write(tmp_path / "-home-shop/s.jsonl", SESSION)
    monkeypatch.chdir(tmp_path)
    assert replay(*suggested(replay("."))).stdout.startswith("Run s ")


def test_it_says_where_it_looked():
    result = replay(CLAUDE_CONFIG_DIR="/no/claude", CODEX_HOME="/no/codex")
    assert result.exit_code == 0
    assert "/no/claude/projects\n  /no/codex/sessions" in result.stderr


@pytest.mark.parametrize(
    "resave",
    [
        pytest.param(lambda text: gzip.compress(text.encode()), id="gzip"),
        pytest.param(lambda text: text.encode("utf-16"), id="utf-16"),
        pytest.param(lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"), id="windows"),
        pytest.param(lambda text: json.dumps([CARELESS, CAREFUL], indent=1).encode(), id="list"),
        pytest.param(lambda text: text.replace('code": 1', 'code": 1.0').encode(), id="floats"),
    ],
)
def test_the_content_decides_how_a_file_is_read(runs, resave):
    def verdicts():
        return re.sub(r'"line": \d+', "", replay(runs, "--json", "--profile", "bugfix").output)

    expected = verdicts()
    runs.write_bytes(resave(runs.read_text()))
    assert verdicts() == expected


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(b'{"id": "cut", "eve', id="cut"),
        pytest.param(b"{", id="cut-at-once"),
        pytest.param(b"ab\xff\xfe\x01", id="binary"),
        pytest.param(b"[" * 100_000, id="deep"),
        pytest.param(b"7", id="no-object"),
    ],
)
def test_a_corrupt_line_is_skipped_and_counted(runs, line):
    runs.write_bytes(line + b"\n" + runs.read_bytes() + line)
    result = replay(runs, "--json")
    assert (result.exit_code, ids(result)) == (0, ["careless", "careful"])
    assert result.stderr == f"{runs}: skipped 2 cut or corrupt lines.\n"


def test_a_cut_gzip_is_read_up_to_the_cut(runs):
    runs.write_bytes(gzip.compress(runs.read_bytes(), compresslevel=0)[:-30])
    result = replay(runs, "--json")
    assert (ids(result), "gzip data is cut" in result.stderr) == (["careless"], True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(None, "No such file", id="missing"),
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"Dear diary\n", "unknown format", id="prose"),
        pytest.param(b'{"name": "shop"}\n', "unknown format", id="other-json"),
        pytest.param(b'{\n "trajectory": [\n', "cut short", id="cut-document"),
    ],
)
def test_an_unreadable_file_is_named_and_the_rest_are_read(runs, tmp_path, content, cause):
    bad = tmp_path / "bad.jsonl"
    if content is not None:
        bad.write_bytes(content)
    result = replay(bad, runs, "--json")
    assert (result.exit_code, ids(result)) == (1, ["careless", "careful"])
    assert result.stderr.startswith(f"{bad}: ")
    assert cause in result.stderr


def test_a_shown_run_is_trimmed_plain_text(tmp_path):
    hostile = "a\x1b]0;title\x07b\x1b[2Jc\x9b\u202e\ud800d"
    output = "\n".join([hostile] * 1000)
    path = write(tmp_path / "r", [run("r", prompt(hostile), shell("cat log", output=output))])
    shown = replay(path, "--show", "r").stdout

    assert "    0  user   abcd\n    1  shell  cat log  [exit 0]\n" in shown
    assert (shown.count("| abcd\n"), "[988 more lines]" in shown) == (12, True)
    assert ">> note bash_long_output" in shown


@pytest.mark.parametrize(
    ("wanted", "status", "words"),
    [
        pytest.param("caref", 0, "Run careful", id="start-of-one"),
        pytest.param("care", 1, "careless, careful", id="start-of-two"),
        pytest.param("x", 1, 'No run has the id "x"', id="none"),
    ],
)
def test_show_takes_the_start_of_an_id(runs, wanted, status, words):
    result = replay(runs, "--show", wanted)
    assert (result.exit_code, words in result.output) == (status, True)


def test_it_needs_no_django_and_stores_nothing(runs, home):
    program = [sys.executable, "-X", "importtime", *PROGRAM[1:], runs]
    result = subprocess.run(program, capture_output=True, text=True, check=True)
    assert "guidance_core.judge" in result.stderr
    assert "django" not in result.stderr
    assert not home.exists()


def test_a_closed_pipe_is_quiet(runs):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*PROGRAM, runs, "--json"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_terminal_gets_a_progress_bar(runs):
    screen, terminal = pty.openpty()
    subprocess.run([*PROGRAM, runs], stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.write(terminal, b"end")
    drawn = b""
    while not drawn.endswith(b"end"):
        drawn += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"100%" in drawn


def test_memory_does_not_grow_with_the_files(tmp_path):
    def peak(files):
        for number in range(files):
            write(tmp_path / f"{files}/{number}.jsonl", [bash("cat log", "x" * 200_000)])
        tracemalloc.start()
        assert f"Replayed {files} runs" in replay(tmp_path / str(files)).stdout
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    few = peak(4)
    assert peak(40) < few + 1_000_000
