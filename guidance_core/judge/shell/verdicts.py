"""Read what the agent's own `condensate verify` found, from its exit status or its report."""

import re

from guidance_core.judge.shell.effects import Verified
from guidance_core.judge.shell.exits import Outcome
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.invocation import unwrap
from guidance_core.judge.shell.output import output_lines
from guidance_core.judge.shell.runs import read_run
from guidance_core.judge.shell.tables import names

UNPROVEN_STATUS = 3
_VALUE_OPTIONS = names("--base --accept --timeout --session")
_HEADLINE = re.compile(
    r'(?m)^(?:### )?(Proven|Unproven): |^\{?\s*"proof": ?"(proven|unproven)"'
    r'|^"?(proven|unproven)"?$'
)
# `tail` may leave only the report's last line. An unproven one has its advice just above that.
_ENDING = re.compile(r"(?m)^(.*)\nRan .* on [0-9a-f]{7}\b.*, against [0-9a-f]{7}\.$")
_ADVICE = ("Put the test back", "Mend what", "Add a test")
_REFUSAL = re.compile(r"(?m)^Error: ")
_AS_REFACTOR = re.compile(r'Proven: nothing was broken|"refactor": ?true')
_LET_THROUGH = re.compile(r'(?m) \(accepted\)$|"accepted": ?\[\s*"')
_VERDICT_WORD = re.compile(r"(?i)proven|proof|against")
_SIEVES = names("grep egrep rg jq tee")
_READERS = names("cat head tail sed awk grep egrep rg jq less bat nl")


def read_verdict(
    stage: Stage, stages: list[Stage], outcome: Outcome, output: str, exit_code: int | None
) -> Verified | None:
    """None if it gave no verdict, or none that can be told from other text."""
    if not outcome.reached or stage.background:
        return None
    is_its_own = outcome.output_seen and not any(_may_imitate(s, stage) for s in stages)
    text = "\n".join(output_lines(output)) if is_its_own else ""
    proven = _said(text)
    if exit_code == UNPROVEN_STATUS and outcome.succeeded is False and not outcome.masked:
        proven = False
    elif proven is None:
        proven = outcome.succeeded or None
    elif proven and _REFUSAL.search(text) and not outcome.succeeded:
        return None
    options, command = _arguments(stage)
    if proven and _LET_THROUGH.search(text):
        proven = False
    if proven is None or (proven and "--accept" in options):
        return None
    tests = read_run(unwrap(command[0].split() if len(command) == 1 else command))
    return Verified(
        proven=proven,
        refactor="--refactor" in options or bool(_AS_REFACTOR.search(text)),
        narrowed=bool(tests and tests.narrowed),
    )


def _said(text: str) -> bool | None:
    if said := {"".join(groups).lower() for groups in _HEADLINE.findall(text)}:
        return said == {"proven"}
    if above := _ENDING.findall(text):
        return False if above[-1].startswith(_ADVICE) else (not above[-1] or None)
    return None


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
