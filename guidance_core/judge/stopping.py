"""Decide whether a stop is allowed. The bounds here are why no agent is ever trapped."""

from dataclasses import replace

from guidance_core.judge import verdict_lines
from guidance_core.judge.decisions import Decision, Kind, Suppressed, Verdict
from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.silence import why_silent
from guidance_core.judge.stops import STOP_RULES

MOST_PER_MESSAGE = 3
WAY_OUT = "If you cannot, say why and stop."


def judge_stop(moment: Moment, stop: Stop, verdict: Verdict, *, never_continue: bool) -> None:
    silence = why_silent(moment, stop, never_continue=never_continue)
    _check(moment, stop, verdict, silence)
    goes_on = verdict.sends_back or silence in (Suppressed.BACKGROUND, Suppressed.PLAN_MODE)
    if not (goes_on or stop.subagent):
        with verdict.guard("verdict_line"):
            verdict.notices += verdict_lines.at_stop(moment, stop)


def _check(moment: Moment, stop: Stop, verdict: Verdict, silence: Suppressed | None) -> None:
    missed = Suppressed.MISSED_EVENTS if moment.state.missed_events else None
    moment.state.stops += 1
    for rule in filter(moment.allows, STOP_RULES):
        with verdict.guard(rule.signal):
            if not (finding := rule.check(moment, stop)):
                continue
            decision = Decision(
                rule.signal, Kind.SEND_BACK, f"{finding} {WAY_OUT}", details=rule.details(stop)
            )
            held_back = rule.held_back(moment) or _over_bound(moment, rule, decision.told)
            held_out = Suppressed.HOLD_OUT if moment.holds_out(rule.signal) else None
            reason = held_back or missed or silence or held_out
            verdict.decisions.append(replace(decision, suppressed=reason))
            # Withholding one check leaves the next free to speak, as switching it off would.
            if held_back or (reason is Suppressed.HOLD_OUT and moment.profile.hold_out_signal):
                continue
            if not reason:
                moment.state.turn.send_backs[moment.digest(decision.told)] = rule.signal
                rule.sent(moment)
            return


def _over_bound(moment: Moment, rule: StopRule, text: str) -> Suppressed | None:
    sent = moment.state.turn.send_backs
    over = (
        len(sent) >= MOST_PER_MESSAGE
        or list(sent.values()).count(rule.signal) >= rule.most_per_message
        or moment.digest(text) in sent
    )
    return Suppressed.BOUND if over else None
