"""Send back an agent that stops with its own to-do list unfinished.

Why: the list is the agent's own statement of what the task takes.
Fires on:  open tasks in a list touched since the user's last message
Silent on: a list left over from an earlier message; a reply that asks the user something
"""

from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import EVERYWHERE
from guidance_core.judge.prose import asks_user

TEXT = "Your to-do list has {tasks}. Finish the work, or update the list if it is out of date."


def check(moment: Moment, stop: Stop) -> str | None:
    count = len(moment.state.open_todos)
    if not count or not moment.state.turn.touched_todos or asks_user(stop.reply):
        return None
    return TEXT.format(tasks="1 open task" if count == 1 else f"{count} open tasks")


def followed(moment: Moment) -> bool | None:
    return not moment.state.open_todos if isinstance(moment.event, Stop) else None


RULE = StopRule(
    signal="open_todos",
    why="The agent stopped with open tasks on its own to-do list.",
    following="No task is open at the next stop.",
    followed=followed,
    switch_help="Send the agent back while its own to-do list has open tasks.",
    profiles=EVERYWHERE,
    check=check,
)
