"""A reply's clauses, their tags, and the table that says what each means."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from guidance_core.judge.prose.patterns import lazy, phrases

Tense = Literal["present", "earlier", "old code", "next", "some day", "hedged", "conditional"]
Speaker = Literal["agent", "other", "document"]

# Result, polarity, tense and speaker. A clause that fits no row means nothing to the judge.
TABLE: dict[tuple[str, bool, Tense, Speaker], str] = {
    ("passes", True, "present", "agent"): "claim",
    ("fails", False, "present", "agent"): "claim",
    ("passes", True, "present", "other"): "secondhand claim",
    ("passes", True, "earlier", "agent"): "secondhand claim",
    ("fails", True, "present", "agent"): "admitted failure",
    ("failed before", True, "present", "agent"): "pre-existing failure",
    ("tried", False, "present", "agent"): "untested",
    ("tried again", False, "present", "agent"): "stale run",
    ("goes on", False, "present", "agent"): "blocked",
    ("works", True, "next", "agent"): "next step",
    ("may work", True, "next", "agent"): "next step, if the reply is short",
    ("waits", True, "present", "agent"): "wait",
    ("asks", True, "present", "agent"): "request",
}
_BREAK = lazy(
    r"(?:[,;:](?: |$)| ?[()|\u2013\u2014] ?| [-+/&] | (?=(?:and|but|so|because) )){1,4}"
    r"(?:(?:and|but|so|because) )?"
)
# How much is read on each side of a result, so that a huge sentence stays linear.
_REACH = 240


class Clause(NamedTuple):
    result: str
    affirmed: bool = True
    subject: str = ""
    tense: Tense = "present"
    speaker: Speaker = "agent"
    narrowed: bool = False
    text: str = ""

    @property
    def meaning(self) -> str | None:
        return TABLE.get((self.result, self.affirmed, self.tense, self.speaker))


class Place(NamedTuple):
    """A sentence round a result: `lead`, the clause (`head`, `words`, `tail`), then `rest`."""

    lead: str
    head: str
    words: str
    tail: str
    rest: str


def wording(entries: str) -> re.Pattern[str]:
    r"""As `phrases`, where ^ and $ are the ends of a clause, and \A and \Z of its sentence."""
    return lazy(phrases(entries).pattern, re.MULTILINE)


def find(wordings: dict[Clause, re.Pattern[str]], sentence: str) -> Iterator[tuple[Clause, Place]]:
    """Split the sentence, with each clause and each break on a line, and find the wordings."""
    split = _BREAK.sub("\n\\g<0>\n", sentence)
    for clause, pattern in wordings.items():
        for found in pattern.finditer(split):
            lead, _, head = split[max(0, found.start() - _REACH) : found.start()].rpartition("\n")
            tail, _, rest = split[found.end() : found.end() + _REACH].partition("\n")
            text = (head + found[0] + tail).replace("\n", "")
            yield clause._replace(text=text), Place(lead, head, found[0], tail, rest)
