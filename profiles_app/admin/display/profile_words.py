"""A profile, and the difference between two, in an operator's words."""

import json
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from guidance_core import documents
from guidance_core.documents.idle_parts import STRAY_CONTROL
from guidance_core.judge.profile import Need, Profile, Tier
from guidance_core.judge.rules import SIGNALS, SWITCHES
from profiles_app.admin.display.pending_words import TIER_MEANS
from profiles_app.admin.forms.profile_form import Draft
from profiles_app.models import ProfileRevision

TIERS = {tier: f"Condensate may {TIER_MEANS[tier]}." for tier in Tier}
NEEDS = {
    Need.LINE: "Its line in the reply",
    Need.LINE_AND_RUN: "Its line, and any run",
    Need.RUN: "Any run",
    Need.FAILING_RUN: "A failing run before the first edit",
    Need.PASSING_RUN: "A passing run after the last edit",
}
TARGETS = {"command": "The command", "output": "The command's output", "reply": "The reply"}


@dataclass(frozen=True)
class Change:
    what: str
    # Empty where one side does not have it.
    old: str
    new: str


def switches() -> list[dict[str, Any]]:
    """Each switch, with the variable that overrides it if one does."""
    off = settings.CONDENSATE_SITE.switched_off
    return [
        {"name": name, "help": text, "off_by": f"CONDENSATE_{name.upper()}" if name in off else ""}
        for name, text in SWITCHES.items()
    ]


def checklist_overrides() -> list[str]:
    off = settings.CONDENSATE_SITE.switched_off - SWITCHES.keys()
    return [f"CONDENSATE_{name.upper()}" for name in sorted(off)]


def hold_out_signals(draft: Draft | None) -> dict[str, str]:
    """The form's choices. What was chosen stays among them, even if its note has gone."""
    if draft is None:
        return {}
    own = [documents.CUSTOM_PREFIX + row.values["id"].strip().lower() for row in draft.notes]
    signals = filter(None, [*SIGNALS, *own, draft.values["hold_out_signal"]])
    return {"": "All guidance"} | {signal: f"Only {signal}" for signal in signals}


def changes(old: Profile | None, new: Profile) -> list[Change]:
    """Against no earlier profile, a setting that is as in an empty one is left out."""
    before, after = _facts(old) if old else {}, _facts(new)
    found = [
        Change(what, _visible(before.get(what, "")), _visible(after.get(what, "")))
        for what in after | before
        if before.get(what, "") != after.get(what, "")
    ]
    if old is None:
        usual = _facts(Profile(id=new.id)) | {"Tier": ""}
        return [change for change in found if change.new != usual.get(change.what)]
    for what, field in (("Order of items", "checklist"), ("Order of notes", "notes")):
        was, now = ([entry.id for entry in getattr(one, field) or ()] for one in (old, new))
        if [id for id in was if id in now] != [id for id in now if id in was]:
            found.append(Change(what, ", ".join(was), ", ".join(now)))
    return found


def revised(revision: ProfileRevision | None) -> Profile | None:
    document = revision and revision.document
    return documents.parse_stored(json.dumps(document)) if document else None


def _visible(text: str) -> str:
    return STRAY_CONTROL.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


def _facts(profile: Profile) -> dict[str, str]:
    return {
        "Description": profile.description,
        "Tier": profile.tier.value,
        **{name: "on" if name in profile.switches else "off" for name in SWITCHES},
        "Long output": f"over {profile.bash_output_lines} lines"
        if profile.bash_output_lines
        else "the site's limit",
        "Checklist": "off" if profile.checklist is None else "on",
        **{
            f"Item {item.id}": f"{item.label}\nCovered by: {NEEDS[item.need].lower()}"
            for item in profile.checklist or ()
        },
        "Check commands": "\n".join(profile.check_commands),
        **{
            f"Note {note.id}": f"{TARGETS[note.on]} matches {note.pattern}\n{note.text}"
            for note in profile.notes
        },
        "Share held out": f"{profile.hold_out_percent}%" if profile.hold_out_percent else "none",
        "What to withhold": profile.hold_out_signal or "all guidance",
    }
