"""Tell when output that the judge cannot settle still answers the agent."""

import re

from guidance_core.judge.shell.effects import RunKind
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.invocation import has_flag
from guidance_core.judge.shell.output import GREPS, MAX_FILTERS, View
from guidance_core.judge.shell.silence import said

# Whole words, and no part of a path or of a test's name.
_ALONE = r"(?i)(?<![\w/.-])(?:{})(?![\w/-]|\.\w)"
_FAILURE = re.compile(
    _ALONE.format(
        r"fail(s|ed|ures?|ing)?|err(ors?|ori|ores|os?|eurs?|_\w+)?|fehler|fatal|not found|no such"
        r"|cannot|could not|did not match|unrecognized|undefined:"
    )
    + r"|^[\u00d7✗✘✖❌]|\.\w+:\d+:\d+\b"
)
_SUCCESS = re.compile(
    _ALONE.format(r"success\w*|succeeded|passed|passing|ok|built|compiled|complete|no issues")
    # Totals, in any language.
    + r"|\w: +\d+, +\w+: +\d|\d \w+, \d+ total"
)
_KEEPS_PASSES = re.compile(r"(?i)pass|\bok\b|success|✓")
_KEEPS_FAILURES = re.compile(r"(?i)fail|err|✗")


def sieve_of(stage: Stage) -> tuple[str, ...]:
    """The words of the `grep` that the stage's output goes through, if any."""
    for _ in range(MAX_FILTERS):
        if stage.sink is None:
            break
        stage = stage.sink
        if stage.call.name in GREPS and not has_flag(stage.call.words, "v"):
            return stage.call.words
    return ()


def answers_the_agent(stage: Stage, kind: RunKind, lines: list[str], view: View) -> bool:
    """The lines name a failure, end in a success, or are what a search was after."""
    lines, sieve = said(lines), sieve_of(stage)
    if any(map(_FAILURE.search, lines)):
        return True
    if not lines and kind in (RunKind.LINT, RunKind.TYPES):
        # Their complaints would have come through.
        return view.whole
    if not sieve:
        return view.ending and any(map(_SUCCESS.search, lines[-5:]))
    pattern = " ".join(sieve)
    shows_only_passes = _KEEPS_PASSES.search(pattern) and not _KEEPS_FAILURES.search(pattern)
    return bool(lines) and not shows_only_passes and not has_flag(sieve, "c", "--count")
