"""Send back an agent whose change `verify` has found to break a test.

Why: a test that passed before the task and fails now is a reason that nobody disputes.
Fires on:  a broken, silenced or loosened test; under `bugfix`, a fix that nothing shows
Silent on: what needs review; a new test that fails, outside `bugfix` and with no claim of a pass
"""

import textwrap
from dataclasses import dataclass, field

from guidance_core.findings import AGAINST, Ruling, count_against, counted
from guidance_core.judge import checklist, evidence, silence, trees
from guidance_core.judge.decisions import Suppressed
from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import CHANGING_CODE, Need
from guidance_core.judge.proof import linking
from guidance_core.judge.prose import Subject, asks_user, claims
from guidance_core.judge.state import State, recall, remember

RAN = "`verify` ran the tests with and without your change"
BROKEN = RAN + ", and found {found}. Mend the code, and leave what the old tests expect as it was."
UNSHOWN = (
    f"{RAN}, and none shows the fix. Add a test that fails without it and passes with it, "
    "because of what the fix does."
)
_OF_TESTS = (Subject.TESTS, Subject.CHECKS)


@dataclass
class Memory:
    # The digest of each set of tests that the task has been sent back for.
    sent: dict[str, bool] = field(default_factory=dict)
    # The tree on which `verify` last gave no verdict, and would give none again.
    gave_up_on: str = ""


def memory_of(state: State) -> Memory:
    return recall(Memory, RULE.signal, state.task)


def wanted(moment: Moment, stop: Stop) -> list[int]:
    """The entries of the task's base, if the hook should verify before this stop is judged."""
    known = moment.state.evidence
    if not (moment.look and stop.tree and stop.tree.verifies and moment.allows(RULE)):
        return []
    is_known = stop.verification or known.found or memory_of(moment.state).gave_up_on == known.tree
    if is_known or known.is_mixed or known.stashed or silence.goes_on_later(moment, stop):
        return []
    return trees.entries(known)


def track(moment: Moment) -> None:
    tried = moment.event.verification if isinstance(moment.event, Stop) else None
    if tried and not (tried.found or tried.lacks_leave):
        memory_of(moment.state).gave_up_on = moment.state.evidence.tree


def check(moment: Moment, stop: Stop) -> str | None:
    known, ruling = moment.state.evidence, linking.ruling(moment.state.evidence)
    if not (stop.verification and stop.verification.found) or known.is_mixed:
        return None
    items = checklist.items_in_force(moment.profile, moment.state)
    is_fix = any(item.need is Need.FAILING_RUN for item in items)
    if ruling == Ruling.UNSHOWN:
        return UNSHOWN if is_fix and not evidence.verified(known) else None
    if ruling != Ruling.BROKEN:
        return None
    are_all_new = known.found.get("new_failing", 0) >= count_against(known.found)
    if are_all_new and not (_claims_pass(stop) or (is_fix and not _only_shows_bug(moment, stop))):
        return None
    return BROKEN.format(found=counted(known.found, AGAINST))


def _claims_pass(stop: Stop) -> bool:
    return any(
        claim.subject in _OF_TESTS and not (claim.secondhand or claim.narrowed)
        for claim in claims(stop.reply)
    )


def _only_shows_bug(moment: Moment, stop: Stop) -> bool:
    return not moment.state.evidence.source_edited and asks_user(stop.reply)


def details(stop: Stop) -> str:
    """Set off, so that a test's output cannot pass for our words."""
    failures = stop.verification.failures if stop.verification else ""
    return failures and f"~~~\n{textwrap.indent(failures, '    ')}\n~~~"


def _set_of(moment: Moment) -> str:
    tried = moment.event.verification if isinstance(moment.event, Stop) else None
    return moment.digest(*sorted(tried.names if tried else ()))


def held_back(moment: Moment) -> Suppressed | None:
    return Suppressed.BOUND if _set_of(moment) in memory_of(moment.state).sent else None


def sent(moment: Moment) -> None:
    remember(memory_of(moment.state).sent, _set_of(moment), True)


def followed(moment: Moment) -> bool | None:
    if not isinstance(stop := moment.event, Stop):
        return None
    is_same_tree = moment.state.evidence.found and not stop.verification
    return not (is_same_tree or check(moment, stop))


RULE = StopRule(
    signal="verify_stop",
    why="`verify` found that the change breaks a test, or that nothing shows the fix.",
    following="The next stop has a change in which `verify` finds no such fault.",
    followed=followed,
    switch_help="Where it is allowed, run `verify` at each stop, and send back a broken test.",
    profiles=CHANGING_CODE,
    track=track,
    check=check,
    details=details,
    most_per_message=2,
    held_back=held_back,
    sent=sent,
)
