"""Decide whether a stop is allowed. The bounds here are why no agent is ever trapped."""

from guidance_core.judge import shell_calls
from guidance_core.judge.decisions import Decision, Kind, Suppressed, Verdict
from guidance_core.judge.events import BackgroundTask, Stop
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import Tier
from guidance_core.judge.prose import says_waiting
from guidance_core.judge.stops import STOP_RULES

MOST_PER_MESSAGE = 3
WAY_OUT = "If you cannot, say why and stop."


def judge_stop(moment: Moment, stop: Stop, verdict: Verdict, *, never_continue: bool) -> None:
    silence = _silence(moment, stop, never_continue=never_continue)
    moment.state.stops += 1
    for rule in filter(moment.allows, STOP_RULES):
        with verdict.guard(rule.signal):
            if not (finding := rule.check(moment, stop)):
                continue
            text = f"{finding} {WAY_OUT}"
            held_back = rule.held_back(moment) or _over_bound(moment, rule, text)
            held_out = Suppressed.HOLD_OUT if moment.holds_out(rule.signal) else None
            reason = held_back or silence or held_out
            verdict.decisions.append(Decision(rule.signal, Kind.SEND_BACK, text, reason))
            # Withholding one check leaves the next free to speak, as switching it off would.
            if held_back or (reason is Suppressed.HOLD_OUT and moment.profile.hold_out_signal):
                continue
            if not reason:
                moment.state.turn.send_backs[moment.digest(text)] = rule.signal
                rule.sent(moment)
            return


def _silence(moment: Moment, stop: Stop, *, never_continue: bool) -> Suppressed | None:
    waits = _waits_for_background(moment, stop)
    # These two come first, so that `tier` marks only what a higher tier would have sent.
    if stop.plan_mode:
        return Suppressed.PLAN_MODE
    if waits:
        return Suppressed.BACKGROUND
    if never_continue:
        return Suppressed.NEVER_CONTINUE
    if moment.profile.tier is not Tier.AUTONOMOUS:
        return Suppressed.TIER
    return None


def _waits_for_background(moment: Moment, stop: Stop) -> bool:
    if stop.background is None:
        return says_waiting(stop.reply)
    state = moment.state
    tasks = [(moment.digest(task.id), task) for task in stop.background]
    first_seen = state.background
    state.background = {key: first_seen.get(key, state.user_messages) for key, _ in tasks}
    return any(_is_awaited(moment, stop, task, first_seen.get(key)) for key, task in tasks)


def _is_awaited(moment: Moment, stop: Stop, task: BackgroundTask, first_seen: int | None) -> bool:
    command = shell_calls.read(moment, task.command)
    if command.endless:
        return False
    if first_seen is None:
        return True
    # Any other program that outlasts a stop may be a server that we do not know by name.
    must_end = command.check or not task.command
    return (must_end and first_seen == moment.state.user_messages) or says_waiting(stop.reply)


def _over_bound(moment: Moment, rule: StopRule, text: str) -> Suppressed | None:
    sent = moment.state.turn.send_backs
    over = (
        len(sent) >= MOST_PER_MESSAGE
        or list(sent.values()).count(rule.signal) >= rule.most_per_message
        or moment.digest(text) in sent
    )
    return Suppressed.BOUND if over else None
