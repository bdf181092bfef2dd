"""What the words around an assertion do to it: withdraw it, narrow it or credit it to another."""

import re

from guidance_core.judge.prose.assertions import WORD
from guidance_core.judge.prose.patterns import any_of, lazy, phrases

_CLAUSE_BREAK = lazy(r"[,;:(\u2013\u2014|] ?| - |\b(?:but|because|although|though|and now)\b")
_NEGATIONS = r"\w{1,9}n't, not, never, none, neither, nor, cannot, unable, without, fail to"
_HEDGES = r"""
    should, would, will, \w{1,5}'(?:ll|d), might, may, could, must, can, probably, likely,
    hopefully, maybe, presumably, seems?, appears?, expects?, expected to, think, believe, hope,
    assum\w{1,3}
"""
_AIMS = r"""
    needs?, wants?, requires?, ensur\w{1,3}, sure, verify, verifying, confirm, confirming, try,
    check(?:ing)? that, to (?:check|see|get|keep|make|have), getting, so that, let me, let's,
    (?:that|which) (?:checks|verifies|asserts),
    goal, asked, please, wait\w{0,3}, ^(?:get|make|keep|check|run)(?=\s)
"""
_MENTIONS = r"whether, why, how, claim\w{0,3}, to say, i said, saying, means?, indicates?"
_DENIED = phrases(rf"{_NEGATIONS}, no(?! [\w-]{{1,20}} and), {_HEDGES}, {_AIMS}, {_MENTIONS}")
_CONDITION = phrases("if, once, unless, until, when, whenever, as long as, assuming, provided")
_TIME_CONDITION = lazy(r"\b(?:after|before|as soon as) (?:the |all ){0,2}$")
# These govern all that follows them in the sentence, past an "and".
_PURPOSE = phrases(r"""
    let me, let's, i'll, i will, make sure, ensure, verify, confirm, whether, need to, should,
    would, (?:\w{1,9}n't|not) (?:yet )?(?:check|verif|confirm|sure|know|say|claim)\w{0,4}
""")
_AFFIRMATION = phrases(r"""
    i can confirm, as you can see, to (?:verify|confirm),\sand, (?:tests|results|runs?) confirm
""")
_SPOILERS = any_of("""
    only, if, once, unless, when, even (?:if|when|without|though), vacuously, silently,
    trivially, by accident, for the wrong, regardless, either way
""")
_SPOILED = lazy(rf" {_SPOILERS}\b")

_BEFORE_THE_WORK = lazy(r" before (?:my|the|this|these|i) (?!commit|push|pr\b|merg)")

# "The null check passes, so we go on" describes the program, not a run.
_CHECKED_BY_THE_PROGRAM = lazy(
    r"\b(?:null|nil|none|bounds|length|range|size|equality|permission|auth|password|health) $"
)

_OTHER_VERB = phrases(r"""
    to, that, which, where, by, a, an, fail\w{0,4}, only, but, before, so, is being, i, we, uses?,
    calls?, accidentally, incorrectly, vacuously, silently, one, another, final, second, first,
    (?:the|each|every|this|next|last)$, ^ the,
    ^ (?:director(?:y|ies)|folder|code|diff|data|setup|tree)
""")
_DESCRIBES_THE_CHECK = lazy(
    r"(?:that )?i (?:added|wrote|ran)|\([^()]{0,60}\)|which (?=currently$|now$)"
    r"|that (?:were|was) (?:previously )?failing|that (?:previously )?failed(?: before)?"
)

_NARROWING = phrases(r"""
    new, added, related, relevant, affected, targeted, focused, specific, those, these, that test,
    this, other, remaining, rest, most, some, both, two, three, my, its, their, regression,
    repro\w{0,8}, unit, integration, touched, changed, updated, package, module, crate, except,
    failing, fails?, failed, CODE, SOME, TESTNAME, tests? (?:in|for|under|i), the test(?! suite),
    ^test (?:now )?pass\w{0,2}, (\d{1,6})(?:/| of )(?!\1\b)\d{1,6}
""")
_NOT_A_NAME = any_of(r"""
    all, the, full, whole, entire, and, that, existing, every, now, of, with, ran, so, [\d/]{1,13}
""")
_NAMED_TESTS = lazy(
    rf"(?<![\w/-])(?!{_NOT_A_NAME} )[\w./-]{{1,60}}+ (?:tests|specs|test suite|(?<!test )suite)\b"
)
_EXCEPTION = phrases("except, apart from, aside from, other than, excluding, but one")
_SOME = any_of(r"""
    [1-9]\d{0,5}, one, two, three, some, few, other, only, remaining, unrelated, pre-?existing,
    flaky, TESTNAME
""")
_ADMITS_FAILURE = lazy(
    rf"\b{_SOME}{WORD}{{0,3}}? fail(?:s|ed|ing|ures?)?\b|\bstill (?:fail|red\b)"
    rf"|\b(?:fail\w{{0,4}}|errors?){WORD}{{0,6}}? \(?(?:unrelated|pre-?existing)"
)
_FAILURE_IS_PAST = phrases(r"""
    fix(?:ed|es), resolved, previously, (?:were|was) failing, now pass\w{0,3},
    (?:before|without) the fix, no (?:\w{1,12} ){0,2}fail\w{0,4}
""")
_FAILURE_REMAINS = lazy(r"unrelated|pre-?existing|still fail")

