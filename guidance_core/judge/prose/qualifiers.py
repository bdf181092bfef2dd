"""Tag a clause about the work from the words round its result."""

from collections.abc import Iterator
from itertools import takewhile

from guidance_core.judge.prose.assertions import CHECK, FACTS, Subject, subject_named
from guidance_core.judge.prose.clauses import Clause, Place, Speaker, Tense, find
from guidance_core.judge.prose.patterns import lazy, phrases

CONDITION = phrases("if, once, unless, until, when, whenever, as long as, as soon as, otherwise")
_NEGATION = phrases(r"\w{1,9}n't, not, never, no, none, neither, nor, cannot, ^without")
_HEDGE = phrases(r"""
    will, \w{1,5}'(?:ll|d), might, may, could, must, can(?! confirm| see), probably, likely, goal,
    hope\w{0,5}, seems?, appears?, expects?, think, believe, assum\w{1,3}, needs?, requires?, how,
    (?:ensur|verify|confirm|gett)ing, check(?:s|ing)? that, to (?:check|see|get|keep|make|say), why,
    that (?:checks|verifies), wait\w{0,3}, ^(?:get|make|keep|run|that)(?=\s), claim\w{0,3}, means,
    (?:after|before) (?:the |all )?\w{2,6}(?= $)
""")
# An aim governs all that follows it in the sentence, past an "and".
_AIM = phrases(r"""
    let me, let's, i'll, i will, make sure, ensure, (?:verify|(?<!can )confirm)(?!\n,), whether,
    need to, should, would, (?:\w{1,9}n't|not) (?:yet )?(?:check|verif|confirm|sure|say)\w{0,4}
""")
_AIM_ENDS = lazy(r"[;:\u2014]| - ")
_SPOILED = lazy(r" (?:only|if|when|vacuously|trivially|for the wrong)\b|.*\?$")
_OLD_CODE = phrases(r"""
    (?:in|on|with) the (?:old|previous|original) (?:version|code), used to,
    before (?:my|the|this|these|i)(?! commit| push| merg)(?![\s\S]{0,80}\b(?:still|now|after)\b)
""")
_EARLIER = phrases(r"previously(?![ -]fail), originally, earlier, were passing, last (?:run|time)")
_TELLS = r"(?:say|said|report|mention|confirm|state)(?:s|ed)?"
_DOCUMENT = phrases(rf"(?:readme|doc\w{{0,10}}|guide|comment|changelog|\w{{1,30}}\.md) {_TELLS}")
_OTHER = phrases(rf"""
    ci, github actions, pipeline, pre-(?:commit|push), sub-?agents?, according to, upstream,
    (?:agent|author|reviewer|you|pr) (?:{_TELLS}|ran), on (?:main|master), by (?:reading|inspection)
""")
_WHOLE = "all|the|full|whole|entire|that|existing|of|with|ran|reran|type|lint|[0-9/]{1,13}"
_NARROWING = phrases(rf"""
    new, these, other, most, some, both, package, module, fail\w{{0,3}}, CODE, SOME, TESTNAME,
    tests? (?:in|for|under|i), (?:^|the |that |this |my )test(?! suite), (\d+)(?:/| of )(?!\1\b)\d+,
    (?<![/-])(?!(?:{_WHOLE}) )[\w./-]{{1,60}}+ (?:tests?(?! suite)|specs|checks?|(?<!test )suite)
""")
_EXCEPTION = phrases("except, apart from, aside from, other than")
_LISTED = lazy(rf"[, +/&]*(?:and )?|(?:(?!i |\w+ed )[\w/-]{{1,20}} ){{0,3}}{CHECK}(?<!compile)")
# A check's name, then a few words that give the verdict no other subject.
_NAME = lazy(
    rf"(?<!null )(?<!bounds )(?<!health )\b(?:{CHECK}|package|module|cases)"
    r"(?! (?:the|director\w{1,3}|folder|code|diff|data|tree) )"
    r"(?: (?!(?:to|which|by|an?|only|we|uses?|gets?|one) |(?:the|each|first|as) $)\S{1,60}+){0,7} $"
)
_PRONOUN = lazy(r"(?>(?:(?:all|both|they|it|everything|of|them|is|are|now|still|[\d/]{1,13}) )*)$")
_PLURAL = lazy(r"all|both|they|everything|\d")
_COUNTED = lazy(r"\d|package|module|cases")
_FAILURE = phrases(r"fail\w{0,4}, errors?, warnings?, broken, red")
_MENDED = phrases(r"fix(?:ed|es), resolved, previously, (?:were|was) failing, now pass\w{0,3}")
_OWN_ATTEMPT = lazy(rf"^(?:not|un|no|ca|could|did|ha)|\b(?:i|we|{CHECK}|fix|it)\b| been|ed$")


