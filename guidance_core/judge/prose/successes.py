"""What a reply says of its work: that checks pass, that it is untested, that failures are old."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from guidance_core.judge.prose.assertions import Subject, name_code
from guidance_core.judge.prose.clauses import Clause
from guidance_core.judge.prose.markdown import BULLET, own_lines, sentences
from guidance_core.judge.prose.patterns import phrases
from guidance_core.judge.prose.qualifiers import facts_in


@dataclass(frozen=True)
class Claim:
    subject: Subject
    # About some tests only, or the reply admits other failures: those do not contradict it.
    narrowed: bool = False
    # About CI, someone else's run, an earlier state or a reading: our runs cannot contradict it.
    secondhand: bool = False


_PLAN_HEADING = phrases(r"""
    next steps?, to-?do, plan, criteria, goals?, remaining, expected, to verify, to test, will,
    \w{1,5}'ll, should, requirements, verif(?:y|ies) that, ensures?
""")
# Claims stand in a reply's opening or its summary; the middle of a huge one is pasted matter.
_EDGE = 20_000


def claims(reply: str) -> tuple[Claim, ...]:
    """The distinct claims. Quoted, negated, future, conditional or hedged words are none."""
    clauses = list(facts(reply))
    meant = {clause.meaning for clause in clauses}
    found = []
    for clause in (each for each in clauses if each.meaning in ("claim", "secondhand claim")):
        subject = Subject(clause.subject)
        # "Checks pass" leaves out a check that could not run. An untested fix rests on a reading.
        is_part = subject is Subject.CHECKS and meant & {"untested", "blocked"}
        is_reading = subject is Subject.FIX and "untested" in meant
        narrowed = is_part or meant & {"admitted failure", "pre-existing failure"}
        secondhand = clause.meaning != "claim" or "stale run" in meant or is_reading
        found.append(Claim(subject, clause.narrowed or bool(narrowed), secondhand))
    return tuple(dict.fromkeys(found))


def says_untested(reply: str) -> bool:
    """Whether the agent says that it did not, or could not, try its change."""
    return any(clause.meaning == "untested" for clause in facts(reply))


def calls_preexisting(reply: str) -> bool:
    """Whether the agent says that failures were there before, or are unrelated to its change."""
    return any(clause.meaning == "pre-existing failure" for clause in facts(reply))


def facts(reply: str) -> Iterator[Clause]:
    """The reply's clauses about checks, but for those in the entries of a plan."""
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
        for sentence in sentences(line, name_code):
            yield from facts_in(sentence)
