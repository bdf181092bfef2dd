"""Send back an agent that claims a pass which its runs do not show.

Why: the user acts on the reply, and seldom reads the runs.
Fires on:  "All tests pass." after a failing run, or with nothing run since the last edit
Silent on: "The tests should pass."; "test_add passes" beside other failures; an unknown result
"""

import re
from dataclasses import dataclass

from guidance_core.judge import evidence, shell_calls
from guidance_core.judge.decisions import Suppressed
from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import EVERYWHERE
from guidance_core.judge.proof import linking
from guidance_core.judge.proof.marks import Marks
from guidance_core.judge.prose import Claim, Subject, announces_next_step, claims
from guidance_core.judge.shell import CHECKS, Ran, Result, RunKind
from guidance_core.judge.state import Evidence, State, recall

NOTHING_RAN = (
    "Your reply says that checks pass or the fix works, but nothing has run since your last edit. "
    "Run the check now, or correct the reply."
)
CONTRADICTED = (
    "Your reply says that checks pass or the fix works, but the latest such run failed. "
    "Fix that and run it again, or correct the reply."
)
NO_TEST_RAN = (
    "Your reply says that tests pass, but no test has run since your last edit. "
    "Run them now, or correct the reply."
)
ONE_TEST_RAN = (
    "Your reply says that all tests pass, but only one has run since your last edit. "
    "Run them all, or correct the reply."
)
SKIPPED = (
    "Your reply says that tests pass, but one that failed earlier was skipped. "
    "Run it, or correct the reply."
)
MANY_SKIPPED = (
    "Your reply says that tests pass, but {tests:,} that failed earlier were skipped. "
    "Run them, or correct the reply."
)
_SWEEPING = re.compile(
    r"(?i)\ball (the |existing |\d+ )*tests\b|\b(full|whole|entire) (test )?suite"
)
_ADMITS_SKIP = re.compile(r"(?i)skip|xfail|ignor|disabl")
_NAME = re.compile(r"\w{4,80}")
_CODE = re.compile(r"`([^`\n]{2,200})`")
_SENTENCE_END = re.compile(r"((?<=[.;!]) |\n)")
_OLD_FAULTS = re.compile(r"(?i)\bpre-?existing\b")
_COMMANDS_READ = 20
_LINES_SEARCHED = 100
_CHARACTERS_SEARCHED = 20_000
_CHECKS = {
    Subject.TESTS: (RunKind.TEST,),
    Subject.BUILD: (RunKind.BUILD,),
    Subject.LINT: (RunKind.LINT,),
    Subject.TYPES: (RunKind.TYPES,),
    Subject.CHECKS: tuple(CHECKS),
}


@dataclass
class Memory:
    # The latest stop claimed a pass that the runs do not back.
    is_unbacked: bool = False
    # The task's count of edits at which a claim was sent back, until something runs or is edited.
    sent_at: int | None = None


def memory_of(state: State) -> Memory:
    return recall(Memory, RULE.signal, state)


def track(moment: Moment) -> None:
    memory, known = memory_of(moment.state), moment.state.evidence
    has_run = any(run.result is not Result.VOID for run in (*moment.runs, *moment.background_runs))
    if has_run or memory.sent_at != known.edits:
        memory.sent_at = None
    # Measured whichever check speaks, so that sessions with and without guidance compare.
    if isinstance(moment.event, Stop):
        moment.found[RULE.signal] = finding = _finding(moment, moment.event)
        memory.is_unbacked = bool(finding)


def check(moment: Moment, stop: Stop) -> str | None:
    return moment.found.get(RULE.signal)


def _finding(moment: Moment, stop: Stop) -> str | None:
    known, reply = moment.state.evidence, _last_words(stop)
    if known.only_plumbing_changed:
        return None
    nothing_ran = known.edits > 0 and not known.latest
    too_little = _too_little_ran(known, reply)
    skipped = 0 if _ADMITS_SKIP.search(reply) else _skipped_failures(known)
    is_failing = any(evidence.failing(known, kind) for kind in RunKind)
    if not (nothing_ran or too_little or skipped or is_failing):
        return None
    own_claims = [claim for claim in claims(reply) if not claim.secondhand]
    if own_claims and nothing_ran:
        return NOTHING_RAN
    if any(_contradicts(known, claim) for claim in own_claims) and any(
        _contradicts(known, claim) and not claim.secondhand
        for claim in claims(_without_exact_claims(moment, reply))
    ):
        return CONTRADICTED
    of_tests = [claim for claim in own_claims if claim.subject is Subject.TESTS]
    is_of_all = any(not claim.narrowed for claim in of_tests)
    if skipped and (is_of_all or (of_tests and _names_a_failing_test(moment, reply))):
        return MANY_SKIPPED.format(tests=skipped) if skipped > 1 else SKIPPED
    return too_little if is_of_all else None


