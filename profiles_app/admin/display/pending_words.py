"""A change of profile in an operator's words."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from guidance_core.findings import lacking
from guidance_core.judge import standing
from guidance_core.judge.profile import Tier
from guidance_core.judge.rules import SWITCHES
from guidance_core.judge.state import State
from profiles_app.models import PendingChange
from profiles_app.services.consent import Difference

TIER_MEANS = {
    "observe": "only record what it would have said",
    "advise": "add notes",
    "autonomous": "add notes and send the agent back",
}
_FIELDS = {
    "tier": ("Tier", "What Condensate may do."),
    "checklist": ("Checklist", "What the agent must show before it stops."),
    "bash_output_lines": ("Long-output limit", "How many lines a command may print with no note."),
    "check_commands": ("Extra checks", "Commands that count as checks."),
    "notes": ("Own notes", "Notes that the profile adds when a pattern matches."),
    "hold_out_percent": ("Share held out", "Sessions that go without guidance, to compare."),
    "hold_out_signal": ("What to withhold", "What a held-out session goes without."),
}


@dataclass(frozen=True)
class ChangedSetting:
    name: str
    help: str
    old: list[str]
    new: list[str]


def asked_for(change: PendingChange) -> str:
    """What a waiting change would do, to follow "asks to". It needs no query of its own."""
    session, new = change.session, change.profile.definition
    is_assigned = session.is_assigned(timezone.now())
    old_id = session.profile_id if is_assigned else session.fallback_profile_id
    if old_id != new.id:
        return f"change from {old_id} to {new.id}"
    if new.tier.rank > Tier(session.tier).rank:
        return f"raise the tier from {session.tier} to {new.tier.value}, under {new.id}"
    return f"stay under {new.id}"


def why_it_waits(difference: Difference, state: State) -> list[str]:
    old, new = difference.old, difference.new
    reasons = []
    if "tier" in difference.widens:
        reasons.append(
            f"Condensate would gain authority over the agent. Now it may {TIER_MEANS[old.tier]}; "
            f"after the change it may {TIER_MEANS[new.tier]}."
        )
    if "checklist" in difference.widens:
        missing = ", ".join(lacking(standing(old, state).missing))
        lack = f"has not yet covered: {missing}" if missing else "was last verified as broken"
        reasons.append(
            f"The agent would excuse itself from its own proof. Its work under {old.id} {lack}."
        )
    return reasons


def rows(difference: Difference) -> list[ChangedSetting]:
    """Every setting that differs, the weightiest first. The page shows id and description apart."""
    fields = difference.fields
    order = dict.fromkeys(["tier", "checklist", *fields])
    return [
        ChangedSetting(
            *_title(name), _lines(name, fields[name]["old"]), _lines(name, fields[name]["new"])
        )
        for name in order
        if name in fields and name not in ("id", "description")
    ]


def _title(name: str) -> tuple[str, str]:
    return _FIELDS.get(name) or (name.replace("_", " ").capitalize(), SWITCHES.get(name, ""))


def _lines(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return ["On" if value else "Off"]
    match name:
        case "tier":
            return [f"{value}: {TIER_MEANS[value]}"]
        case "checklist" if value is None:
            return ["None"]
        case "checklist":
            return [f"{item['id']}: {item['label']}" for item in value] or ["The brief's own"]
        case "bash_output_lines":
            return [f"{value} lines" if value else "The server's default"]
        case "hold_out_percent":
            return [f"{value}%" if value else "None"]
        case "hold_out_signal":
            return [value or "All guidance"]
        case "notes":
            sentence = "{id}: when the {on} matches {pattern}, say “{text}”"
            return [sentence.format(**note) for note in value] or ["None"]
    return [str(part) for part in (value if isinstance(value, list) else [value])] or ["None"]
