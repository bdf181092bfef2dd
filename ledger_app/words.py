"""A ledger row in plain words. A value that is not listed here is shown as it is stored."""

from ledger_app.models import Intervention, Outcome

# The signals of the rows that say so.
PAUSED, RESUMED = "guidance_paused", "guidance_resumed"
DECISION = "decision"
# The triggers of a change of profile that nobody asked for.
EXPIRED, DEFAULT_CHANGED, PROFILE_EDITED = "expired", "default-changed", "profile-edited"
UNASKED = (EXPIRED, DEFAULT_CHANGED, PROFILE_EDITED)
OUTCOMES = {Outcome.EMITTED.value: "Sent or recorded", Outcome.SUPPRESSED.value: "Suppressed"}
REASONS = {
    "tier": "The tier does not allow it",
    "never-continue": "The session asked never to be sent back",
    "bound": "The limit on repeats was reached",
    "hold-out": "The session is in a hold-out",
    "plan-mode": "The engine was in plan mode",
    "background": "Background work was still going",
    "missed-events": "The server missed earlier events",
    "undeliverable": "The engine had stopped waiting, or would not have passed it on",
}
TRIGGERS = {
    "head-requested": "asked for by the agent or its host",
    "user-requested": "asked for by the user, in a “profile:” line",
    "operator": "set by {operator} in the console",
    "operator-confirmed": "confirmed by {operator}",
    EXPIRED: "its assignment ran out",
    DEFAULT_CHANGED: "its caller's default was changed",
    PROFILE_EDITED: "its checklist or tier was edited",
}


def why_suppressed(reason: str) -> str:
    return REASONS.get(reason, reason)


def who_asked(trigger: str, operator: str = "") -> str:
    """Where a change of profile came from, as the end of a sentence."""
    if trigger not in TRIGGERS:
        return trigger
    return TRIGGERS[trigger].format(operator=operator or "an operator")


def operator_of(change: dict[str, str]) -> str:
    """The operator that a row's `mode_change` names, if any."""
    return change.get("confirmed_by") or change.get("operator", "")


def happened(row: Intervention) -> tuple[str, str]:
    """A badge's words and its tone."""
    if change := row.mode_change:
        if change["trigger"] == PROFILE_EDITED:
            return "Profile edited", "wait"
        if change["trigger"] in (EXPIRED, DEFAULT_CHANGED):
            return "Profile changed", "wait"
        is_same = change["old_profile_id"] == change["new_profile_id"]
        return "Profile assigned" if is_same else "Profile changed", "good"
    if row.outcome == Outcome.SUPPRESSED:
        return f"{row.kind.capitalize()} suppressed", ""
    tones = {"note": ("Note sent", "info"), "send-back": ("Sent back", "wait")}
    return tones.get(row.kind, ("Recorded", ""))


def detail(row: Intervention) -> str:
    if not (change := row.mode_change):
        return why_suppressed(row.reason)
    old, new = change["old_profile_id"], change["new_profile_id"]
    move = f"Stays {new}" if old == new else f"From {old} to {new}"
    return f"{move}, {who_asked(change['trigger'], operator_of(change))}"
