"""The judge: (profile, state, event) -> (state, decisions), with no Django, I/O or clock."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

from guidance_core.judge import (
    conversations,
    following,
    gaps,
    keyboard,
    noting,
    scheduled,
    stopping,
    tasks,
    tracking,
    work,
)
from guidance_core.judge.bounds import within_bounds
from guidance_core.judge.checklist import Standing, standing
from guidance_core.judge.decisions import Verdict
from guidance_core.judge.events import Event, Prompt, Stop, Verification
from guidance_core.judge.moment import Moment
from guidance_core.judge.profile import Profile, Site, Tier
from guidance_core.judge.project_checks import set_project_checks
from guidance_core.judge.rules import ALL_RULES
from guidance_core.judge.state import State
from guidance_core.judge.stops import verify_stop
from guidance_core.judge.verdict_lines import verdict_line

__all__ = [
    "Standing",
    "State",
    "Verdict",
    "assign_task",
    "is_heeded",
    "judge",
    "keyboard_command",
    "profile_line",
    "record_verification",
    "set_project_checks",
    "standing",
    "start_task",
    "verdict_line",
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
    in_place: bool = False,
    paused: bool = False,
    may_answer: bool = False,
) -> Verdict:
    """Judge one event. The verdict has the new state, and all that is to be said.

    `state` is left as it was, unless `in_place` gives it up to save the copy. With `may_answer`,
    the engine can keep a prompt that is meant for us from the agent.
    """
    verdict = Verdict(state if in_place else state.copy())
    event, is_cut = within_bounds(event)
    verdict.is_nested = conversations.is_nested(state, event, site=site, now=now)
    if not (verdict.is_nested or event.subagent):
        _read_keyboard(verdict, event, site, may_answer=may_answer)
    if verdict.is_answered:
        # The agent's turn, and the notes that are due, stand.
        return verdict
    if not paused:
        moment = Moment(profile, site, verdict.state, event, now, held_out)
        _judge(moment, verdict, is_cut=is_cut, never_continue=never_continue)
        return verdict
    # Work is still followed, so that no proof goes stale and nothing counts as missed.
    event = replace(event, tree=event.tree and replace(event.tree, verifies=False))
    moment = Moment(replace(profile, tier=Tier.OBSERVE), site, verdict.state, event, now)
    unsaid = replace(verdict, decisions=[], follow_ups=[], notices=[])
    _judge(moment, unsaid, is_cut=is_cut, never_continue=never_continue)
    verdict.state.watching = {}
    return verdict


def is_heeded(state: State, event: Event, *, site: Site, now: float) -> bool:
    """Whether the event's words are the user's own."""
    is_nested = conversations.is_nested(state, event, site=site, now=now)
    return not (is_nested or event.subagent or scheduled.holds(state, event, site))


def _read_keyboard(verdict: Verdict, event: Event, site: Site, *, may_answer: bool) -> None:
    if isinstance(event, Stop):
        scheduled.note(verdict.state, event, site)
    elif scheduled.holds(verdict.state, event, site):
        verdict.notices.append(scheduled.NOTICE)
    elif isinstance(event, Prompt):
        verdict.command = keyboard.requested_command(event.text)
        verdict.is_answered = may_answer and bool(verdict.command or keyboard.is_bare(event.text))


def _judge(moment: Moment, verdict: Verdict, *, is_cut: bool, never_continue: bool) -> None:
    event, profile, now = moment.event, moment.profile, moment.now
    if tracking.is_repeat_delivery(moment):
        return
    if verdict.is_nested:
        with verdict.guard("tracking"):
            tracking.track_nested(moment)
        return
    with verdict.guard("tracking"):
        conversations.hand_over(verdict.state, event, site=moment.site)
        tracking.track(moment)
    if verdict.faults or is_cut:
        # The agent is not blamed for an event that the judge could not read.
        gaps.record(verdict.state, now)
    if isinstance(event, Stop) and not verdict.faults:
        verdict.to_verify = verify_stop.wanted(moment, event)
        if verdict.to_verify:
            return
    noting.report_dropped_lines(moment, verdict)
    if isinstance(event, Prompt) and (miss := keyboard.near_miss(event.text, (profile.id,))):
        verdict.notices.append(miss)
    if isinstance(event, Stop):
        moment.event = event = tracking.without_earlier_replies(moment, event)
    for rule in ALL_RULES:
        with verdict.guard(rule.signal):
            rule.track(moment)
    if isinstance(event, Stop):
        with verdict.guard("stop"):
            stopping.judge_stop(moment, event, verdict, never_continue=never_continue)
        verdict.state.in_turn = verdict.sends_back or bool(event.background)
        with verdict.guard("task"):
            tasks.at_stop(moment, sent_back=verdict.sends_back)
    elif event.carries_note:
        noting.add_notes(moment, verdict)
    if any(decision.watched for decision in verdict.decisions):
        verdict.state.record.told_at = now
    following.settle(moment, verdict)


def profile_line(event: Event, known: Container[str] = ()) -> str | None:
    """The profile that a user's message asks for in its first line, or "off".

    `known` has the ids of custom profiles, by which one is told from prose before a brief.
    """
    return keyboard.requested_profile(event.text, known) if isinstance(event, Prompt) else None


def keyboard_command(event: Event) -> keyboard.KeyboardCommand | None:
    return keyboard.requested_command(event.text) if isinstance(event, Prompt) else None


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


def record_verification(state: State, profile: Profile, found: Mapping[str, Any]) -> None:
    """A verdict that came by itself, and so is taken to be of the code as it stands."""
    work.take_verification(state, Verification(found=found))
    if tasks.is_under(state.record, profile):
        tasks.take_verdict(state, profile)
