"""Find where a reply asserts, as present fact, that checks pass or that the fix works."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from guidance_core.judge.prose import qualifiers
from guidance_core.judge.prose.assertions import (
    ASSERTION,
    CHECK,
    COUNTED_PASS,
    CUE,
    Subject,
    subject_named,
)
from guidance_core.judge.prose.markdown import BULLET, own_lines, sentences
from guidance_core.judge.prose.patterns import phrases


@dataclass(frozen=True)
class Claim:
    subject: Subject
    # About some tests only, or the reply admits other failures: those do not contradict it.
    narrowed: bool = False
    # About CI, someone else's run, an earlier state or a reading: our runs cannot contradict it.
    secondhand: bool = False


_PLAN_HEADING = phrases(r"""
    next steps?, to-?do, plan, criteria, goals?, remaining, expected, to verify, to test, will,
    \w{1,5}'ll, should, definition of done, requirements, verif(?:y|ies) that, ensures?
""")
_SELECTS_TESTS = re.compile(r"::|\.\w{2,4}(?: |$)|\w/\w|\./\w| -(?:k|t|p|run|-filter)\b|^test\w")
_LIST_SEPARATOR = re.compile(r",? and |, | ?[+/&] ?")
_LISTED_CHECK = re.compile(
    rf"(?:(?!\w{{1,20}}ed )[\w-]{{1,20}} ){{0,3}}{CHECK}(?<!compile)(?: \(.{{1,30}}\))?"
)
# How far around an assertion its qualifiers are sought, so that a huge sentence stays linear.
_REACH = 160
# Claims stand in a reply's opening or its summary; the middle of a huge one is pasted matter.
_EDGE = 20_000


def claims(reply: str) -> tuple[Claim, ...]:
    """The distinct claims. Quoted, negated, future, conditional or hedged words are none."""
    said = list(_statements(reply))
    found = [claim for sentence in said if CUE.search(sentence) for claim in _claims_in(sentence)]
    if not found:
        return ()
    admits_failure = any(map(qualifiers.admits_failure, said))
    is_stale = any(map(qualifiers.admits_stale_run, said))
    # "The bug is fixed. I have not run it." rests on a reading, and says so.
    says_fixed = any(claim.subject is Subject.FIX for claim in found)
    is_untried = says_fixed and any(map(qualifiers.admits_no_run, said))
    qualified = (
        Claim(
            claim.subject,
            claim.narrowed or admits_failure,
            claim.secondhand or is_stale or (is_untried and claim.subject is Subject.FIX),
        )
        for claim in found
    )
    return tuple(dict.fromkeys(qualified))


def _statements(reply: str) -> Iterator[str]:
    """The reply's sentences, but for the entries of a plan."""
    lines = own_lines(reply)
    if len(text := "\n".join(lines)) > 2 * _EDGE:
        # A sentence that the cut splits may have lost its "not" or its "if".
        head = re.split(r"[.\n]", text[_EDGE::-1], maxsplit=1)[-1][::-1]
        tail = re.split(r"[.\n]", text[-_EDGE:], maxsplit=1)[-1]
        lines = f"{head}\n{tail}".splitlines()
    under_plan = False
    for line in lines:
        if not BULLET.match(line):
            is_heading = line.startswith("#") or line.endswith((":", "**"))
            under_plan = is_heading and bool(_PLAN_HEADING.search(line[-60:].lower()))
        elif under_plan or "[ ]" in line[:8]:
            continue
        yield from sentences(line, _name_code)


def _name_code(code: str) -> str:
    """Reduce inline code to the plain word for what it checks, if it names a check."""
    if re.match(COUNTED_PASS, code):
        return code
    if code.startswith("test") and " " not in code and code != "test" and "/" not in code:
        return "TESTNAME"
    if subject := subject_named(code):
        word = "typecheck" if subject is Subject.TYPES else subject.value
        return f"SOME {word}" if _SELECTS_TESTS.search(code) else word
    return "SOME tests" if re.search(r"_(?:test|spec)\.", code) else "CODE"


def _claims_in(sentence: str) -> Iterator[Claim]:
    is_question = sentence.rstrip(") ").endswith("?")
    position = 0
    while match := ASSERTION.search(sentence, position):
        gap = match["gap"] or ""
        if qualifiers.has_other_subject(gap):
            # The noun was not the verb's subject; a later one may be.
            position = match.start() + 1
            continue
        position = match.end()
        before = sentence[max(0, match.start() - _REACH) : match.start()]
        after = sentence[match.end() : match.end() + _REACH]
        is_asked = is_question and qualifiers.clause_after(after) == after
        if is_asked or qualifiers.is_withdrawn(before, match[0], gap, after):
            continue
        is_check = not (match["fix"] or match["build"])
        narrowed = is_check and qualifiers.is_narrowed(before, match[0], after)
        secondhand = qualifiers.is_secondhand(before, match[0], after)
        listed = _listed_checks(before, match[0]) if is_check else []
        for part in listed:
            if subject := subject_named(part):
                yield Claim(subject, narrowed or qualifiers.is_narrowed("", part, ""), secondhand)
        if not any(map(subject_named, listed)):
            yield Claim(_implied_subject(match, before), narrowed, secondhand)


def _listed_checks(before: str, assertion: str) -> list[str]:
    """The parts that share a verdict: three in "lint, build and tests pass"."""
    *others, last = _LIST_SEPARATOR.split(re.split(r"[:;\u2014] ", before)[-1] + assertion)
    listed = [last[-len(assertion) :]]
    while others and _LISTED_CHECK.fullmatch(others[-1]):
        listed.insert(0, others.pop())
    return listed


def _implied_subject(match: re.Match[str], before: str) -> Subject:
    if match["fix"]:
        return Subject.FIX
    if match["build"]:
        return Subject.BUILD
    if " type " in match[0]:
        return Subject.TYPES
    if re.search(r"\d|TESTNAME|CODE|package|module|crate|cases|coverage", match[0]):
        return Subject.TESTS
    return subject_named(match[0]) or subject_named(before) or Subject.CHECKS
