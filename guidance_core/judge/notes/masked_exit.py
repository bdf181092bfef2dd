"""Notice a check whose result nothing shows.

Why: a pipeline reports its last command's status, so a failing check looks green.
Fires on:  `pytest | head -3`, with the summary cut off
Silent on: `pytest | tail -3`, with the summary shown; `set -o pipefail; pytest | head -3`
"""

from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.profile import CHANGING_CODE
from guidance_core.judge.shell import CHECKS, Ran, Result

TEXT = (
    "That check's exit status was hidden, and its output does not show whether it passed. "
    "To keep the status, run the check last and without `|| true`, "
    "and put `set -o pipefail;` before a pipe."
)


def check(moment: Moment) -> str | None:
    return TEXT if any(map(_is_hidden, _checks(moment))) else None


def _is_hidden(run: Ran) -> bool:
    return run.masked and run.result is Result.UNKNOWN and not run.reported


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
    profiles=(*CHANGING_CODE, "review"),
    check=check,
)
