"""A ledger row in plain words. A value that is not listed here is shown as it is stored."""

from ledger_app.models import Intervention, Outcome

OUTCOMES = {Outcome.EMITTED.value: "Sent or recorded", Outcome.SUPPRESSED.value: "Suppressed"}
REASONS = {
    "tier": "The tier does not allow it",
    "never-continue": "The session asked never to be sent back",
    "bound": "The limit on repeats was reached",
    "hold-out": "The session is in a hold-out",
    "plan-mode": "The engine was in plan mode",
    "background": "Background work was still going",
    "missed-events": "The server missed earlier events",
}
_TRIGGERS = {
    "head-requested": "asked for by set_mode",
    "user-requested": "asked for by the user",
    "operator": "set by",
    "operator-confirmed": "confirmed by",
}


def happened(row: Intervention) -> tuple[str, str]:
    """A badge's words and its tone."""
    if row.mode_change:
        return "Profile changed", "good"
    if row.outcome == Outcome.SUPPRESSED:
        return f"{row.kind.capitalize()} suppressed", ""
    tones = {"note": ("Note sent", "info"), "send-back": ("Sent back", "wait")}
    return tones.get(row.kind, ("Recorded", ""))


def detail(row: Intervention) -> str:
    if not (change := row.mode_change):
        return REASONS.get(row.reason, row.reason)
    who = change.get("confirmed_by") or change.get("operator", "")
    how = _TRIGGERS.get(change["trigger"], change["trigger"])
    return f"From {change['old_profile_id']} to {change['new_profile_id']}, {how} {who}".strip()
