import json
import subprocess
import sys

import pytest

from guidance_core.wiring.spec import FORWARDER
from guidance_site.settings import CONDENSATE_RATE_LIMIT as DEFAULT
from profiles_app.api import rate_limit
from profiles_app.models import Caller
from profiles_app.shared_memory import Times
from tests.profiles.api.events import prompt

EVENT = prompt("profile: review") | {"session_id": "s"}
TEAM = Caller(name="team")


@pytest.fixture(autouse=True)
def clock(monkeypatch, settings):
    settings.CONDENSATE_RATE_LIMIT = 2
    clock = [0.0]
    monkeypatch.setattr(rate_limit, "monotonic", lambda: clock[0])
    monkeypatch.setattr(rate_limit, "_allowances", Times("allowances", groups=128))
    return clock


def statuses(caller, count=3):
    return [caller.post("/hooks/condensate", EVENT).status_code for _ in range(count)]


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        pytest.param(0, [429, 429, 429], id="at-once"),
        pytest.param(0.5, [200, 429, 429], id="half-refilled"),
        pytest.param(3600, [200, 200, 429], id="idle-time-is-not-saved-up"),
    ],
)
def test_the_allowance_comes_back_with_time(agent, clock, seconds, expected):
    assert statuses(agent) == [200, 200, 429]
    clock[0] += seconds
    assert statuses(agent) == expected


def test_a_refusal_names_the_setting_and_the_wait(agent):
    statuses(agent)
    answer = agent.get("/api/profiles")
    assert (answer.status_code, answer["Retry-After"]) == (429, "1")
    assert "CONDENSATE_RATE_LIMIT" in answer.json()["error"]


def test_one_caller_does_not_spend_anothers(agent, make_caller):
    statuses(agent)
    assert statuses(make_caller("other")) == [200, 200, 429]


def test_zero_is_no_limit(agent, settings):
    settings.CONDENSATE_RATE_LIMIT = 0
    assert statuses(agent) == [200, 200, 200]


def is_taken(key):
    try:
        rate_limit.spend(TEAM)
        rate_limit.spend_for_session(TEAM, key)
    except rate_limit.TooManyRequests:
        return False
    return True


def test_by_default_500_sessions_with_bursts_lose_no_event(settings, clock):
    settings.CONDENSATE_RATE_LIMIT = DEFAULT
    for second in range(120):
        clock[0] = second
        # All at the same instant, and fifty of them with ten parallel calls more.
        burst = [number for number in range(500) if number % 10 == second % 10] * 10
        assert all(is_taken(f"s{number}") for number in [*range(500), *burst])


def test_by_default_a_runaway_is_held_and_its_neighbour_is_not(settings, clock):
    settings.CONDENSATE_RATE_LIMIT = DEFAULT
    taken = []
    for second in range(60):
        clock[0] = second
        taken.append(sum(is_taken("runaway") for _ in range(500)))
        assert is_taken("neighbour")
    assert (taken[0], taken[-1]) == (500, 20)


@pytest.mark.parametrize(("limit", "last"), [(1000, 429), (0, 200)])
def test_hooks_spend_their_sessions_allowance(agent, settings, monkeypatch, limit, last):
    settings.CONDENSATE_RATE_LIMIT = limit
    monkeypatch.setattr(rate_limit, "SESSION_BURST", 2)
    assert statuses(agent) == [200, 200, last]
    assert agent.post("/hooks/condensate", EVENT | {"session_id": "other"}).status_code == 200


def test_made_up_sessions_neither_free_a_runaway_nor_hold_each_other(settings, clock):
    settings.CONDENSATE_RATE_LIMIT = 1_000_000
    while is_taken("runaway"):
        pass
    assert all(is_taken(f"s{number}") for number in range(5000))
    assert not is_taken("runaway")


def test_a_large_body_is_refused_and_not_hung_up_on(installation):
    server = installation.serve(CONDENSATE_RATE_LIMIT="1")
    body = b" " * 20_000_000
    assert 429 in (server.call("/hooks/condensate", body)[0] for _ in range(20))


def test_a_limited_agent_goes_on(installation):
    server = installation.serve(CONDENSATE_RATE_LIMIT="1")
    env = {"CONDENSATE_URL": server.url, "CONDENSATE_TOKEN": server.token}
    for number in range(20):
        result = subprocess.run(
            [sys.executable, "-I", "-S", FORWARDER, "claude"],
            input=json.dumps(EVENT | {"session_id": f"s{number}"}).encode(),
            env=env,
            capture_output=True,
        )
        assert (result.returncode, result.stderr) == (0, b"")
        if not result.stdout:
            break
    assert result.stdout == b""
    while (answer := server.call("/metrics"))[0] == 429:
        pass
    assert b'route="/hooks/{engine}",status="429"' in answer[1]
