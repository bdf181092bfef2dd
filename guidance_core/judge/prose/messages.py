"""What a user's message says: that the project misbehaves, or that a fix did not work."""

import re
from collections.abc import Iterator

from guidance_core.judge.prose.markdown import own_lines, sentences
from guidance_core.judge.prose.patterns import any_of, phrases

# People put their own words before or after what they paste.
_HEAD, _TAIL = 800, 400

_WORD = r"(?:[\w'./-]{1,30} )"
_NOT = any_of(r"""
    (?:does|did|is|are|was|were|has|wo|ca|(?<!^)do)n'?t, (?<!^do )not, cannot, no longer, never,
    unable to, stopped
""")
_WORK = any_of("""
    work, load, render, show, display, appear, disappear, open, start, compil, build, respond, run,
    updat, refresh, sav, fir, trigger, connect, pass, log in, login, sync, clos, scroll, return,
    arriv, appl, persist, reset, visible, clickable, recogni[sz], detect, pick, populat, resolv
""")
_FAILS = any_of(rf"""
    fails, (?:failed|failing)(?! (?:jobs?|runs?|cases?|attempts?|requests?|test first)\b),
    crash(?:es|ed|ing), broken?, hang(?:s|ing), freez(?:es|ing), stuck (?:in|on|at), segfaults,
    (?:throws|throwing|raises|gives|returns|shows) {_WORD}{{0,2}}(?:\w{{0,30}}error|exception),
    errors out, erroring, tim(?:es|ing) out, panics, flaky, flicker(?:s|ing), overlaps, cut off,
    {_NOT} (?:seem to |\w{{1,12}}ly |be |being |get |getting |even )?{_WORK}p?(?:e|y|s|ed|ing)?
""")
_FAULT = any_of(r"""
    bugs?, \w{0,30}errors?, exceptions?, crash, failures?, regression, (?:40[0-5]|50[0-4])s?, leak,
    race condition, deadlock, infinite loop, glitch
""")
_BAD = any_of("""
    wrong, incorrect, missing, blank, off by, misaligned, garbled, corrupt(?:ed)?, duplicated,
    (?:being|silently) (?:ignored|dropped), (?:sent|shown|called|fired|rendered) twice
""")
_MET = any_of("""
    i get, we get, getting, got, i see, seeing, have a, hit, there'?s, there is, found, noticed,
    ran into, caused
""")
_SYMPTOM = phrases(rf"""
    {_FAILS}, (?:is|are|looks?|seems?|goes|now|comes? out) (?:\w{{1,12}}ly |all |now )?{_BAD},
    {_MET} {_WORD}{{0,3}}{_FAULT}, (?:getting|got|having|seeing) {_WORD}{{0,2}}(?:issues?|problem),
    (?:{_FAULT}|problem) (?:occurs|happens|appears|when), ^(?:bug|regression|error) ?:,
    (?:fix|debug|investigate) {_WORD}{{0,4}}(?:bug|crash|regression|leak|error|failures?|ci),
    (?:ci|build|pipeline|tests?) (?:is|are|went) red, nothing (?:happens|shows|appears),
    has no effect, does nothing, (?:does|do|ca)(?:n'?t|not| not) .{{1,50}} any ?more,
    (?:shows|returns|gives|prints|displays|uses|get|got) (?:me )?(?:the |an? )?(?:wrong|incorrect),
    (?:shows|returns|gives|prints|displays) {_WORD}{{1,4}}(?:instead of|but (?:it )?should),
    expected .{{1,60}} but (?:i |it )?(?:got|get), (?:empty|null|nothing) even (?:though|when),
    (?:when|after) (?:i |\w{{2,12}}ing ).{{1,100}} (?:doesn'?t|does not|isn'?t|i can'?t)
""")
_STILL = phrases(rf"""
    still {_WORD}{{0,3}}(?:{_FAILS}|{_FAULT}|{_BAD}|fail|crash|(?:an|the) (?:issue|problem)),
    still (?:happen\w{{0,3}}|occur\w{{0,4}}|there|the same|no luck|nothing|red|getting),
    i(?:'m| am)? still (?:see|seeing|get(?! to)), ^still(?::|\W{{0,3}}$|(?= not? )),
    (?:^|the |getting |exact )same (?:error|problem|issue|failure|crash)(?! in| for| with),
    (?:problem|issue|error|bug) (?:persists|remains|is back), (?:failing|failed|broken) again,
    (?:that|it|this|fix|change) (?:didn'?t|did not) (?:work|help|fix|solve), not fixed,
    ^(?:no change|no difference|nothing changed|didn'?t (?:work|help))(?! (?:to|needed|is))
""")
# Before a symptom, these make it a case to handle, a wish or a thing of the past.
_NOT_SO = phrases(r"""
    (?:if|unless|whether|when|whenever|once|until)(?! i | we | \w{2,12}ing )(?!.{0,80},),
    ^if(?! i ), in case, should(?:n't)?, must, would, might, could(?! you), make sure, ensure,
    so (?:that|it|we), any, no, without, avoid, prevent, no longer, (?:do|does)(?:n't| not),
    ^(?:please |also |now |let's |can you )?(?:add|write|create|implement|make|review|check),
    i(?:'d| would)? (?:like|want), otherwise, used to
""")
_QUESTION = re.compile(r"(?:is|are|does|do|did|will|would|should|what|how|which|why)\b.*\?|why\b")
_MEND = phrases("fix, debug, investigate, look into, take a look, resolve, repair")
_OUTPUT = re.compile(
    r"Traceback \(most recent|^\W{0,4}(?:Uncaught )?[\w.]{0,60}(?:Error|Exception): \w|npm ERR!"
    r"|^\W{0,4}(?:FAIL(?:ED)?\b|panic: |(?:ERROR|error)(?:\[E\d{4}\])?[:\]] )|\berror [A-Z]{2}\d{4}"
    r"|\bpanicked at\b|Segmentation fault",
    re.MULTILINE,
)
_ARGUMENTS = re.compile(r"<command-args>([^<]*+)")
_HEADING = re.compile(r"#{1,4} ")
_FAULT_HEADING = re.compile(
    r"# (?:plan: )?(?:fix|bug)\b|#{1,4} (?:steps to reproduce|actual behavio|describe the bug)"
)


