"""The reading of what people and agents write: replies, briefs and diffs.

Every function takes time linear in its input. A pattern here repeats only a bounded number of
times, or possessively from a start that cannot recur inside the repetition.
"""

from guidance_core.judge.prose.answers import answered_items
from guidance_core.judge.prose.assertions import Subject
from guidance_core.judge.prose.briefs import (
    MARKS,
    MAX_ITEMS,
    BriefChecklist,
    brief_checklist,
    make_item,
)
from guidance_core.judge.prose.diffs import adds_costly_code
from guidance_core.judge.prose.endings import (
    announces_next_step,
    asks_user,
    explains_inability,
    says_waiting,
)
from guidance_core.judge.prose.messages import reports_fault, still_fails
from guidance_core.judge.prose.successes import Claim, calls_preexisting, claims, says_untested

__all__ = [
    "MARKS",
    "MAX_ITEMS",
    "BriefChecklist",
    "Claim",
    "Subject",
    "adds_costly_code",
    "announces_next_step",
    "answered_items",
    "asks_user",
    "brief_checklist",
    "calls_preexisting",
    "claims",
    "explains_inability",
    "make_item",
    "reports_fault",
    "says_untested",
    "says_waiting",
    "still_fails",
]
