"""The judge: (profile, state, event) -> (state, decisions), with no Django, I/O or clock."""

from guidance_core.judge import conversations, following, gaps, noting, stopping, tasks, tracking
from guidance_core.judge.checklist import Standing, standing
from guidance_core.judge.decisions import Kind, Verdict
from guidance_core.judge.events import Event, Prompt, Stop
from guidance_core.judge.moment import Moment
from guidance_core.judge.profile import Profile, Site
from guidance_core.judge.prose import requested_profile
from guidance_core.judge.rules import ALL_RULES
from guidance_core.judge.state import State

__all__ = [
    "Standing",
    "State",
    "Verdict",
    "assign_task",
    "judge",
    "profile_line",
    "standing",
    "start_task",
]


def judge(
    profile: Profile,
    state: State,
    event: Event,
    *,
    site: Site,
    now: float,
    never_continue: bool = False,
    held_out: bool = False,
) -> Verdict:
    """Judge one event. `state` is left as it was; the verdict has the new one."""
    verdict = Verdict(state.copy())
    moment = Moment(profile, site, verdict.state, event, now, held_out)
    if tracking.is_repeat_delivery(moment):
        return verdict
    if conversations.is_nested(state, event, site=site, now=now):
        with verdict.guard("tracking"):
            tracking.track_nested(moment)
        return verdict
    with verdict.guard("tracking"):
        conversations.hand_over(verdict.state, event, site=site)
        tracking.track(moment)
    if verdict.faults:
        # The agent is not blamed for an event that the judge could not read.
        gaps.record(verdict.state)
    noting.report_dropped_lines(moment, verdict)
    if isinstance(event, Stop):
        moment.event = event = tracking.without_earlier_replies(moment, event)
    for rule in ALL_RULES:
        with verdict.guard(rule.signal):
            rule.track(moment)
    if isinstance(event, Stop):
        with verdict.guard("stop"):
            stopping.judge_stop(moment, event, verdict, never_continue=never_continue)
        sent_back = any(d.kind is Kind.SEND_BACK and not d.suppressed for d in verdict.decisions)
        verdict.state.in_turn = sent_back or bool(event.background)
        with verdict.guard("task"):
            tasks.at_stop(moment, sent_back=sent_back)
    elif event.carries_note:
        noting.add_notes(moment, verdict)
    following.settle(moment, verdict)
    return verdict


def profile_line(event: Event) -> str | None:
    """The profile that a user's message asks for in its first line."""
    return requested_profile(event.text) if isinstance(event, Prompt) else None


def start_task(state: State) -> State:
    """Begin the proof afresh, as a `profile:` line does."""
    fresh = state.copy()
    tasks.begin(fresh)
    return fresh


def assign_task(state: State, profile: Profile, *, asked_at: float) -> State:
    """Begin the task of an assignment. Work in progress keeps its evidence."""
    assigned = state.copy()
    tasks.assign(assigned, profile, asked_at)
    return assigned
