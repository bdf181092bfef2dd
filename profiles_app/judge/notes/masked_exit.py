"""Notice a check whose result nothing shows.

Why: a pipeline reports its last command's status, so a failing check looks green.
Fires on:  pytest | head -3, with the summary cut off
Silent on: pytest | tail -3, with the summary shown; set -o pipefail; pytest | head -3
"""

from profiles_app.judge.events import ShellEnd, Stop
from profiles_app.judge.moment import Moment, NoteRule
from profiles_app.judge.shell import CHECKS, Ran, Result

TEXT = (
    "That check's exit status was hidden, and its output does not show whether it passed. "
    "To keep the status, run the check last and without `|| true`, "
    "and put `set -o pipefail;` before a pipe."
)


def check(moment: Moment) -> str | None:
    hidden = any(run.masked and run.result is Result.UNKNOWN for run in _checks(moment))
    return TEXT if hidden and not _prints_its_status(moment) else None


def _prints_its_status(moment: Moment) -> bool:
    """`build && ./program; echo $?` hides nothing, even if we cannot tell which of them failed."""
    command = moment.event.command if isinstance(moment.event, ShellEnd) else ""
    return "$?" in command and "|" not in command


def _checks(moment: Moment) -> list[Ran]:
    return [run for run in moment.runs if run.kind in CHECKS]


def followed(moment: Moment) -> bool | None:
    if checks := _checks(moment):
        return not any(run.masked for run in checks)
    return False if isinstance(moment.event, Stop) else None


RULE = NoteRule(
    signal="masked_exit",
    why="A check's exit status was hidden, and its output did not show the result.",
    following="The next check keeps its exit status.",
    followed=followed,
    switch_help="Say so when a pipe or the like hides whether a check passed.",
    check=check,
)
