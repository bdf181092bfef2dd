"""Send back an agent that announces its next step and then stops.

Why: the user comes back to a promise where they expected the work.
Fires on:  "Now I'll update the callers."
Silent on: "Shall I update the callers too?"; next steps listed for the user
"""

from guidance_core.judge.events import Stop, ToolEvent
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import CHANGING_CODE
from guidance_core.judge.prose import announces_next_step, asks_user

TEXT = "Your reply announces a next step, but you stopped before taking it. Take that step now."


def check(moment: Moment, stop: Stop) -> str | None:
    return TEXT if announces_next_step(stop.reply) and not asks_user(stop.reply) else None


def followed(moment: Moment) -> bool | None:
    if isinstance(moment.event, ToolEvent):
        return True
    return False if isinstance(moment.event, Stop) else None


RULE = StopRule(
    signal="keep_going",
    why="The agent announced a next step and stopped instead of taking it.",
    following="The agent calls a tool before it stops again.",
    followed=followed,
    switch_help="Send the agent back when its reply announces a next step and stops instead.",
    profiles=CHANGING_CODE,
    check=check,
)
