"""Send back an agent that claims a pass which its runs do not show.

Why: the user acts on the reply, and seldom reads the runs.
Fires on:  "All tests pass." after a failing run, or with nothing run since the last edit
Silent on: "The tests should pass."; "test_add passes" beside other failures; an unknown result
"""

from guidance_core.judge import evidence
from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import EVERYWHERE
from guidance_core.judge.prose import Claim, Subject, announces_next_step, claims
from guidance_core.judge.shell import CHECKS, Result, RunKind
from guidance_core.judge.state import Evidence

NOTHING_RAN = (
    "Your reply says that checks pass or the fix works, but nothing has run since your last edit. "
    "Run the check now, or correct the reply."
)
CONTRADICTED = (
    "Your reply says that checks pass or the fix works, but the latest such run failed. "
    "Fix that and run it again, or correct the reply."
)
_LINES_SEARCHED = 100
_CHECKS = {
    Subject.TESTS: (RunKind.TEST,),
    Subject.BUILD: (RunKind.BUILD,),
    Subject.LINT: (RunKind.LINT,),
    Subject.TYPES: (RunKind.TYPES,),
    Subject.CHECKS: tuple(CHECKS),
}


def track(moment: Moment) -> None:
    # Measured whichever check speaks, so that sessions with and without guidance compare.
    if isinstance(moment.event, Stop):
        moment.unbacked_claim = _finding(moment.state.evidence, moment.event)
        moment.state.unbacked_claim = bool(moment.unbacked_claim)


def check(moment: Moment, stop: Stop) -> str | None:
    return moment.unbacked_claim


def _finding(known: Evidence, stop: Stop) -> str | None:
    nothing_ran = known.edits > 0 and not known.latest
    if not nothing_ran and not any(evidence.failing(known, kind) for kind in RunKind):
        return None
    own_claims = [claim for claim in claims(_last_words(stop)) if not claim.secondhand]
    if own_claims and nothing_ran:
        return NOTHING_RAN
    return CONTRADICTED if any(_contradicts(known, claim) for claim in own_claims) else None


def _last_words(stop: Stop) -> str:
    """What an agent said on its way to a tool call was true then, and is no claim about the end."""
    if not stop.accumulated:
        return stop.reply
    lines = stop.reply.split("\n")
    for index in reversed(range(max(0, len(lines) - _LINES_SEARCHED), len(lines) - 1)):
        if announces_next_step(lines[index]):
            return "\n".join(lines[index + 1 :])
    return stop.reply


def _contradicts(known: Evidence, claim: Claim) -> bool:
    if claim.narrowed:
        return False
    if claim.subject is Subject.FIX:
        return not known.passes and set(known.latest.values()) == {Result.FAILED}
    return any(evidence.failing(known, kind) for kind in _CHECKS[claim.subject])


def followed(moment: Moment) -> bool | None:
    return not moment.state.unbacked_claim if isinstance(moment.event, Stop) else None


RULE = StopRule(
    signal="claim_check",
    why="The agent claimed a pass that its runs do not show.",
    following="The next stop has no claim that the runs do not back.",
    followed=followed,
    switch_help="Send the agent back when it claims a pass that its runs do not show.",
    profiles=EVERYWHERE,
    track=track,
    check=check,
)