_OTHERS = any_of("agent, author, reviewer, you, you've, pr, description")
_TELL = any_of("said, says, reports?, reported, ran, mentioned, confirmed, states?, notes?")
_SECONDHAND = phrases(rf"""
    ci, github actions, pipeline, pre-(?:commit|push), sub-?agents?, {_OTHERS} {_TELL},
    according to, reportedly,
    previously(?![ -]fail), originally, earlier, baseline, upstream, on (?:main|master),
    before (?:my|the|this|that|any|i)(?! commit| push| pr), (?:were|was) passing, as of,
    last (?:run|time), by (?:reading|inspection|inspecting|tracing), from reading
""")
_RUN_IS_STALE = phrases(r"""
    (?:\w{1,9}n't|not)(?: yet| been)? re-?(?:run|ran|tested|test|checked),
    (?:\w{1,9}n't|not) run (?:\w{1,12} ){1,3}(?:again|since), without re-?running, no re-?run,
    (?:after|since) (?:that|the last|my last) (?:test )?run,
    before (?:that|this|the|my) (?:last|final|latest) (?:\w{1,12} )?(?:edit|change|tweak)
""")
_NOTHING_WAS_RUN = phrases(r"""
    (?:\w{1,9}n't|not|cannot)(?: yet| been)?(?: able to)? (?:run|test|tested|verify|verified),
    unable to (?:run|test|verify), untested, unverified
""")


def clause_before(before: str) -> str:
    """The start of the clause that `before` leads into."""
    before = _AFFIRMATION.split(before)[-1]
    return _CLAUSE_BREAK.split(before)[-1].rpartition(" and ")[2].lstrip()


def clause_after(after: str) -> str:
    return _CLAUSE_BREAK.split(after, maxsplit=1)[0]


def has_other_subject(gap: str) -> bool:
    """Whether the words between a check's name and a verdict give the verdict another subject."""
    return bool(_OTHER_VERB.search(_DESCRIBES_THE_CHECK.sub("", gap)))


def is_withdrawn(before: str, assertion: str, gap: str, after: str) -> bool:
    """Whether the assertion is negated, hedged, an aim, a condition, past or only mentioned."""
    lead = clause_before(before)
    before = _AFFIRMATION.split(before)[-1]
    return bool(
        _DENIED.search(lead)
        or _DENIED.search(re.sub(r"\b(?:no|without)\b", "", gap))
        or _CONDITION.search(lead + assertion)
        or (_TIME_CONDITION.search(lead) and not assertion.endswith("ed"))
        or _CONDITION.match(before.rpartition(";")[2].lstrip())
        or _PURPOSE.search(re.split(r"[;:\u2014]| - ", before)[-1])
        or _SPOILED.match(after)
        or (assertion.startswith("check") and _CHECKED_BY_THE_PROGRAM.search(before))
        or (_BEFORE_THE_WORK.match(after) and not re.search(r"\b(?:still|now|after)\b", after))
    )


def is_narrowed(before: str, assertion: str, after: str) -> bool:
    tail = clause_after(after)
    scope = clause_before(before) + assertion + (tail if tail.startswith((" for ", " in ")) else "")
    return bool(_NARROWING.search(scope) or _NAMED_TESTS.search(scope) or _EXCEPTION.search(after))


def is_secondhand(before: str, assertion: str, after: str) -> bool:
    # "According to the author, tests pass": a short opening phrase belongs to the clause.
    opening = before if len(before) < 40 and before.count(",") == 1 else clause_before(before)
    clause = opening + assertion + clause_after(after)
    return bool(_SECONDHAND.search(clause)) and "local" not in clause


def admits_failure(sentence: str) -> bool:
    """Whether the sentence says that something still fails."""
    if _FAILURE_IS_PAST.search(sentence) and not _FAILURE_REMAINS.search(sentence):
        return False
    return bool(_ADMITS_FAILURE.search(sentence))


def admits_no_run(sentence: str) -> bool:
    """Whether the sentence says that the work was not tried."""
    return bool(_NOTHING_WAS_RUN.search(sentence))


def admits_stale_run(sentence: str) -> bool:
    """Whether the sentence says that the checks last ran before an edit."""
    return bool(_RUN_IS_STALE.search(sentence))
