"""When a stop gets no send-back, whatever its checks find."""

from guidance_core.judge import shell_calls
from guidance_core.judge.decisions import Suppressed
from guidance_core.judge.events import BackgroundTask, Stop
from guidance_core.judge.moment import Moment
from guidance_core.judge.profile import Tier
from guidance_core.judge.prose import says_waiting


def why_silent(moment: Moment, stop: Stop, *, never_continue: bool) -> Suppressed | None:
    waits = _waits_for_background(moment, stop)
    state, turn = moment.state, moment.state.turn
    if stop.background is not None:
        keys = (moment.digest(task.id) for task in stop.background)
        state.background = {key: state.background.get(key, state.user_messages) for key in keys}
    is_over, turn.gave_final_answer = turn.gave_final_answer, False
    # These three come first, so that `tier` marks only what a higher tier would have sent.
    if stop.plan_mode:
        return Suppressed.PLAN_MODE
    if waits:
        return Suppressed.BACKGROUND
    if is_over:
        return Suppressed.UNDELIVERABLE
    if never_continue:
        return Suppressed.NEVER_CONTINUE
    if moment.profile.tier is not Tier.AUTONOMOUS:
        return Suppressed.TIER
    return None


def goes_on_later(moment: Moment, stop: Stop) -> bool:
    return stop.plan_mode or _waits_for_background(moment, stop)


def _waits_for_background(moment: Moment, stop: Stop) -> bool:
    if stop.background is None:
        return says_waiting(stop.reply)
    first_seen = moment.state.background
    return any(
        _is_awaited(moment, stop, task, first_seen.get(moment.digest(task.id)))
        for task in stop.background
    )


def _is_awaited(moment: Moment, stop: Stop, task: BackgroundTask, first_seen: int | None) -> bool:
    command = shell_calls.read(moment, task.command)
    if command.endless:
        return False
    if first_seen is None:
        return True
    # Any other program that outlasts a stop may be a server that we do not know by name.
    is_timer = task.command.startswith("sleep ")
    must_end = command.check or is_timer or not (task.command or task.may_be_idle)
    return (must_end and first_seen == moment.state.user_messages) or says_waiting(stop.reply)
