"""What follows when the judge has not seen every event of a session."""

from guidance_core.judge import evidence
from guidance_core.judge.events import Stop, ToolEvent
from guidance_core.judge.moment import Moment
from guidance_core.judge.state import Evidence, State

_MOST_TIMES = 5


def record(state: State, now: float | None = None) -> None:
    """An event of this session was lost."""
    if now is not None and not state.missed_events:
        state.record.gap_times = [*state.record.gap_times, now][-_MOST_TIMES:]
    state.missed_events = state.record.gap = True
    state.maybe_missed = False
    evidence.record_gap(state.evidence)
    if state.record.finished_at is not None:
        later = Evidence(**state.record.since_finish)
        evidence.record_gap(later)
        state.record.since_finish = vars(later)


def record_unread(state: State, now: float) -> None:
    """A part of an event was past a limit, and may have run or changed anything."""
    state.may_have_run = state.evidence.ran = True
    record(state, now)


def suspect(state: State, now: float | None = None) -> None:
    """For a time, events could be lost. Between turns, the next ones tell whether any were."""
    if state.in_turn:
        record(state, now)
    else:
        state.maybe_missed = True


def track(moment: Moment) -> None:
    state = moment.state
    if isinstance(moment.event, ToolEvent | Stop):
        if state.maybe_missed:
            record(state, moment.now)
        state.in_turn = True


def at_user_message(moment: Moment) -> None:
    state = moment.state
    state.in_step = state.in_turn = True
    state.missed_events = state.maybe_missed = False
    state.accounted_until = moment.now
