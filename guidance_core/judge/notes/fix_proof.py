"""Ask for the failure before the fix.

Why: a passing run says little about a bug that no run ever showed.
Fires on:  the first event of a bug fix
Silent on: a session in which a run has already failed
"""

from guidance_core.judge.moment import Moment, NoteRule

TEXT = (
    "Show the failure first: before you edit the source, do a run that exits non-zero because of "
    "this bug (a test or a small script). Then fix it, then run it again."
)


def check(moment: Moment) -> str | None:
    return None if moment.state.evidence.failed_runs else TEXT


def followed(moment: Moment) -> bool | None:
    known = moment.state.evidence
    if known.reproduced_by:
        return True
    return False if known.source_edited else None


RULE = NoteRule(
    signal="fix_proof",
    why="This is a bug fix, and no run had failed yet.",
    following="A run fails before the first edit.",
    followed=followed,
    switch_help="Ask the agent to show the failure before it fixes it.",
    profiles=("bugfix",),
    check=check,
    once=True,
)
