"""Bring a session's state up to date with one event, whatever its profile allows."""

from dataclasses import replace

from guidance_core.judge import checklist, work
from guidance_core.judge.events import (
    Prompt,
    Stop,
    TodoChange,
    ToolEnd,
    ToolEvent,
    ToolStart,
)
from guidance_core.judge.moment import Moment
from guidance_core.judge.prose import answered_items, brief_checklist
from guidance_core.judge.state import Turn, remember

_DELIVERED_CHARACTERS = 13 * 200
_MOST_TODOS = 200
_MOST_ANSWERED = 120


def is_repeat_delivery(moment: Moment) -> bool:
    event = moment.event
    if not isinstance(event, ToolEvent) or not event.call_id:
        return False
    mark = moment.digest(event.call_id, "start" if isinstance(event, ToolStart) else "end")
    if mark in moment.state.delivered:
        return True
    moment.state.delivered = f"{moment.state.delivered} {mark}"[-_DELIVERED_CHARACTERS:]
    return False


def track(moment: Moment) -> None:
    state, event = moment.state, moment.event
    if isinstance(event, ToolEvent):
        state.task.worked_under = moment.profile.id
        state.tool_calls += isinstance(event, ToolEnd)
    work.track(moment)
    match event:
        case Prompt():
            _user_message(moment, event)
        case TodoChange() if not event.subagent:
            _todos(moment, event)
        case Stop():
            _item_lines(moment, event)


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
    state.in_step = True
    state.turn = Turn()
    if brief := brief_checklist(event.text):
        state.task.brief_items = [[item.id, item.label, item.need] for item in brief.items]
        state.task.dropped_lines = dict(brief.dropped)


def _todos(moment: Moment, event: TodoChange) -> None:
    state = moment.state
    state.turn.touched_todos = True
    if event.whole_list:
        state.open_todos.clear()
    for task, is_open in event.tasks.items():
        if is_open:
            remember(state.open_todos, moment.digest(task), True, _MOST_TODOS)
        else:
            state.open_todos.pop(moment.digest(task), None)


def _item_lines(moment: Moment, event: Stop) -> None:
    state = moment.state
    items = checklist.items_in_force(moment.profile, state) or checklist.brief_items(state)
    if any(item.needs_line for item in items):
        for item_id in sorted(answered_items(event.reply, items)):
            remember(state.task.answered, item_id, True, _MOST_ANSWERED)
