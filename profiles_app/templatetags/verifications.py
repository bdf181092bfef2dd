"""Verdicts and verifications, in the words that the commands use."""

from typing import Any

from django import template

from guidance_core import findings
from guidance_core.findings import AGAINST, FOR_REVIEW, WORDING, Finding, Ruling
from profiles_app.models import Task

register = template.Library()
register.filter(findings.lacking)
register.filter(findings.remarks)

_TONES: dict[str, str] = {
    Ruling.PROVEN: "good",
    Ruling.NEEDS_REVIEW: "wait",
    Ruling.BROKEN: "bad",
    "unproven": "bad",
}


@register.filter
def verdict(task: Task) -> str:
    is_unasked = task.standing == "none" and not task.verified
    return "No checklist" if is_unasked else findings.STANDINGS[task.standing].capitalize()


@register.filter
def verdict_tone(task: Task) -> str:
    return "wait" if task.standing == "proven" and task.skipped else _TONES.get(task.standing, "")


@register.filter
def basis(task: Task) -> str:
    return findings.basis(task.standing, verified=task.verified)


@register.filter
def ruling(found: dict[str, Any]) -> str:
    return findings.RULINGS[findings.ruling_of(found)]


@register.filter
def ruling_tone(found: dict[str, Any]) -> str:
    return _TONES.get(findings.ruling_of(found), "")


@register.filter
def finding_badges(found: dict[str, Any]) -> list[tuple[str, str, str]]:
    """The words, tone and meaning of each kind of finding that it has."""
    return [
        (words, _tone(kind, found), WORDING[kind].meaning)
        for kind, words in findings.phrases(found).items()
    ]


def _tone(kind: Finding, found: dict[str, Any]) -> str:
    if kind is Finding.FIXED:
        return "" if found.get("hollow") else "good"
    if kind in AGAINST:
        return "bad"
    return "wait" if kind in FOR_REVIEW and found["proof"] == "unproven" else ""
