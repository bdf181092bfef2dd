"""Follow a fault that the user reports: the edits made for it, and what has tried them."""

import re

from guidance_core.judge.events import Prompt
from guidance_core.judge.moment import Moment
from guidance_core.judge.proof.linking import STATIC_CHECKS
from guidance_core.judge.prose import reports_fault, still_fails
from guidance_core.judge.shell import PathKind, Result, RunKind
from guidance_core.judge.state import Complaint

_CHARACTERS_SEARCHED = 2000
_GO_AHEAD = re.compile(
    r"(?i)(?:\W{0,3}\b(?:yes|yeah|yep|ok|okay|sure|please|pls|go|ahead|for|do|fix|apply|implement"
    r"|it|that|this|them|both|all|the|and|then|now|with|proceed|continue|let's|sounds|good)\b)"
    r"{1,8}\W{0,3}"
)
_NAMES_TESTS = re.compile(r"(?i)\b(?:tests?|specs?|e2e|suite|flaky|pytest|jest|vitest)\b")
_NAMES_STATIC_CHECK = re.compile(
    r"(?i)\b(?:build|compil|lint|type[- ]?(?:check|error(?<!typeerror))|tsc\b|mypy|pyright|ruff"
    r"|eslint|clippy|warning|error(?: [a-z]{2}\d{4}|\[e\d{4}))"
)
_NAMES_CI = re.compile(r"(?i)\b(?:ci|pipeline|checks)\b")
_PASTED_FAILURE = re.compile(
    r"(?m)^Traceback \(most recent|^ {1,8}at .{1,200}:\d|^\W{0,4}(?:stderr: )?"
    r"(?:[\w.]{0,60}(?:Error|Exception)|error|panic): \w|\bpanicked at\b"
)


def at_user_message(moment: Moment, event: Prompt) -> None:
    state, text = moment.state, event.text[:_CHARACTERS_SEARCHED]
    earlier = state.complaint
    if earlier.stands and not earlier.edited and _GO_AHEAD.fullmatch(text):
        return
    still = still_fails(event.text)
    if not (still or reports_fault(event.text)):
        state.complaint = Complaint()
        return
    again = still and (state.user_messages > 1 or state.tool_calls > 0)
    of_tests = bool(_NAMES_TESTS.search(text))
    of_static_check = bool(
        _NAMES_STATIC_CHECK.search(text) or (_NAMES_CI.search(text) and not of_tests)
    )
    # A bare "still broken" is about whatever the last report was about.
    state.complaint = Complaint(
        stands=True,
        again=again,
        made_at=state.user_messages,
        of_tests=of_tests or (again and earlier.of_tests),
        of_static_check=of_static_check or (again and earlier.of_static_check and not of_tests),
        shows_failure=bool(_PASTED_FAILURE.search(text)),
    )


def track(moment: Moment) -> None:
    """Call this once the event is in the evidence."""
    complaint, known = moment.state.complaint, moment.state.evidence
    if not complaint.stands:
        return
    if not complaint.edited:
        complaint.of_static_check |= any(
            run.kind in STATIC_CHECKS and run.result is Result.FAILED for run in moment.runs
        )
    if PathKind.SOURCE in moment.code_edits or (complaint.of_tests and moment.code_edits):
        complaint.edited = True
        complaint.checked = complaint.tried = False
    if complaint.edited:
        results = {known.latest.get(kind) for kind in (RunKind.TEST, RunKind.PROGRAM)} - {None}
        complaint.checked |= not known.latest.keys().isdisjoint(STATIC_CHECKS)
        complaint.tried |= bool(results)
        complaint.once_passed |= bool(results - {Result.FAILED})
