"""The signals that profiles and settings can name, taken from the rules themselves."""

from guidance_core.judge import custom_notes
from guidance_core.judge.moment import Rule
from guidance_core.judge.notes import NOTE_RULES
from guidance_core.judge.stops import STOP_RULES

_RULES: dict[str, Rule] = {rule.signal: rule for rule in (*STOP_RULES, *NOTE_RULES)}

SIGNALS = tuple(_RULES)
# Each switch of a profile, with the sentence that explains it to an operator.
SWITCHES = {signal: rule.switch_help for signal, rule in _RULES.items() if rule.switch_help}
ALL_RULES = (*_RULES.values(), custom_notes.RULE)


def switched_on_in(builtin_id: str) -> frozenset[str]:
    return frozenset(signal for signal in SWITCHES if builtin_id in _RULES[signal].profiles)


def rule_for(signal: str) -> Rule | None:
    """None for a ledger row that no rule wrote."""
    return custom_notes.RULE if signal.startswith(custom_notes.RULE.signal) else _RULES.get(signal)


def why(signal: str) -> str:
    return rule.why if (rule := rule_for(signal)) else ""


def following(signal: str) -> str:
    return rule.following if (rule := rule_for(signal)) else ""
