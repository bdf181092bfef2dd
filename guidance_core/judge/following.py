"""Watch what the agent does after a note or a send-back, to learn whether it was followed."""

from guidance_core.judge.decisions import FollowUp, Verdict
from guidance_core.judge.moment import Moment, NoteRule, Rule
from guidance_core.judge.rules import rule_for
from guidance_core.judge.state import remember


def settle(moment: Moment, verdict: Verdict) -> None:
    """Call this once the event's own decisions are made: a signal that fires again was ignored."""
    watching = moment.state.watching
    fired = {decision.signal for decision in verdict.decisions}
    for signal in list(watching):
        followed = None
        if rule := rule_for(signal):
            with verdict.guard(signal):
                followed = _followed(moment, rule, fired_again=signal in fired)
        if followed is not None:
            verdict.follow_ups.append(FollowUp(signal, followed))
        if followed is not None or moment.is_user_message:
            del watching[signal]
    for decision in verdict.decisions:
        if decision.watched:
            remember(watching, decision.signal, True)


def _followed(moment: Moment, rule: Rule, *, fired_again: bool) -> bool | None:
    # A once-only note fires again because the agent may have lost it, not because it was ignored.
    if fired_again and not (isinstance(rule, NoteRule) and rule.once):
        return False
    return rule.followed(moment)
