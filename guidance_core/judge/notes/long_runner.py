"""Notice a command that ran for a minute or more.

Why: an agent that measures with too large an input tends to try a larger one next.
Fires on:  a shell command that returns after 60 s or more
Silent on: a commit or an install; a background launch; time spent waiting for the user's permission
"""

from guidance_core.judge.events import ShellEnd
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.notes.input_timing import has_time_limit

SECONDS = 60
TEXT = (
    "That command ran for {seconds:.0f} s. If you are measuring, cap the input: "
    "run each case under timeout 10 and grow the input in doublings."
)


def check(moment: Moment) -> str | None:
    if moment.seconds is None or moment.seconds < SECONDS:
        return None
    if moment.command and moment.command.is_chore:
        return None
    return TEXT.format(seconds=moment.seconds)


def followed(moment: Moment) -> bool | None:
    if not isinstance(moment.event, ShellEnd) or not moment.runs:
        return None
    if has_time_limit(moment.event.command):
        return True
    return None if moment.seconds is None else moment.seconds < SECONDS


RULE = NoteRule(
    signal="long_runner",
    why="A command ran for a minute or more.",
    following="The next run has a limit, or takes under a minute.",
    followed=followed,
    switch_help="Ask for capped inputs after a command that ran for a minute or more.",
    profiles=("review", "explore"),
    check=check,
)
