"""Tell the agent which lines its last reply must have.

Why: an agent that learns of the checklist only at its stop has to do the work twice.
Fires on:  the first event under a list, and again after a compaction
Silent on: a list whose items are all covered by runs
"""

from guidance_core.judge.checklist import items_in_force
from guidance_core.judge.events import Compaction, Stop
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.notes import input_timing

# No angle brackets: Gemini CLI escapes them.
TEXT = (
    "Before you stop, end your reply with one line per checklist item. "
    "Write each as `id: your finding`."
)


def track(moment: Moment) -> None:
    if isinstance(moment.event, Compaction):
        moment.state.task.noted.pop(RULE.signal, None)


def check(moment: Moment) -> str | None:
    items = [item for item in items_in_force(moment.profile, moment.state) if item.needs_line]
    if not items:
        return None
    lines = [TEXT, *(f"- {item.id}: {item.label}" for item in items)]
    if input_timing.RULE.signal in moment.profile.switches:
        lines.append(f"If you time code: {input_timing.TIMING_RULE}")
    return "\n".join(lines)


def followed(moment: Moment) -> bool | None:
    if not isinstance(moment.event, Stop):
        return None
    items = items_in_force(moment.profile, moment.state)
    return all(item.id in moment.state.task.answered for item in items if item.needs_line)


RULE = NoteRule(
    signal="brief_checklist",
    why="The checklist has items that need a line in the agent's last reply.",
    following="The agent's next stop has a line for each item.",
    followed=followed,
    track=track,
    check=check,
    once=True,
)
