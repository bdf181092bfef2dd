"""Send back an agent that stops with its own to-do list unfinished.

Why: the list is the agent's own statement of what the task takes.
Fires on:  open tasks in a list touched since the user's last message
Silent on: a list left over from an earlier message; a reply that asks, waits or pauses for review
"""

import re
from dataclasses import dataclass, field

from guidance_core.judge.events import SessionStart, Stop, TodoChange, ToolEnd
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import EVERYWHERE
from guidance_core.judge.prose import announces_next_step, asks_user, says_waiting
from guidance_core.judge.state import recall, remember

TEXT = "Your to-do list has {tasks}. Finish the work, or update the list if it is out of date."
_PAUSES = re.compile(
    r"(?i)\b(?:(?:ready|paus\w{1,3}|stop\w{0,4}|holding|wait\w{0,3})(?: here| now)? (?:for|until)"
    r" (?:you|your|feedback|review|approval|sign-off|manual)|over to you)\b"
)
_WORK_REMAINS = re.compile(
    r"(?i)\b(?:remaining(?::| (?:steps?|tasks?|work|items?)\b)|(?:steps?|tasks?|work) remains?\b"
    r"|(?:still|left|remains?) to (?:do|be done)\b|not (?:yet )?(?:done|finished|started)\b)"
)
_LAST_CHARACTERS = 600
_MOST_TODOS = 200


@dataclass
class Memory:
    open: dict[str, bool] = field(default_factory=dict)
    # The rest is since the user's last message.
    touched: bool = False
    # A teammate has been given work since the agent's own last edit.
    handed_off: bool = False
    # The session's count of tool calls when a list that lags behind the work was last updated.
    lagging_at: int = 0


def _memory(moment: Moment) -> Memory:
    return recall(Memory, RULE.signal, moment.state)


def track(moment: Moment) -> None:
    event, memory = moment.event, _memory(moment)
    if moment.is_user_message:
        memory.touched, memory.handed_off, memory.lagging_at = False, False, 0
    if isinstance(event, ToolEnd) and not event.subagent:
        memory.handed_off = event.hands_off or (memory.handed_off and not moment.code_edits)
    match event:
        case SessionStart(source="clear"):
            memory.open = {}
        case TodoChange() if not event.subagent:
            _take_list(moment, event, memory)
        case TodoChange(whole_list=False):
            # Numbered tasks are shared with subagents, where a whole list is each agent's own.
            for task in (task for task, is_open in event.tasks.items() if not is_open):
                memory.open.pop(moment.digest(task), None)


def _take_list(moment: Moment, event: TodoChange, memory: Memory) -> None:
    memory.touched = True
    memory.lagging_at = moment.state.tool_calls if event.lags else 0
    if event.whole_list:
        memory.open.clear()
    for task, is_open in event.tasks.items():
        if is_open:
            remember(memory.open, moment.digest(task), True, _MOST_TODOS)
        else:
            memory.open.pop(moment.digest(task), None)


def check(moment: Moment, stop: Stop) -> str | None:
    memory, reply = _memory(moment), stop.reply
    count = len(memory.open)
    if not count or not memory.touched:
        return None
    if asks_user(reply) or says_waiting(reply) or _PAUSES.search(reply[-_LAST_CHARACTERS:]):
        return None
    if memory.handed_off or _is_merely_unticked(moment, reply):
        return None
    return TEXT.format(tasks="1 open task" if count == 1 else f"{count} open tasks")


def _is_merely_unticked(moment: Moment, reply: str) -> bool:
    """The work went on past the list's last update, far enough to have done each open step."""
    state, memory = moment.state, _memory(moment)
    if not 0 < memory.lagging_at < state.tool_calls:
        return False
    if state.evidence.edits and not state.evidence.latest:
        # It stopped straight after an edit, which is not how finished work ends.
        return False
    calls = state.tool_calls - memory.lagging_at
    admits_more = _WORK_REMAINS.search(reply[-_LAST_CHARACTERS:]) or announces_next_step(reply)
    return calls >= len(memory.open) and not admits_more


def followed(moment: Moment) -> bool | None:
    return not _memory(moment).open if isinstance(moment.event, Stop) else None


RULE = StopRule(
    signal="open_todos",
    why="The agent stopped with open tasks on its own to-do list.",
    following="No task is open at the next stop.",
    followed=followed,
    switch_help="Send the agent back while its own to-do list has open tasks.",
    profiles=EVERYWHERE,
    track=track,
    check=check,
)
