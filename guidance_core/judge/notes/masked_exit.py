"""Notice a check whose result nothing shows.

Why: a pipeline reports its last command's status, so a failing check looks green.
Fires on:  `pytest | head -3`, with the summary cut off
Silent on: `pytest | tail -3`, with the summary shown; a `grep` that found what it looked for
"""

from dataclasses import dataclass

from guidance_core.judge import evidence
from guidance_core.judge.events import ShellEnd, Stop
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.profile import CHANGING_CODE
from guidance_core.judge.shell import CHECKS, Ran, Result
from guidance_core.judge.state import recall

TEXT = (
    "That check's exit status was hidden, and its output does not show whether it passed. "
    "To keep the status, run the check last and without `|| true`, "
    "and put `set -o pipefail;` before a pipe."
)


@dataclass
class Memory:
    was_told: bool = False


def _memory(moment: Moment) -> Memory:
    return recall(Memory, RULE.signal, moment.state)


def track(moment: Moment) -> None:
    if RULE.signal in moment.state.turn.notes:
        _memory(moment).was_told = True


def check(moment: Moment) -> str | None:
    # A later run of the same check makes an earlier one moot.
    last = list({run.signature: run for run in _checks(moment)}.values())
    if isinstance(moment.event, ShellEnd) and moment.event.exit_code == 1:
        # A `grep` that finds nothing ends the line, and the checks after it may never have run.
        del last[next((at + 1 for at, run in enumerate(last) if run.searched), len(last)) :]
    return TEXT if any(_is_hidden(run) and not _is_meant(moment, run) for run in last) else None


def _is_meant(moment: Moment, run: Ran) -> bool:
    """The agent searches a failure that it has seen, or has had this note and filters anyway."""
    has_seen = evidence.failing(moment.state.evidence, run.kind)
    return run.searched and (has_seen or _memory(moment).was_told)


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
    track=track,
    check=check,
)
