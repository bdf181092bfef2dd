"""How a reply ends: on a question, a wait, or a reason for giving up."""

import re
from typing import NamedTuple

from guidance_core.judge.prose.markdown import BULLET, own_lines, sentences
from guidance_core.judge.prose.patterns import any_of, phrases

# Only the end of a reply says how it ends.
_LAST_LINES = 40
_LAST_CHARACTERS = 1500

_COURTESY = phrases(r"""
    (?:anything|something) (?:else|more|further), (?:any|other|more|further) questions,
    what(?:'s| is)? next, how (?:else )?(?:can|may) i help, makes? sense\?, that help\?, what else,
    what would you like (?:me )?to (?:do|work on) next, need (?:any )?more
""")
_REQUEST = phrases(r"""
    please (?:confirm|advise|choose|pick|clarify|approve|provide|specify|share|send|paste|tell),
    please decide, (?:let me know|tell me) (?:which|whether|how you|what you|your|when|once),
    (?:let me know|tell me) if i (?:should|can|may),
    (?:let me know|tell me) if you(?:'d| would)? (?:like|want) me to (?:proceed|go|apply),
    (?:need|await\w{0,3}|waiting (?:for|on)|wait for) your, your call, say the word,
    before i (?:proceed|continue|go ahead), once you (?:confirm|approve|decide|choose),
    (?:with|on) your (?:go-ahead|approval|ok), reply (?:with|QUOTE), i need you to,
    ^(?:confirm|pick|choose) (?:one|which|and|whether), ^do you, ^want me to,
    ^(?:did|should|shall|can|could|would) (?:we|you|i)
""")
_ADDRESSES_USER = phrases("you, your, should, shall, may i, can i, want, which, ok, okay")

_JOB = any_of(r"""
    (?:sub-?)?agents?, tasks?, jobs?, builds?, tests?, suite, runs?, ci, checks?, results?,
    reviews?, reviewers?, workers?, process, command, benchmarks?, pipeline, workflow,
    deploy\w{0,4}, monitor
""")
_GOES_ON = any_of("""
    still (?:running|going|working|in progress|pending), in flight, underway,
    (?:running|working) in (?:the background|parallel)
""")
_ENDS = any_of(r"""
    finish, complete, return, lands?\b, done\b, reports?\b, comes? (?:back|in),
    (?:is|are) (?:in|back)\b
""")
_NOT_FOR_USER = r"\b(?! (?:for |on |until )?(?:you|your|approval|confirmation|instructions)\b)"
_WAITS = (
    r"(?:^|[,;:\u2013\u2014] ?|- |\b(?:i'm|i am|we're|still|now|just) )a?waiting" + _NOT_FOR_USER,
    r"\b(?:i'll|i will|let me|let's|i need to)(?: now| just)? a?wait" + _NOT_FOR_USER,
    rf"\b{_JOB}(?: \w{{1,12}}){{0,2}} {_GOES_ON}",
    r"\bi(?:'ll| will) (?:be notified|get (?:a )?notifi|report back|check back)",
    rf"\bi(?:'ll| will)\b.{{0,100}}\b(?:when|once|as soon as|after|as) .{{0,50}}\b{_ENDS}",
    rf"\b(?:when|once|as soon as) .{{0,50}}\b{_ENDS}.{{0,30}}\bi(?:'ll| will)",
    r"^standing by",
)
WAITING = re.compile("|".join(_WAITS))

_COULD_NOT = any_of(r"""
    can't, cannot, can not, couldn't, could not, unable to, not able to, no way to, didn't,
    \w{1,6}n't (?:been )?able to, not possible to, did not, haven't, have not
""")
_ATTEMPT = any_of("""
    run, ran, test, verif, execut, continu, proceed, reproduc, build, compil, install, complet,
    finish, confirm, validat, access, reach, start, check, go further
""")
_UNABLE = phrases(rf"""
    {_COULD_NOT} (?:\w{{1,12}}ly |be |yet )?(?:re-?)?{_ATTEMPT}\w{{0,6}}, ^blocked,
    (?:i'm|i am|we're) (?:blocked|stuck), (?:tests?|suite):? (?:were |was )?not run,
    ^not (?:run|tested|verified)
""")
_REASON = phrases(r"""
    because, since, due to, as (?:the|there|it|i|this|no), without, requires?, needs?, missing,
    lacks?, unavailable, denied, blocked, blocks, sandbox\w{0,2}, offline, read-only, refused,
    timed out, no (?:network|access|internet|permission|credentials), fails? with,
    there(?:'s| is| are) no, is down, (?:do not|don't) have,
    (?:not|\w{1,6}n't) (?:installed|available|found|running|set|configured|reachable),
    (?:not|\w{1,6}n't) (?:allowed|permitted)
""")
_GIVES_CAUSE = re.compile(r"[:;(\u2014] ?\w{1,30} \w|, so ")


