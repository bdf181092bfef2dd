"""Read what the agent's own `condensate verify` found, from its exit status or its report."""

import re

from guidance_core.judge.shell.effects import Said, Verified
from guidance_core.judge.shell.exits import Outcome
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.invocation import unwrap
from guidance_core.judge.shell.output import output_lines
from guidance_core.judge.shell.runs import read_run
from guidance_core.judge.shell.tables import names

STATUSES = {0: Said.EXIT_ZERO, 3: Said.UNPROVEN, 4: Said.NEEDS_REVIEW}
_VALUE_OPTIONS = names("--base --accept --timeout --session --budget --annotations")
# A headline, or the advice that is left when `tail` has cut the headline off.
_OPENINGS = {
    "Proven: ": Said.PROVEN,
    "Nothing to prove: ": Said.NOTHING_TO_PROVE,
    "No source changed, so": Said.NOTHING_TO_PROVE,
    "Needs review: ": Said.NEEDS_REVIEW,
    "A person must read": Said.NEEDS_REVIEW,
    "Unproven: ": Said.UNPROVEN,
    "Put the test back": Said.UNPROVEN,
    "Mend what the change": Said.UNPROVEN,
    "Add a test that shows": Said.UNPROVEN,
}
_OPENING = re.compile(f"(?m)^(?:### )?({'|'.join(_OPENINGS)})")
_PROOFS = {"proven": Said.PROVEN, "none": Said.NOTHING_TO_PROVE, "unproven": Said.NOT_PROVEN}
_PROOF = re.compile(r'(?m)^(?:\{? {0,4}"proof": ?"(\w+)"|"?(proven|unproven|none)"?$)')
_NEEDS_REVIEW = re.compile(r'(?m)^(?:\{.*| *)"needs_review": ?(true|false)')
# Only a proven report has no advice above its last line.
_PROVEN_ENDING = re.compile(r"(?m)^\nRan .* on [0-9a-f]{7}\b.*, against [0-9a-f]{7}\.$")
_RAN_NOTHING = re.compile(r'(?m)^Ran nothing on |prove: only docs changed|"command": ?""')
_REFUSAL = re.compile(r"(?m)^Error: ")
_AS_REFACTOR = re.compile(r'Proven: nothing was broken|"refactor": ?true')
_LET_THROUGH = re.compile(r'(?m) \(accepted\)$|"accepted": ?\[\s*"')
_VERDICT_WORD = re.compile(r"(?i)proven|proof|against|needs.review|to prove|person must")
_SIEVES = names("grep egrep rg jq tee")
_READERS = names("cat head tail sed awk grep egrep rg jq less bat nl")


def read_verdict(
    stage: Stage, stages: list[Stage], outcome: Outcome, output: str, exit_code: int | None
) -> Verified | None:
    """None if it ran nothing, gave no verdict, or none that can be told from other text."""
    if not outcome.reached or stage.background:
        return None
    options, command = _arguments(stage)
    is_its_own = outcome.output_seen and not any(_may_imitate(s, stage) for s in stages)
    text = _unquoted(output, is_receipt="--markdown" in options) if is_its_own else ""
    # A refusal ends with what the tests printed.
    seen = set() if _REFUSAL.search(text) and not outcome.succeeded else _said(text)
    if outcome.succeeded:
        seen.add(Said.EXIT_ZERO)
    elif exit_code and exit_code in STATUSES and outcome.succeeded is False and not outcome.masked:
        seen.add(STATUSES[exit_code])
    if seen and _LET_THROUGH.search(text):
        seen.add(Said.ACCEPTED)
    said = next((one for one in Said if one in seen), None)
    has_passed = said in (Said.NOTHING_TO_PROVE, Said.PROVEN, Said.EXIT_ZERO)
    if said is None or (has_passed and ("--accept" in options or _RAN_NOTHING.search(text))):
        return None
    tests = read_run(unwrap(command[0].split() if len(command) == 1 else command))
    return Verified(
        said,
        refactor="--refactor" in options or bool(_AS_REFACTOR.search(text)),
        narrowed=bool(tests and tests.narrowed),
    )


def _unquoted(output: str, *, is_receipt: bool) -> str:
    """Without the text of failures, which a test can fill with anything."""
    quote = "  " if is_receipt else "    |"
    return "\n".join(line for line in output_lines(output) if not line.startswith(quote))


def _said(text: str) -> set[Said]:
    seen = {_OPENINGS[opening] for opening in _OPENING.findall(text)}
    seen |= {_PROOFS[word] for word in map("".join, _PROOF.findall(text)) if word in _PROOFS}
    flags = _NEEDS_REVIEW.findall(text)
    if "true" in flags:
        seen.add(Said.NEEDS_REVIEW)
    elif flags and Said.NOT_PROVEN in seen:
        seen.add(Said.UNPROVEN)
    return seen or ({Said.PROVEN} if _PROVEN_ENDING.search(text) else set())


def _may_imitate(other: Stage, stage: Stage) -> bool:
    """Whether another stage of the line could print a verdict that this one did not give."""
    call = other.call
    if other.stdout or call.name == "condensate":
        return False
    if other.source or not set(stage.writes).isdisjoint(call.words):
        if call.name in _SIEVES:
            return False
    elif call.name in _READERS:
        return True
    return bool(_VERDICT_WORD.search(" ".join([*call.words, other.step.stdin])))


def _arguments(stage: Stage) -> tuple[set[str], list[str]]:
    """The names of its own options, and the test command that follows them."""
    options, words = set(), list(stage.call.words[2:])
    while words and words[0].startswith("-") and (word := words.pop(0)) != "--":
        options.add(word.partition("=")[0])
        if word in _VALUE_OPTIONS:
            del words[:1]
    return options, words
