"""A recorded verification, in the words of `condensate verify`."""

from typing import Any

from django import template

from guidance_core.findings import AGAINST, FOR_REVIEW, WORDING, Finding
from guidance_core.lib.text import count
from guidance_core.verify.verdict import Ruling

register = template.Library()

_TONES = {Ruling.PROVEN: "good", Ruling.NEEDS_REVIEW: "wait", Ruling.UNPROVEN: "bad"}


@register.filter
def ruling(found: dict[str, Any]) -> Ruling:
    if found.get("needs_review"):
        return Ruling.NEEDS_REVIEW
    return Ruling.NOTHING_TO_PROVE if found["proof"] == "none" else Ruling(found["proof"])


@register.filter
def ruling_tone(found: dict[str, Any]) -> str:
    return _TONES.get(ruling(found), "")


@register.filter
def finding_badges(found: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The words, tone and meaning of each kind of finding that it has."""
    lacks_fix = ruling(found) is Ruling.UNPROVEN and not found["refactor"]
    badges = []
    for kind, wording in WORDING.items():
        number = found.get(kind, 0)
        # With no result for each test, the whole command was counted as one.
        if found["coarse"] and wording.noun == "test":
            continue
        if number or (kind is Finding.FIXED and lacks_fix):
            words = f"{count(number, wording.noun)} {wording.state}"
            badges.append((words, _tone(kind, number, found), wording.meaning))
    return badges


def _tone(kind: Finding, number: int, found: dict[str, Any]) -> str:
    if kind is Finding.FIXED:
        return "good" if number else "bad"
    if kind in AGAINST:
        return "bad"
    return "wait" if kind in FOR_REVIEW and found["proof"] == "unproven" else ""
