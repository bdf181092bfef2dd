"""Give the timing rule before the agent measures code that may never return.

Why: one backtracking pattern on a large input can hold a review up for hours.
Fires on:  a diff that adds a regular expression or a nested loop; `time python slow.py`
Silent on: `timeout 10 python slow.py`; a diff that only removes such code
"""

import re

from guidance_core.judge.events import ShellEnd
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.prose import adds_costly_code

TIMING_RULE = (
    "run each case under a limit such as `timeout 10` or `signal.alarm(10)`; double the input at "
    "each step; stop at the first doubling that costs about 4 times as much, or at the first case "
    "that hits the limit."
)
TEXT = f"To see how this code's cost grows with its input: {TIMING_RULE}"
_TIME_LIMIT = re.compile(r"\b(?:g?timeout +[\d-]|timeout=|alarm\(|setitimer\(|ulimit -t)")


def has_time_limit(command: str) -> bool:
    return _TIME_LIMIT.search(command) is not None


def check(moment: Moment) -> str | None:
    command, event = moment.command, moment.event
    if command is None:
        return None
    if command.times_without_limit:
        return TEXT
    if command.shows_diff and isinstance(event, ShellEnd) and adds_costly_code(event.output):
        return TEXT
    return None


def followed(moment: Moment) -> bool | None:
    if not isinstance(moment.event, ShellEnd) or not moment.runs or not moment.command:
        return None
    if moment.command.times_without_limit:
        return False
    return True if has_time_limit(moment.event.command) else None


RULE = NoteRule(
    signal="input_timing",
    why=(
        "The agent read a diff with a new regular expression or nested loop, "
        "or timed code with no limit."
    ),
    following="The next code that the agent times has a limit.",
    followed=followed,
    switch_help="Give the timing rule when a diff adds a regular expression or a nested loop.",
    profiles=("review",),
    check=check,
    once=True,
)
