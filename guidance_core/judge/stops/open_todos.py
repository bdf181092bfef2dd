"""Send back an agent that stops with its own to-do list unfinished.

Why: the list is the agent's own statement of what the task takes.
Fires on:  open tasks in a list touched since the user's last message
Silent on: a list left over from an earlier message; a reply that asks, waits or pauses for review
"""

import re

from guidance_core.judge.events import Stop, ToolEnd
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import EVERYWHERE
from guidance_core.judge.prose import announces_next_step, asks_user, says_waiting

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


def track(moment: Moment) -> None:
    event, turn = moment.event, moment.state.turn
    if isinstance(event, ToolEnd) and not event.subagent:
        turn.handed_off = event.hands_off or (turn.handed_off and not moment.code_edits)


def check(moment: Moment, stop: Stop) -> str | None:
    count = len(moment.state.open_todos)
    if not count or not moment.state.turn.touched_todos:
        return None
    reply = stop.reply
    if asks_user(reply) or says_waiting(reply) or _PAUSES.search(reply[-_LAST_CHARACTERS:]):
        return None
    if moment.state.turn.handed_off or _is_merely_unticked(moment, reply):
        return None
    return TEXT.format(tasks="1 open task" if count == 1 else f"{count} open tasks")


def _is_merely_unticked(moment: Moment, reply: str) -> bool:
    """The work went on past the list's last update, far enough to have done each open step."""
    state = moment.state
    if not 0 < state.turn.lagging_todos_at < state.tool_calls:
        return False
    if state.evidence.edits and not state.evidence.latest:
        # It stopped straight after an edit, which is not how finished work ends.
        return False
    calls = state.tool_calls - state.turn.lagging_todos_at
    admits_more = _WORK_REMAINS.search(reply[-_LAST_CHARACTERS:]) or announces_next_step(reply)
    return calls >= len(state.open_todos) and not admits_more


def followed(moment: Moment) -> bool | None:
    return not moment.state.open_todos if isinstance(moment.event, Stop) else None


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
