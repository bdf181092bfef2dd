"""An operator answers a request while a real agent's model is thinking."""

import subprocess
import sys
from functools import partial

import pytest

from tests.e2e.rig import bare_environment
from tests.e2e.test_stories import BUG_REPORT, TEST

ANSWER = """
import sys
from guidance_site.upkeep import start_up
with start_up.opened():
    from profiles_app.models import PendingChange
    from profiles_app.services import consent
    key, verb, reason = sys.argv[1:]
    change = PendingChange.objects.waiting().get(session__key=key)
    if verb == "assign":
        consent.assign(change.session, "bugfix", "ann")
    else:
        getattr(consent, verb)(change, "ann", reason=reason)
"""
FIRST, SECOND = "Finish the fix first.", "The answer is still no."
each_engine = pytest.mark.parametrize(
    "engine", ["claude", "codex", "gemini", "opencode", "opencode2"], indirect=True
)


@pytest.fixture
def ask_and(server, key, tmp_path):
    def ask_and(verb, reason="", profile="build"):
        assert server.call("/api/set_mode", {"session": key, "profile": profile})[1]["id"]
        env = bare_environment(tmp_path / "operator") | {"CONDENSATE_HOME": str(server.home)}
        subprocess.run([sys.executable, "-c", ANSWER, key, verb, reason], env=env, check=True)

    return ask_and


@each_engine
def test_the_model_hears_each_of_several_endings_once(agent, server, key, ask_and):
    def answer_three():
        ask_and("reject", FIRST)
        ask_and("confirm", SECOND, "review")
        ask_and("assign")

    agent.connect(server)
    read = {"shell": "cat calc.py"}
    steps = [TEST, answer_three, read, read, {"say": "It subtracts."}]
    run = agent.run(BUG_REPORT, steps, CONDENSATE_SESSION=key, CONDENSATE_NEVER_CONTINUE="1")

    assert run.status == 0, run.output
    for words in (FIRST, SECOND, "An operator closed the request", "Go on under bugfix"):
        assert [turn.count(words) for turn in run.turns] == [0, 0, 1, 1]


@each_engine
def test_the_model_hears_it_once_and_is_not_kept_from_stopping(agent, server, key, ask_and):
    agent.connect(server)
    first, second = (partial(ask_and, "reject", reason) for reason in (FIRST, SECOND))
    read = {"shell": "cat calc.py"}
    steps = [TEST, first, read, read, second, {"say": "It subtracts."}]
    run = agent.run(BUG_REPORT, steps, CONDENSATE_SESSION=key, CONDENSATE_NEVER_CONTINUE="1")

    assert run.status == 0, run.output
    assert [turn.count(FIRST) for turn in run.turns] == [0, 0, 1, 1]
    assert run.first_turn_with(SECOND) is None
    assert agent.run("Thanks.", [], CONDENSATE_SESSION=key).turns[0].count(SECOND) == 1