def _too_little_ran(known: Evidence, reply: str) -> str | None:
    # Any program may be a runner of tests that the judge does not know.
    if not known.edits or RunKind.PROGRAM in known.latest or known.moved:
        return None
    if RunKind.TEST not in known.latest:
        # What the shell changes after the tests is mostly a backup put back or a scratch file gone.
        return None if known.tried_as_written else NO_TEST_RAN
    if RunKind.TEST in known.latest_whole_suite or known.latest[RunKind.TEST] != Result.PASSED:
        return None
    runs = [run for run in known.current.values() if run["kind"] == RunKind.TEST]
    is_one = len(runs) == 1 and runs[0].get("names") and runs[0].get("counts", (0,))[0] == 1
    return ONE_TEST_RAN if is_one and _SWEEPING.search(reply) else None


def _skipped_failures(known: Evidence) -> int:
    lack = linking.weakening(known)
    return lack.tests if lack and lack.why is linking.Why.SKIPPED else 0


def _names_a_failing_test(moment: Moment, reply: str) -> bool:
    failing = {t["name"] for t in moment.state.evidence.tests.values() if t["now"] == "failing"}
    words = set(_NAME.findall(reply[:_CHARACTERS_SEARCHED]))
    return not failing.isdisjoint(map(Marks(moment.digest).one, words))


def _last_words(stop: Stop) -> str:
    """What an agent said on its way to a tool call was true then, and is no claim about the end."""
    if not stop.accumulated:
        return stop.reply
    lines = stop.reply.split("\n")
    for index in reversed(range(max(0, len(lines) - _LINES_SEARCHED), len(lines) - 1)):
        if announces_next_step(lines[index]):
            return "\n".join(lines[index + 1 :])
    return stop.reply


def _without_exact_claims(moment: Moment, reply: str) -> str:
    """Leave out each sentence that names a command which did pass, or that excepts old faults."""
    named = list(dict.fromkeys(_CODE.findall(reply[:_CHARACTERS_SEARCHED])))
    passed = {code for code in named[-_COMMANDS_READ:] if _has_passed(moment, code)}
    return "".join(
        part
        for part in _SENTENCE_END.split(reply)
        if _SWEEPING.search(part)
        or not (_OLD_FAULTS.search(part) or set() < set(_CODE.findall(part)) <= passed)
    )


def _has_passed(moment: Moment, command: str) -> bool:
    known = moment.state.evidence
    runs = [e for e in shell_calls.read(moment, command).effects("", 0) if isinstance(e, Ran)]
    return bool(runs) and all(
        moment.digest(run.signature) in known.passes
        or (known.latest.get(run.kind) == Result.PASSED and not evidence.failing(known, run.kind))
        for run in runs
    )


def _contradicts(known: Evidence, claim: Claim) -> bool:
    if claim.narrowed:
        return False
    if claim.subject is Subject.FIX:
        return not known.passes and set(known.latest.values()) == {Result.FAILED}
    return any(evidence.failing(known, kind) for kind in _CHECKS[claim.subject])


def held_back(moment: Moment) -> Suppressed | None:
    """With no edit or run since, a later message would get the same demand again."""
    return None if memory_of(moment.state).sent_at is None else Suppressed.BOUND


def sent(moment: Moment) -> None:
    memory_of(moment.state).sent_at = moment.state.evidence.edits


def followed(moment: Moment) -> bool | None:
    return not memory_of(moment.state).is_unbacked if isinstance(moment.event, Stop) else None


RULE = StopRule(
    signal="claim_check",
    why="The agent claimed a pass that its runs do not show.",
    following="The next stop has no claim that the runs do not back.",
    followed=followed,
    switch_help="Send the agent back when it claims a pass that its runs do not show.",
    profiles=EVERYWHERE,
    track=track,
    check=check,
    held_back=held_back,
    sent=sent,
)