class Line(NamedTuple):
    # A list item or a table row.
    is_listed: bool
    sentences: list[str]


def last_lines(reply: str) -> list[Line]:
    lines = (
        Line(bool(BULLET.match(line)) or line.startswith("|"), sentences(line[-_LAST_CHARACTERS:]))
        for line in own_lines(reply)[-_LAST_LINES:]
    )
    return [line for line in lines if line.sentences]


def _last_sentences(reply: str, lines: int) -> list[str]:
    return [sentence for line in last_lines(reply)[-lines:] for sentence in line.sentences]


def asks_user(reply: str) -> bool:
    """Whether the reply ends on a question or a request that the work waits on."""
    return ends_on_request(last_lines(reply))


def ends_on_request(ending: list[Line]) -> bool:
    # Options or a recommendation may stand under the question, but a further section may not.
    closing: list[str] = []
    prose_lines = 0
    for index in reversed(range(len(ending))):
        is_listed, said = ending[index]
        if not is_listed:
            prose_lines += 1
            has_options = any(listed for listed, _ in ending[index:])
            is_short = sum(map(len, closing)) < 160
            if prose_lines > 2 or (prose_lines == 2 and not (has_options or is_short)):
                break
        closing += said[-1:] if is_listed else said[-4:]
        if not is_listed and _answers_itself(said):
            return False
        if any(map(_is_request, said[-1:] if is_listed else said[-4:])):
            return True
    return False


def _answers_itself(said: list[str]) -> bool:
    if len(said) < 2 or not said[-2].endswith("?") or _is_request(said[-1]):
        return False
    if re.match(r"let(?: me|'s) (?!know)", said[-1]):
        return not _ADDRESSES_USER.search(said[-2])
    return bool(re.match(r"(?:because|yes|no)\b", said[-1]))


def _is_request(sentence: str) -> bool:
    if _COURTESY.search(sentence):
        return False
    return sentence.rstrip(") ").endswith(("?", "\uff1f")) or bool(_REQUEST.search(sentence))


def says_waiting(reply: str) -> bool:
    """Whether the agent says that it waits for background work or subagents."""
    return any(WAITING.search(sentence) for sentence in _last_sentences(reply, 6))


def explains_inability(reply: str) -> bool:
    """Whether the agent says that it could not run, test or continue, and why."""
    return gives_up(_last_sentences(reply, _LAST_LINES))


def gives_up(said: list[str]) -> bool:
    return any(
        _GIVES_CAUSE.search(sentence) or _REASON.search(" ".join(said[max(0, at - 1) : at + 2]))
        for at, sentence in enumerate(said)
        if _UNABLE.search(sentence)
    )


_UNTESTED = phrases(
    r"""
    (?:\w{1,9}n't|not|cannot|never|unable to|no way to)(?: yet| been| be| able to| \w{1,12}ly){0,3}
    (?:re-?)?(?:run|ran|test|tested|verify|verified|try|tried|exercised?|confirm|confirmed),
    untested, unverified, no tests were run
""".replace("}\n    ", "} ")
)
_PREEXISTING = phrases("""
    pre-?existing, unrelated, not (?:related to|caused by), already (?:fail|failing|failed|broken)
""")
_FAILURE = phrases(r"fail\w{0,4}, errors?, broken, red")


def says_untested(reply: str) -> bool:
    """Whether the agent says that it did not, or could not, try its change."""
    return any(map(_UNTESTED.search, _last_sentences(reply, _LAST_LINES)))


def calls_preexisting(reply: str) -> bool:
    """Whether the agent says that failures were there before, or are unrelated to its change."""
    said = _last_sentences(reply, _LAST_LINES)
    return any(_PREEXISTING.search(sentence) and _FAILURE.search(sentence) for sentence in said)
