"""Seeded properties and a bounded fuzz run of the parsers that read other people's text.

`bin/soak` raises the number of cases.
"""

import json
import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from guidance_core.judge import keyboard, prose
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.shell import Ran, Result, read_command
from host_app.terminal.signals import Parser, Signals

fuzz = settings(
    max_examples=int(os.environ.get("CONDENSATE_TEST_EXAMPLES", 100)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
REVIEW = BUILTIN_PROFILES["review"].checklist
# Lone surrogates too: an engine that cuts a string in the middle of an emoji sends them.
NOISE = st.text(st.characters(exclude_categories=()), max_size=8)


def soup(words, most=40):
    """Text from a format's own words, which reaches far more of a parser than noise alone."""
    word = st.sampled_from([*words.split("¦"), " ", "\n", "\r\n", "\0", "\ud83d"])
    return st.lists(st.one_of(word, word, word, NOISE), max_size=most).map("".join)


BRIEFS = soup("```checklist\n¦```¦~~~¦- a: b\n¦- ¦* ¦[ ]¦id¦: ¦(needs a run)¦profile: ¦\ufeff¦\t")
REPLIES = soup(
    "All tests ¦pass¦not ¦if ¦Now I'll ¦run ¦Let me ¦?¦.¦:¦`¦```¦\"¦> ¦- ¦|¦**¦#¦security¦data loss"
    "¦waiting for ¦+++ b/a.py¦+for x in y:¦✅¦(¦)"
)
COMMANDS = soup(
    "pytest¦go test¦make -j¦ | ¦ || ¦ && ¦;¦&¦tail¦grep¦'¦\"¦`¦$(¦(¦)¦{ ¦}¦<<E¦E¦>¦2>&1¦\\¦#"
    "¦bash -c ¦timeout ¦xargs ¦env ¦if ¦then ¦fi¦for x in ¦do ¦done"
    "¦sed -i ¦git stash¦cd ¦$?¦set -o pipefail"
)
OUTPUTS = soup(
    "1¦0¦99999999999999999999¦ passed¦ failed¦ in 0.1s¦ok  \t¦FAIL¦PASS¦Tests:¦, ¦error¦Ran ¦ tests"
    "¦OK¦test result: ¦\x1b[31m¦===¦exit=¦٣¦²¦Traceback (most recent call last):¦ examples, "
)
RUNNERS = st.sampled_from(
    ["pytest", "go test ./...", "cargo test", "npm test", "rspec", "mvn test", "mix test", "ctest"]
)
IDS = st.from_regex(r"[a-z0-9][a-z0-9_-]{0,39}", fullmatch=True)


@fuzz
@given(BRIEFS)
def test_any_brief_gives_a_list_that_can_be_stored_or_none(brief):
    found = prose.brief_checklist(f"```checklist\n{brief}")
    items = found.items if found else ()
    assert len({item.id for item in items}) == len(items) <= prose.MAX_ITEMS
    assert all(prose.make_item(item.id, item.label).id == item.id for item in items)
    assert b"\0" not in "".join(item.label for item in items).encode()
    requested = keyboard.requested_profile(brief)
    assert requested is None or (requested.isascii() and requested in brief.lower())


@fuzz
@given(
    st.lists(IDS, min_size=1, max_size=20, unique=True),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["- ", "* ", "  - ", "- [ ] "]),
    st.sampled_from(["```checklist", "~~~Checklist", "  ````CHECKLIST"]),
)
def test_a_list_reads_the_same_however_it_is_typed(ids, newline, bullet, fence):
    lines = ["\ufeffReview.", fence, *(f"{bullet}{id.upper()}: check" for id in ids), fence[:-9]]
    found = prose.brief_checklist(newline.join(lines))
    assert [item.id for item in found.items] == ids[: prose.MAX_ITEMS]
    assert sum(found.dropped.values()) == len(ids) - len(found.items)


@fuzz
@given(REPLIES)
def test_a_reply_reads_the_same_with_either_line_ending(reply):
    def reading(text):
        readers = (prose.claims, prose.announces_next_step, prose.asks_user, prose.says_waiting)
        return [read(text) for read in readers], prose.answered_items(text, REVIEW)

    reply = reply.replace("\r", "")
    assert reading(reply) == reading(reply.replace("\n", "\r\n"))
    assert prose.adds_costly_code(reply) is False or "+++" in reply


@fuzz
@given(REPLIES)
def test_nothing_inside_a_code_block_is_a_claim_or_a_plan(quoted):
    reply = f"The log:\n\n~~~~~~~~\n{quoted}\n~~~~~~~~\n"
    assert (prose.claims(reply), prose.announces_next_step(reply)) == ((), False)


@fuzz
@given(COMMANDS, OUTPUTS, st.sampled_from([None, 0, 1, 2, 124, 127, -9]))
def test_any_command_and_output_give_a_consistent_reading(text, output, exit_code):
    command = read_command(text, cwd="/srv/shop")
    assert command.masked <= command.check <= command.runs
    runs = [effect for effect in command.effects(output, exit_code) if isinstance(effect, Ran)]
    assert command.runs or not runs
    json.dumps([run.signature for run in runs])


@fuzz
@given(RUNNERS, OUTPUTS)
def test_no_output_turns_a_real_failure_into_a_pass(runner, output):
    [run] = read_command(runner).effects(output, 1)
    assert run.result is not Result.PASSED


@fuzz
@given(st.integers(1, 10**6), st.integers(0, 10**6), st.integers(0, 2000))
def test_a_summary_with_a_failure_is_one_behind_any_amount_of_output(failed, passed, lines):
    output = "logging\n" * lines + f"{failed} failed, {passed} passed in 1.20s\n"
    [run] = read_command("pytest 2>&1 | tee log").effects(output, 0)
    assert run.result is Result.FAILED


@fuzz
@given(
    soup("\x1b¦\x1b]¦\x1b[¦\x1b\\¦\x07¦0;¦9;¦777;notify;¦133;C¦?1049h¦;¦é"), st.binary(), st.data()
)
def test_any_terminal_stream_gives_short_plain_text_however_it_is_cut(text, junk, data):
    stream = text.encode(errors="surrogatepass") + junk
    cut = data.draw(st.integers(0, len(stream)))
    whole, halves = Parser(Signals()), Parser(Signals())
    whole.feed(stream, 1.0)
    halves.feed(stream[:cut], 1.0)
    halves.feed(stream[cut:], 1.0)
    assert whole.signals == halves.signals
    shown = whole.signals.title + whole.signals.notification
    assert len(shown) <= 600
    assert not {"\x1b", "\x07", "\n"} & set(shown)
