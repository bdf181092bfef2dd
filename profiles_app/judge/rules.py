"""The signals that profiles and settings can name, taken from the rules themselves."""

from profiles_app.judge import custom_notes
from profiles_app.judge.moment import NoteRule, StopRule
from profiles_app.judge.notes import NOTE_RULES
from profiles_app.judge.stops import STOP_RULES

_RULES: tuple[StopRule | NoteRule, ...] = (*STOP_RULES, *NOTE_RULES)

SIGNALS = tuple(rule.signal for rule in _RULES)
# Each switch of a profile, with the sentence that explains it to an operator.
SWITCHES = {rule.signal: rule.switch_help for rule in _RULES if rule.switch_help}


def why(signal: str) -> str:
    """Why a signal fires. Empty for a ledger row that no rule wrote."""
    if signal.startswith(custom_notes.PREFIX):
        return custom_notes.WHY
    return next((rule.why for rule in _RULES if rule.signal == signal), "")
