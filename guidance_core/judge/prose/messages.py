"""What a user's message says: that the project misbehaves, or that a fix did not work."""

import re

from guidance_core.judge.prose.markdown import own_lines, sentences
from guidance_core.judge.prose.patterns import any_of, phrases

# People put their own words before or after what they paste.
_HEAD, _TAIL, _MOST_SEARCHED = 800, 400, 20_000

_WORD = r"(?:[\w'./-]{1,30} )"
_NOT = any_of(r"""
    (?<!\bi )(?<!\bwe )(?<!\byou )(?:does|did|is|are|was|were|has|(?<!^)do)(?:n'?t| not),
    can'?t, cannot, won'?t(?! work), not(?= \w{2,12}(?:ing|ble|ed)\b), no longer, unable to,
    stopped, never(?= \w{2,12}s\b)
""")
# After these words, "failed" or "broken" only describes a thing: "list the failed jobs".
_AS_VERB = r"(?<!\ba )(?<!\b(?:of|on|or) )(?<!\b(?:the|for|all) )(?<!\bthat )(?<!\bwhich )"
_WORK = any_of("""
    work, load, render, show, display, appear, disappear, open, start, compil, build, respond, run,
    updat, refresh, sav, fir, trigger, connect, pass, log in, login, sync, clos, scroll, return,
    arriv, appl, persist, reset, visible, clickable, recogni[sz], detect, pick, populat, resolv
""")
_FAILS = any_of(rf"""
    {_AS_VERB}(?:fails|failed|failing|broken?)(?! (?:jobs?|runs?|cases?|down|into|out|ones)\b),
    (?:tests|checks|builds|they) fail, crash(?:es|ed|ing), hang(?:s|ing|(?= on)), freez(?:es|ing),
    (?:throws|throwing|raises|gives|returns|shows) {_WORD}{{0,2}}(?:\w{{0,30}}error|exception),
    errors out, erroring, tim(?:es|ing) out, panics, flaky, flicker(?:s|ing), overlaps, cut off,
    stuck (?:in|on|at), segfaults, non-?functional, somehow lost, can'?t find (?:the )?module,
    (?:keeps|(?<=\w[a-r]s )keep) (?!thing|every|noth|exist|go|work|us)\w{{2,12}}ing,
    {_NOT} (?:seem to |\w{{1,12}}ly |be |being |get |getting |even )?{_WORK}p?(?:e?s?|y|p?ed|ing)
""")
_FAULT = any_of(r"""
    bugs?, \w{0,30}errors?(?! (?:handl|messag|type|class|code)), exceptions?, crash, failures?,
    regression, (?:4[0-2]\d|50[0-4])s?, leak, race condition, deadlock, infinite loop, glitch,
    (?:\d{1,4}s )?timeouts?(?! (?:to|of|option|value|setting))
""")
_BAD = any_of("""
    wrong, incorrect, missing, blank, off by, misaligned, garbled, corrupt(?:ed)?, duplicated,
    (?:being|silently) (?:ignored|dropped), (?:sent|shown|called|fired|rendered) twice, messed up,
    unavailable, backwards, inverted, undefined, nan
""")
_MET = any_of("""
    i get, we get, getting, got, i (?:can )?see, seeing, have a, hit, there'?s, there is, found,
    noticed, ran into, caused, has a
""")
_MEND_VERB = any_of("fix, debug, investigate, look into, take a look, resolve, repair")
_SHOWS = "(?:shows|returns|gives|prints|displays)"
_SYMPTOM = phrases(rf"""
    {_FAILS}, (?:is|are|looks?|seems?|goes|now|comes? out) (?:\w{{1,12}}ly |all |now )?{_BAD},
    {_MET} {_WORD}{{0,3}}{_FAULT}, (?:{_MET}|having) (?:an? |this |some )(?:issues?|problems?),
    (?:{_FAULT}|problem) (?:occurs|happens|appears|when), (?:^bug|^regression|error|one issue) ?:,
    {_MEND_VERB} {_WORD}{{0,4}}(?:{_FAULT}|failing|broken|ci)(?! modes?),
    (?:ci|build|pipeline|tests?) (?:is|are|went) red, nothing (?:happens|shows|appears),
    has no effect, does nothing, (?:does|ca)(?:n'?t|not| not) (?!crash|fail|matter).{{1,50}}anymore,
    (?:{_SHOWS}|uses|get|got) (?:me )?(?:the |an? )?(?:wrong|incorrect), something(?:'s| is) off,
    {_SHOWS} {_WORD}{{1,4}}(?:instead of|but (?:it )?should), (?:weird|strange) (?:thing|behav\w+),
    expected .{{1,60}} but (?:i |it )?(?:got|get), (?:empty|null|nothing) even (?:though|when),
    (?:when|after) (?:i |\w{{2,12}}ing ).{{1,100}} (?:doesn'?t|does not|isn'?t|i can'?t),
    ^(?:the|my|\w{{2,12}}ing) {_WORD}{{1,5}}(?:{_NOT}|don'?t) (?!need|have|ma[kt]|want|care)\w+,
    show(?:s|ing) (?:as |up as )?(?:{_BAD}|null|invalid), ^{_WORD}{{1,2}}(?:failures?|errors)\W?$,
    (?:complains|complaining) about, see(?:ing)? duplicates?, but it should (?:be|show|return),
    i (?:can'?t|cannot|don'?t) see (?:the|any|my) (?!point|need|reason|value|problem|issue)\w+
""")
_STILL = phrases(rf"""
    still {_WORD}{{0,3}}(?:{_FAILS}|{_FAULT}|{_BAD}|fail|crash|(?:an|the) (?:issue|problem)),
    still (?:happen\w{{0,3}}|occur\w{{0,4}}|there|the same|no luck|nothing|red|getting|seeing),
    still (?:{_SHOWS}|showing|says|doesn'?t|does not|isn'?t), i still (?:see|get(?! to)),
    (?:^|the |getting |exact )same (?:error|problem|issue|failure|crash)(?! in| for| with),
    (?:problem|issue|error|bug) (?:persists|remains|is back), (?:failing|failed|broken) again,
    (?:that|it|this|fix|change) (?:didn'?t|did not) (?:work|help|fix|solve), not fixed,
    ^(?:no change|no difference|nothing changed|didn'?t (?:work|help))(?! (?:to|needed|is)),
    still {_WORD}?(?:empty|slow|off|unavailable|unknown|stuck|appear(?:s|ing)?),
    ^same (?:thing|result|behaviou?r)(?: happen\w{{0,3}}| as before|\W{{0,3}}$),
    (?:it'?s|it is|they'?re|they are) still (?!runn|go|work|wait|us)\w{{2,12}}ing,
    ^still(?::|\W{{0,3}}$| not?(?! sure| clear| convinced))
""")
# In a report of a fault, these say that it has outlived a fix.
_RETRIED = phrases(rf"""
    still(?= (?!need|want|have to|think|work)), ^nope, even (?:after|with) (?:the|your|that),
    (?:after|despite) (?:the|your|that|this) {_WORD}?fix, (?:{_FAULT}|happen\w{{0,3}}) again
""")
# Before a symptom, these make it a wish, a narrower request, a case to handle or the past.
_WISH = phrases("""
    ^(?:please |also |now |let's |can you )?(?:add|write|create|implement|make|review|check)(?= ),
    i(?:'d| would)? (?:like|want), make sure, ensure, ^explain, ^only
""")
_SUPPOSED = phrases(r"""
    if, unless, whether, (?:when|whenever|once|until)(?! i | we | \w{2,12}ing ), in case, should,
    shouldn't, must, would, might, could(?! you), so (?:that|it|we), any, no, without, avoid,
    prevent, (?:do|does)(?:n't| not), otherwise, used to, was, were, where
""")
# And these make it a remark on the agent or on something written, which no run could answer.
_NOT_CODE = phrases(r"""
    ^(?:i think )?you, your (?!fix|patch|change)\w+, (?:sub-?)?agents?(?= (?:is )?$),
    (?:reviewer|plan|description|readme|doc|changelog|comment|approach)s?(?= (?:\w+ ){0,2}$)
""")
_CLAUSE_END = re.compile(r"[,;:] | but | - ")
_QUESTION = re.compile(
    r"(?:(?:and|but|so|also|ok),? )?(?:(?:is|are|does|did|will|would|should|what|how)\b"
    r"|(?:do|can|could) (?:we|i)\b|(?:do|have|which|any)\b.*\?)"
)
_WHY, _MEND = re.compile(r"why\b|.*, (?:why|right)\?"), phrases(_MEND_VERB)
# No list has every symptom. A report is also known by its parts, though no part shows one alone.
_PARTS = [
    # Something does not happen.
    phrases(rf"""
        {_NOT}, i (?:can'?t|cannot|don'?t (?:see|get)), there(?:'s| is| are) no, nothing, nowhere,
        only (?:\w{{2,12}}s|see)
    """),
    # It is not what was expected.
    phrases("""
        but, instead, even (?:though|when|after|if), although, however, supposed to, expected,
        still, keeps?, anymore, somehow, suddenly, for some reason, again
    """),
    # The user tried it.
    phrases(r"""
        (?:i|we)(?:'ve| have)? (?:just |also )?(?:ran|tried|tested|noticed|saw|see|clicked|opened),
        (?:when(?:ever)?|after|if) (?:i|we|\w{2,12}ing), seems?, looks like, appears, screenshots?,
        \[image[^\]]{0,12}\], (?:from|while) testing, in (?:ci|prod|production), the logs?
    """),
    # It is called trouble.
    phrases(rf"""
        {_FAULT}, {_BAD}, issues?(?! ?#?\d), problems?, weird, strange, odd, annoying, lost,
        gone, slow\w{{0,2}}, stuck, stale, warnings?, flaky, broke, fail\w{{0,3}}
    """),
    phrases(f"{_MEND_VERB}, what'?s (?:going on|happening|wrong), root cause, any idea"),
]
# A message that opens so is about other work, and names a fault only in passing.
_OTHER_WORK = re.compile(
    r"(?i)\W*(?:(?:ok|okay|yes|great|nice|please|now|also|and|let'?s|can (?:you|we))\W+){0,3}"
    r"(?:add|write|create|implement|review|update|refactor|commit|push|merge|open|document|read"
    r"|plan|research|explain|summari[sz]e|go ahead|continue|proceed|you are|i (?:want|think we))\s"
)
_HANDS_OFF = phrases(rf"""
    (?:don'?t|do not) {_WORD}?(?:fix|(?:change|implement|edit) anything), just explain, by design,
    (?<!work )(?<!working )(?:as|which is|that'?s) expected, never ?mind, all good now, ignore it,
    (?:it|that) (?:for )?later, (?:it'?s|that'?s|is) (?:fine|green now|not broken)
""")
_OUTPUT = re.compile(
    r"(?m)Traceback \(most recent|(?:Error|Exception): [\w']|npm ERR!"
    r"|^\W{0,4}(?:FAIL(?:ED)?\b|panic: |(?:ERROR|error)(?:\[E\d{4}\])?[:\]] )|\berror [A-Z]{2}\d{4}"
    r"|panicked at|Segmentation fault|^fatal: |\(fail\) |exit(?:ed with)? (?:code|status) [1-9]"
)
# A slash command's arguments, or what Codex's editor puts below its list of open files.
_REQUEST = re.compile(r"<command-args>([^<]*+)|## My request for Codex:(.*)", re.DOTALL)
_HEADING = re.compile(r"#{1,4} ")
_FAULT_HEADING = re.compile(
    r"# (?:plan: )?(?:fix|bug)\b|#{1,4} (?:steps to reproduce|actual behavio|describe the bug)"
)


