"""Bring a session's state up to date with one event, whatever its profile allows."""

from dataclasses import replace

from guidance_core.judge import (
    checklist,
    complaint,
    conversations,
    gaps,
    looks,
    preexisting,
    tasks,
    work,
)
from guidance_core.judge.events import (
    FileEdit,
    FinalAnswer,
    Prompt,
    SessionStart,
    ShellEnd,
    Stop,
    ToolEnd,
    ToolEvent,
    ToolStart,
)
from guidance_core.judge.moment import Moment
from guidance_core.judge.prose import answered_items, brief_checklist
from guidance_core.judge.state import KEPT_ENTRIES, Turn, remember

_DELIVERED_CHARACTERS = 13 * 200
_MOST_ANSWERED = 120


def is_repeat_delivery(moment: Moment) -> bool:
    event = moment.event
    if not isinstance(event, ToolEvent) or not event.call_id:
        return False
    if isinstance(event, ShellEnd) and event.background:
        return False  # Its id may be that of a shell, which a later command can use again.
    mark = moment.digest(event.call_id, "start" if isinstance(event, ToolStart) else "end")
    if mark in moment.state.delivered:
        return True
    moment.state.delivered = f"{moment.state.delivered} {mark}"[-_DELIVERED_CHARACTERS:]
    return False


def track(moment: Moment) -> None:
    state, event = moment.state, moment.event
    if isinstance(event, ToolEvent):
        state.task.worked_under = moment.profile.id
        state.turn.saw_subagent |= event.subagent
        state.tool_calls += isinstance(event, ToolEnd)
    gaps.track(moment)
    looks.track(moment)
    _work(moment)
    conversations.track(moment)
    match event:
        case SessionStart(source="clear"):
            tasks.begin(state)
            state.in_turn = False
        case Prompt():
            _user_message(moment, event)
        case FinalAnswer() if not event.subagent:
            state.turn.gave_final_answer = True
        case Stop():
            _item_lines(moment, event)
            preexisting.at_stop(state, event)
    complaint.track(moment)
    tasks.track(moment)


def track_nested(moment: Moment) -> None:
    """A nested agent is not judged, but its edits change the tree under its parent's runs."""
    conversations.note_nested(moment)
    moment.state.may_have_run |= isinstance(moment.event, ShellEnd)
    if isinstance(moment.event, FileEdit):
        looks.track(moment)
        work.track(moment)
        tasks.track(moment)


def _work(moment: Moment) -> None:
    state = moment.state
    oldest = next(iter(state.open_calls)) if len(state.open_calls) >= KEPT_ENTRIES else None
    work.track(moment)
    pushed_out = len(state.open_calls) >= KEPT_ENTRIES and oldest not in state.open_calls
    # A call from an earlier message was refused or abandoned, and its end would never have come.
    if oldest and pushed_out and oldest not in state.turn.earlier_calls:
        gaps.record(state, moment.now)


def without_earlier_replies(moment: Moment, stop: Stop) -> Stop:
    """What an earlier stop already answered for is not held against this one."""
    if not stop.accumulated:
        return stop
    turn, reply = moment.state.turn, stop.reply
    if moment.digest(reply[: turn.reply_length]) == turn.reply_digest:
        stop = replace(stop, reply=reply[turn.reply_length :])
    turn.reply_length, turn.reply_digest = len(reply), moment.digest(reply)
    return stop


def _user_message(moment: Moment, event: Prompt) -> None:
    state = moment.state
    if moment.digest(event.text.strip()) in state.turn.send_backs:
        # Some engines hand a send-back to the model as a new prompt.
        return
    moment.is_user_message = True
    state.user_messages += 1
    gaps.at_user_message(moment)
    tasks.at_user_message(moment, event)
    complaint.at_user_message(moment, event)
    state.task.followed_up = bool(state.task.worked_under)
    state.turn = Turn(earlier_calls=" ".join(state.open_calls))
    if brief := brief_checklist(event.text):
        state.task.brief_items = [[item.id, item.label, item.need] for item in brief.items]
        state.task.dropped_lines = dict(brief.dropped)
        state.task.brief_spent = False


def _item_lines(moment: Moment, event: Stop) -> None:
    state = moment.state
    items = checklist.items_in_force(moment.profile, state) or checklist.brief_items(state)
    if any(item.needs_line for item in items):
        for item_id in sorted(answered_items(event.reply, items)):
            remember(state.task.answered, item_id, True, _MOST_ANSWERED)
