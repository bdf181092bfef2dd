"""No sequence of events makes the judge exceed its bounds."""

import json
import os
import random
from collections import Counter
from dataclasses import replace

from guidance_core.judge import State
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.decisions import Kind
from guidance_core.judge.events import BackgroundTask, Compaction, EnginePrompt, Prompt, Stop
from tests.core.judge.play import EDIT, GREEN, READ, RED, Session, edit, prompt, shell, stop, todos

ITEMS = ["correctness", "security", "data-loss", "performance", "contract", "api"]
PROMPTS = [prompt(), prompt("```checklist\n- api: changes\n- security: holes (needs a run)\n```")]
TOOLS = [
    *(RED, GREEN, EDIT, READ, edit("tests/test_a.py"), todos(True), todos(True, True)),
    *(shell("pytest | head -1"), shell("make -j", seconds=90), shell("cat a", "x\n" * 500)),
    *(shell("git stash"), shell("git stash pop"), Compaction(), EnginePrompt()),
]
ONCE_ONLY = ("brief_checklist", "fix_proof", "input_timing")
# `bin/soak` raises it.
SEEDS = int(os.environ.get("CONDENSATE_TEST_EXAMPLES", 100)) // 2


def next_event(chance, last_send_back):
    roll = chance.random()
    if roll < 0.04:
        return chance.choice(PROMPTS)
    if roll < 0.10 and last_send_back:
        return prompt(last_send_back)
    if roll < 0.55:
        return chance.choice(TOOLS)
    lines = [f"{chance.choice(ITEMS)}: fine", "All tests pass.", "Now I'll run the linter."]
    reply = "\n\n".join(line for line in lines if chance.random() < 0.4)
    background = (BackgroundTask(id="a"),) if chance.random() < 0.1 else ()
    return stop(reply, background=background)


def play_at_random(seed):
    """Yield what was said to the agent between each two user messages."""
    chance = random.Random(seed)
    session = Session(chance.choice(list(BUILTIN_PROFILES)))
    said, last_send_back = [], ""
    for _ in range(150):
        if chance.random() < 0.03:
            session.profile = chance.choice(list(BUILTIN_PROFILES.values()))
        event = next_event(chance, last_send_back)
        if isinstance(event, Prompt) and event in PROMPTS:
            yield said
            said, last_send_back = [], ""
        session.rows = []
        session.play(event)
        session.state = State.load(json.loads(json.dumps(session.state.dump(), sort_keys=True)))
        emitted = [row for row in session.rows if not row.suppressed]
        if isinstance(event, Stop):
            assert [row.kind for row in emitted] in ([], [Kind.SEND_BACK])
            last_send_back = emitted[0].text if emitted else last_send_back
        else:
            assert Kind.SEND_BACK not in [row.kind for row in emitted]
        said += emitted
    yield said


def test_no_sequence_exceeds_the_bounds():
    most_send_backs = 0
    for seed in range(SEEDS):
        for said in play_at_random(seed):
            texts = [row.text for row in said if row.kind is Kind.SEND_BACK]
            assert len(texts) == len(set(texts)) <= 3, seed
            most_send_backs = max(most_send_backs, len(texts))
            for (signal, kind), times in Counter((row.signal, row.kind) for row in said).items():
                limit = 2 if kind is Kind.NOTE or signal == "checklist_stop" else 1
                assert times <= limit or signal in ONCE_ONLY, seed
    assert most_send_backs == 3, "the sequences never reached the bound"


def test_state_stops_growing():
    session = Session("bugfix")
    sizes = []
    for n in range(1200):
        command = f"pytest -k case{n}"
        session.play(replace(RED, command=command, call_id=str(n)))
        session.play(replace(GREEN, command=f"{command}b", call_id=f"b{n}", background=True))
        sizes.append(len(json.dumps(session.state.dump())))
    assert sizes[-1] <= sizes[300] + 10