def reports_fault(message: str) -> bool:
    """Whether the message itself says that the project misbehaves, and wants that mended."""
    text = _edges(message)
    if headings := _document_headings(text):
        return any(_FAULT_HEADING.match(heading) for heading in headings)
    shown = _OUTPUT.search(text) or _states(_SYMPTOM, text) or _states(_STILL, text)
    parts = [_states(part, text) for part in _PARTS]
    doubt = 3 * bool(_HANDS_OFF.search(text.lower())) + 2 * bool(_OTHER_WORK.match(text))
    # A named symptom is enough unless there is doubt. Without one, it takes most of the parts.
    needed = 0 if shown else 3 if parts[0] else 4
    return sum(parts) >= needed + doubt + (len(message) > _HEAD)


def still_fails(message: str) -> bool:
    """Whether the message says that an earlier fix did not work."""
    text = _edges(message)
    is_retried = _states(_STILL, text) or _states(_RETRIED, text)
    return is_retried and not _document_headings(text) and reports_fault(message)


def _edges(message: str) -> str:
    if request := _REQUEST.search(message, 0, _MOST_SEARCHED):
        message = request[1] or request[2] or ""
    if len(message) <= _HEAD + _TAIL:
        return message
    head = message[:_HEAD]
    # A fence that the cut left open would swallow the tail.
    return head + "\n```" * (head.count("```") % 2) + "\n" + message[-_TAIL:].rpartition("```")[2]


def _document_headings(text: str) -> list[str]:
    """The headings of a pasted plan, template or issue. Only they say what it is for."""
    lines = own_lines(text)
    is_document = any(map(_HEADING.match, lines[:2]))
    return [line.lower() for line in lines if is_document and _HEADING.match(line)]


def _states(pattern: re.Pattern[str], text: str) -> bool:
    """Whether a statement has the pattern. A "why" is one only beside a request to mend."""
    for sentence in (each for line in own_lines(text) for each in sentences(line)):
        if _QUESTION.match(sentence) or (_WHY.match(sentence) and not _MEND.search(text.lower())):
            continue
        for lead in (sentence[: found.start()] for found in pattern.finditer(sentence)):
            clause = _CLAUSE_END.split(lead)[-1]
            if not (_WISH.search(lead) or _SUPPOSED.search(clause) or _NOT_CODE.search(clause)):
                return True
    return False
