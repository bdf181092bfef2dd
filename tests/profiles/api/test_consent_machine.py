"""Any order of what an agent, its user, an operator and the clock can do.

The machine keeps its own account of what is owed and what is unheard, and asks only the API and
the pages, so that it shares no rule with the code that it tests.
"""

import re
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from profiles_app.models import PendingChange, Session
from profiles_app.services import consent
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, stop

TIERS = ["observe", "advise", "autonomous"]
PROFILES = st.sampled_from(["explore", "review", "bugfix", "build", "own"])
CHECKED = ("bugfix", "review", "own")
OWN = [{"id": "risk", "label": "a risk"}]
ENDING = re.compile(r'the change to (?:the profile|a higher tier under) "(\w+)"')
QUICK = settings(
    max_examples=15,
    stateful_step_count=20,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
)


class Consent(RuleBasedStateMachine):
    def __init__(self, agent, console, define, clock):
        super().__init__()
        self.agent, self.console, self.define, self.clock = agent, console, define, clock
        self.savepoint = transaction.savepoint()
        # It has edited since it last stopped or its user named a profile.
        self.has_edited = False
        # The highest tier that a person has agreed to.
        self.granted = "autonomous"
        self.waiting, self.unheard, self.heard = None, [], []

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @initialize()
    def begin(self):
        self.define("own", checklist=OWN)
        self.name_a_profile("bugfix")
        self.work(EDIT)
        self.ask("explore", "One.")

    def send(self, event):
        answer = self.agent.send(event)
        self.look()
        if event["hook_event_name"] == "Stop" or self.session["paused"]:
            assert not ENDING.search(str(answer))
        else:
            self.hear(answer)
        return answer

    def hear(self, answer):
        note = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
        assert ENDING.findall(note) == [change.profile_id for change in self.unheard]
        for change in self.unheard:
            assert change.decision_reason in note
            assert f"Go on under {self.session['profile']}" in note
        self.heard, self.unheard = self.heard + self.unheard, []

    def look(self, *, is_by_agent=False):
        self.session = self.agent.session()
        pending = self.session["pending"]
        earlier, self.waiting = self.waiting, pending and pending["id"]
        if earlier and earlier != self.waiting:
            change = PendingChange.objects.get(pk=earlier)
            is_known = is_by_agent or change.trigger == "user-requested"
            if not (change.status == "replaced" and is_known):
                self.unheard.append(change)

    def forget_what_is_undone_by(self, profile):
        """A decision may go untold only if its page says so."""
        for change in list(self.unheard):
            if "was not told" in self.page(change):
                assert (change.profile_id == profile) == (change.status == "rejected")
                self.unheard.remove(change)

    def page(self, change):
        return self.console.get(change.get_absolute_url()).text

    @rule(event=st.sampled_from([EDIT, RED, GREEN]))
    def work(self, event):
        self.send(event)
        self.has_edited |= event is EDIT

    @rule()
    def try_to_stop(self):
        if "decision" not in self.send(stop()):
            self.has_edited = False

    @rule(profile=PROFILES)
    def name_a_profile(self, profile):
        answer = self.agent.send(prompt(f"profile: {profile}\nGo on."))
        self.look()
        self.has_edited = False
        self.forget_what_is_undone_by(profile)
        self.hear(answer)

    @rule()
    def pause(self):
        self.send(prompt("profile: off"))

    @rule(profile=PROFILES, reason=st.sampled_from(["One.", "Two."]))
    def ask(self, profile, reason):
        before = self.session
        answer = self.agent.set_mode(profile, reason=reason)
        self.look(is_by_agent=True)
        if answer["status"] == "pending":
            assert self.session["profile"] == before["profile"]
            assert PendingChange.objects.get(pk=answer["id"]).reason == reason
            return
        self.forget_what_is_undone_by(profile)

    @precondition(lambda self: self.waiting)
    @rule(is_confirmed=st.booleans())
    def decide(self, is_confirmed):
        change = PendingChange.objects.get(pk=self.waiting)
        reason = f"Because of {change.pk}."
        if is_confirmed:
            seen = consent.difference(change).fingerprint
            consent.confirm(change, "ann", fingerprint=seen, reason=reason)
        else:
            consent.reject(change, "ann", reason=reason)
        self.look()
        if is_confirmed:
            self.granted = self.session["tier"]

    @rule(profile=PROFILES, is_confirmed=st.booleans())
    def ask_and_be_answered(self, profile, is_confirmed):
        self.ask(profile, "One.")
        if self.waiting:
            self.decide(is_confirmed)

    @rule(profile=PROFILES)
    def assign(self, profile):
        consent.assign(Session.objects.get(), profile, "ann")
        self.look()
        self.granted = self.session["tier"]

    @rule(tier=st.sampled_from(TIERS))
    def edit_the_profile(self, tier):
        self.define("own", tier=tier, checklist=OWN)
        self.look()

    @rule(hours=st.sampled_from([7, 25]))
    def let_time_pass(self, hours):
        self.clock.append(self.clock[-1] + timedelta(hours=hours))
        self.look()

    @invariant()
    def the_agent_cannot_leave_what_it_owes(self):
        if self.has_edited and self.session["profile"] in CHECKED and self.session["missing"]:
            with transaction.atomic():
                assert self.agent.set_mode("explore")["status"] == "pending"
                transaction.set_rollback(True)

    @invariant()
    def no_tier_rises_without_a_person(self):
        # As stored: a fall that no event has met yet has not happened to the agent.
        tier = Session.objects.get().tier
        assert TIERS.index(tier) <= TIERS.index(self.granted)
        self.granted = tier

    @invariant()
    def a_page_says_told_only_when_it_is_so(self):
        for change in self.unheard[-2:]:
            assert "has not been told yet" in self.page(change)
        while self.heard:
            assert "not been told" not in self.page(self.heard.pop())


def test_no_order_of_events_gets_around_consent(agent, admin_client, define, monkeypatch):
    sign_in = admin_client.session
    sign_in.set_expiry(timedelta(days=10_000))
    sign_in.save()
    clock = [timezone.now()]

    def now():
        clock[-1] += timedelta(milliseconds=1)
        return clock[-1]

    monkeypatch.setattr(timezone, "now", now)
    run_state_machine_as_test(lambda: Consent(agent, admin_client, define, clock), settings=QUICK)