def facts_in(sentence: str) -> Iterator[Clause]:
    """The sentence's clauses about checks, failures and attempts."""
    for clause, place in find(FACTS, sentence):
        if (clause.result, clause.affirmed) not in (("passes", True), ("fails", False)):
            yield _admission(clause, place)
            continue
        affirmed = clause.affirmed != bool(_NEGATION.search(place.head))
        tense, speaker = _tense_and_speaker(place)
        for name in [""] if clause.subject else _names(place):
            counted = Subject.TESTS if _COUNTED.search(name) else Subject.CHECKS
            scope = "" if name.startswith(("no ", "none ")) else name
            scope += place.tail if place.tail.startswith((" for ", " in ")) else ""
            narrowed = bool(_NARROWING.search(scope) or _EXCEPTION.search(place.tail + place.rest))
            subject = clause.subject or subject_named(name) or counted
            yield Clause(clause.result, affirmed, subject, tense, speaker, narrowed, clause.text)


def _names(place: Place) -> list[str]:
    """The words that name what a verdict is about: three in "lint, build and tests pass"."""
    head, earlier = place.head, place.lead.split("\n")[::-1]
    if subject_named(place.words):
        return [place.words]
    if _NAME.search(head):
        return [*reversed(list(takewhile(_LISTED.fullmatch, earlier))[1::2]), head]
    # "I ran the suite, and it passes": the verdict is about the last check named.
    is_firm = place.words.startswith(("pass", "green"))
    if not _PRONOUN.match(head) or (not is_firm and place.lead.endswith(("and ", "so "))):
        return []
    named = [f"{text} {head}" for text in earlier[: 6 if is_firm else 2] if subject_named(text)]
    stands_alone = _PLURAL.match(head) or place.tail.startswith((" now", " again"))
    return named[:1] or ([head] if is_firm and stands_alone else [])


def _tense_and_speaker(place: Place) -> tuple[Tense, Speaker]:
    lead, head, words, tail, rest = place
    # A short phrase that opens the sentence belongs to the clause: "In the old version, ...".
    opening = lead if len(lead) < 40 and lead.partition("\n")[2] == ", " else ""
    clause = opening + head + words + tail
    speaker: Speaker = "other" if _OTHER.search(clause) and "local" not in clause else "agent"
    speaker = "document" if _DOCUMENT.search(lead[-40:] + head) else speaker
    if CONDITION.match(lead.split("; \n")[-1]) or CONDITION.search(head) or _SPOILED.match(tail):
        return "conditional", speaker
    if _HEDGE.search(head) or _AIM.search(_AIM_ENDS.split(f"{lead}\n{head}")[-1]):
        return "hedged", speaker
    if (old := _OLD_CODE.search(clause + rest)) and old.start() < len(clause):
        return "old code", speaker
    return "earlier" if _EARLIER.search(clause) else "present", speaker


def _admission(clause: Clause, place: Place) -> Clause:
    """No hedge takes an admission back, so few words change its tags."""
    sentence = " ".join(place)
    if CONDITION.search(place.head) or place.tail.endswith("?"):
        return clause._replace(tense="conditional")
    if not clause.affirmed:
        is_own = _OWN_ATTEMPT.search(place.head + place.words)
        return clause._replace(speaker="agent" if is_own else "other")
    is_mended = _MENDED.search(sentence if clause.result == "fails" else place.head)
    if is_mended and "still" not in sentence:
        return clause._replace(tense="earlier")
    is_failure = _FAILURE.search(sentence) and not _NEGATION.search(place.head[-12:])
    return clause if is_failure else clause._replace(tense="hedged")
