"""Notice a check whose result nothing shows.

Why: a pipeline reports its last command's status, so a failing check looks green.
Fires on:  pytest | head -3, with the summary cut off
Silent on: pytest | tail -3, with the summary shown; set -o pipefail; pytest | head -3
"""

from profiles_app.judge.moment import Moment, NoteRule
from profiles_app.judge.shell import Result, RunKind

TEXT = (
    "That check's exit status was hidden, and its output does not show whether it passed. "
    "To keep the status, run the check last and without `|| true`, "
    "and put `set -o pipefail;` before a pipe."
)


def check(moment: Moment) -> str | None:
    checks = (run for run in moment.runs if run.kind not in (RunKind.PROGRAM, RunKind.SETUP))
    return TEXT if any(run.masked and run.result is Result.UNKNOWN for run in checks) else None


RULE = NoteRule(
    signal="masked_exit",
    why="A check's exit status was hidden, and its output did not show the result.",
    switch_help="Say so when a pipe or the like hides whether a check passed.",
    check=check,
)