def reports_fault(message: str) -> bool:
    """Whether the message itself says that the project misbehaves, and wants that mended."""
    text = _edges(message)
    if headings := _document_headings(text):
        return any(_FAULT_HEADING.match(heading) for heading in headings)
    return bool(_OUTPUT.search(text)) or _states(_SYMPTOM, text) or _states(_STILL, text)


def still_fails(message: str) -> bool:
    """Whether the message says that an earlier fix did not work."""
    text = _edges(message)
    return not _document_headings(text) and _states(_STILL, text)


def _edges(message: str) -> str:
    if arguments := _ARGUMENTS.search(message, 0, _HEAD):
        message = arguments[1]
    if len(message) <= _HEAD + _TAIL:
        return message
    head = message[:_HEAD]
    # A fence that the cut left open would swallow the tail.
    return head + "\n```" * (head.count("```") % 2) + "\n" + message[-_TAIL:].rpartition("```")[2]


def _document_headings(text: str) -> list[str]:
    """The headings of a pasted plan, template or issue. Only they say what it is for."""
    lines = own_lines(text)
    if not any(_HEADING.match(line) for line in lines[:2]):
        return []
    return [line.lower() for line in lines if _HEADING.match(line)]


def _states(pattern: re.Pattern[str], text: str) -> bool:
    return any(
        (found := pattern.search(sentence)) and not _NOT_SO.search(sentence[: found.start()])
        for sentence in _statements(text)
    )


def _statements(text: str) -> Iterator[str]:
    wants_mending = _MEND.search(text.lower())
    for line in own_lines(text):
        for sentence in sentences(line):
            if not _QUESTION.match(sentence) or (wants_mending and sentence.startswith("why")):
                yield sentence
