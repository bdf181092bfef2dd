"""A clock that was ahead leaves times in the future."""

from datetime import timedelta

import pytest
from django.utils import timezone

from profiles_app.models import Caller, Session
from profiles_app.services import gaps
from tests.profiles.api.events import EDIT, prompt, stop

BUG = prompt("profile: bugfix\nFix it.")


def has_gap(agent, key="s"):
    return agent.session(key)["tasks"][-1]["gap"]


def stamp_ahead(model):
    model.objects.update(missed_at=timezone.now() + timedelta(hours=2))


def test_a_future_outage_holds_no_new_session_now_or_when_its_time_comes(agent, wait):
    stamp_ahead(Caller)
    for key in ("first", "second"):
        assert agent.send(BUG, EDIT, stop(), key=key)["decision"] == "block"
    agent.send(BUG, EDIT)
    wait(hours=3)
    assert agent.send(stop())["decision"] == "block"


@pytest.mark.parametrize("model", [Caller, Session])
def test_a_future_loss_counts_once_for_a_session_that_was_at_work(agent, model):
    agent.send(BUG, EDIT)
    stamp_ahead(model)
    assert agent.send(stop()) == {}
    assert agent.send(prompt("Go on."), stop())["decision"] == "block"


def test_a_session_that_was_heard_in_the_future_still_learns_of_a_loss(agent, monkeypatch):
    now = timezone.now
    with monkeypatch.context() as ahead:
        ahead.setattr(timezone, "now", lambda: now() + timedelta(hours=2))
        agent.send(BUG, EDIT)
    Session.objects.update(missed_at=now())
    assert agent.send(stop()) == {}
    assert has_gap(agent)


@pytest.mark.parametrize("is_stamped", [True, False])
def test_a_drop_is_published_over_a_future_one(agent, is_stamped):
    agent.send(BUG)
    if is_stamped:
        stamp_ahead(Session)
    before = timezone.now()
    gaps.note_drop(Caller.objects.get().token_hash, "s")
    gaps.publish()
    assert before <= Session.objects.get().missed_at <= timezone.now()
