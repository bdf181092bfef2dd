"""Send back an agent that changes code for a reported fault and never tries the change.

Why: otherwise the user is the first to run the fix, and the one who finds that it does not work.
Fires on:  a bug report, an edit, no run; "Fixed" or a second attempt with only a type check
Silent on: a reply that says the fix is untested; an untested edit for any other request
"""

import re

from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import CHANGING_CODE
from guidance_core.judge.prose import explains_inability, says_untested
from guidance_core.judge.stops import checklist_stop, claim_check

NOTHING_RAN = "The user reported a fault, and nothing has run your fix since your last edit."
ONLY_CHECKED = (
    "The user reported a fault, and a build, linter or type check does not show that it is gone."
)
ONLY_CHECKED_AGAIN = (
    "Your last fix did not work, and a build, linter or type check does not show that this one "
    "does."
)
TRY_IT = "Run the case that failed, or tell the user that the fix is untested."
_SAYS_FIXED = re.compile(r"(?i)\b(?:fixed|fixes|resolved|solved|(?:the|this) fix)\b")


def check(moment: Moment, stop: Stop) -> str | None:
    was_asked = checklist_stop.memory_of(moment.state).asked_for_run
    if was_asked or claim_check.RULE.signal in moment.state.turn.send_backs.values():
        return None
    return f"{lack} {TRY_IT}" if (lack := _unadmitted_lack(moment, stop)) else None


def _unadmitted_lack(moment: Moment, stop: Stop) -> str | None:
    lack = _lack(moment, stop)
    return None if not lack or says_untested(stop.reply) or explains_inability(stop.reply) else lack


def _lack(moment: Moment, stop: Stop) -> str | None:
    complaint, known = moment.state.complaint, moment.state.evidence
    is_in_place = known.edits and not (known.stashed or known.reverted)
    if not (complaint.edited and is_in_place) or complaint.tried:
        return None
    if not complaint.checked:
        return NOTHING_RAN
    if complaint.of_static_check:
        return None
    if complaint.again:
        return ONLY_CHECKED_AGAIN
    # After a run that passed, what a build or a linter follows is mostly tidying.
    return ONLY_CHECKED if not complaint.once_passed and _SAYS_FIXED.search(stop.reply) else None


def followed(moment: Moment) -> bool | None:
    if not isinstance(stop := moment.event, Stop):
        return None
    return not _unadmitted_lack(moment, stop)


RULE = StopRule(
    signal="untested_fix",
    why="The agent changed code for a reported fault, and no run has tried the change.",
    following="By the next stop the fix has been run, or the reply says that it is untested.",
    followed=followed,
    switch_help="Send the agent back when it has not tried its fix for a fault that you reported.",
    profiles=CHANGING_CODE,
    check=check,
)
