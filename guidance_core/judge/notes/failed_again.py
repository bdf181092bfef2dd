"""Ask the agent to see the failure for itself once a fix has not worked.

Why: a second guess fails far more often than a first.
Fires on:  "It still fails."; "Same error."
Silent on: a first report; "I still need the export"; a task that `fix_proof` is about to open
"""

from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.notes import fix_proof
from guidance_core.judge.profile import CHANGING_CODE
from guidance_core.judge.shell import Result, RunKind

TEXT = (
    "The user says that an earlier fix did not work. Before your next edit, run the failing case "
    "and see it fail yourself, or say that you cannot."
)


def check(moment: Moment) -> str | None:
    state, complaint = moment.state, moment.state.complaint
    is_due = complaint.again and complaint.made_at == state.user_messages and not complaint.edited
    # A subagent's context ends with it, and the main agent would never have heard.
    if not is_due or moment.event.subagent or RULE.signal in state.turn.notes:
        return None
    return TEXT


def track(moment: Moment) -> None:
    state, other = moment.state, fix_proof.RULE
    if moment.is_user_message and moment.allows(other) and other.signal not in state.task.noted:
        # That note is about to ask for the same.
        state.turn.notes[RULE.signal] = 0


def followed(moment: Moment) -> bool | None:
    complaint = moment.state.complaint
    kinds = set(RunKind) if complaint.of_static_check else {RunKind.TEST, RunKind.PROGRAM}
    if complaint.edited:
        return False
    # A script or a browser often shows a failure with no failing status.
    has_looked = any(run.kind in kinds and run.result is not Result.VOID for run in moment.runs)
    return True if has_looked or isinstance(moment.event, Stop) else None


RULE = NoteRule(
    signal="failed_again",
    why="The user said that an earlier fix did not work.",
    following="A test or the program runs before the next edit, or the agent stops without one.",
    followed=followed,
    switch_help="Ask the agent to see the failure for itself when you say that a fix did not work.",
    profiles=CHANGING_CODE,
    track=track,
    check=check,
)
