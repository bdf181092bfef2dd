"""The checks at a stop, in the order in which they may speak."""

from guidance_core.judge.stops import (
    checklist_stop,
    claim_check,
    keep_going,
    open_todos,
    untested_fix,
    verify_stop,
)

STOP_RULES = (
    verify_stop.RULE,
    open_todos.RULE,
    checklist_stop.RULE,
    keep_going.RULE,
    claim_check.RULE,
    untested_fix.RULE,
)
