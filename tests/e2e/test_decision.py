"""An operator rejects a change while a real agent's model is thinking."""

import subprocess
import sys
from functools import partial

import pytest

from tests.e2e.rig import bare_environment
from tests.e2e.test_stories import BUG_REPORT, TEST

REJECT = """
import sys
from guidance_site.upkeep import start_up
with start_up.opened():
    from profiles_app.models import PendingChange
    from profiles_app.services import consent
    change = PendingChange.objects.waiting().get(session__key=sys.argv[1])
    consent.reject(change, "ann", reason=sys.argv[2])
"""
FIRST, SECOND = "Finish the fix first.", "The answer is still no."


@pytest.mark.parametrize(
    "engine", ["claude", "codex", "gemini", "opencode", "opencode2"], indirect=True
)
def test_the_model_hears_it_once_and_is_not_kept_from_stopping(agent, server, key, tmp_path):
    def ask_and_reject(reason):
        assert server.call("/api/set_mode", {"session": key, "profile": "build"})[1]["id"]
        env = bare_environment(tmp_path / "operator") | {"CONDENSATE_HOME": str(server.home)}
        subprocess.run([sys.executable, "-c", REJECT, key, reason], env=env, check=True)

    agent.connect(server)
    first, second = (partial(ask_and_reject, reason) for reason in (FIRST, SECOND))
    read = {"shell": "cat calc.py"}
    steps = [TEST, first, read, read, second, {"say": "It subtracts."}]
    run = agent.run(BUG_REPORT, steps, CONDENSATE_SESSION=key, CONDENSATE_NEVER_CONTINUE="1")

    assert run.status == 0, run.output
    assert [turn.count(FIRST) for turn in run.turns] == [0, 0, 1, 1]
    assert run.first_turn_with(SECOND) is None
    assert agent.run("Thanks.", [], CONDENSATE_SESSION=key).turns[0].count(SECOND) == 1
