"""Choose the notes for one event, within their bounds."""

from guidance_core.judge import custom_notes
from guidance_core.judge.decisions import Decision, Kind, Suppressed, Verdict
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.notes import NOTE_RULES
from guidance_core.judge.profile import Tier

MOST_PER_MESSAGE = 2


def add_notes(moment: Moment, verdict: Verdict) -> None:
    rules = [rule for rule in NOTE_RULES if moment.allows(rule)]
    rules += map(custom_notes.as_rule, moment.profile.notes)
    for rule in rules:
        with verdict.guard(rule.signal):
            decision = _once(moment, rule) if rule.once else _repeating(moment, rule)
            if decision:
                verdict.decisions.append(decision)


def report_dropped_lines(moment: Moment, verdict: Verdict) -> None:
    task = moment.state.task
    if not task.dropped_lines or moment.profile.checklist is None:
        return
    reasons = "; ".join(f"{count} {reason}" for reason, count in task.dropped_lines.items())
    text = f"dropped from the brief's checklist: {sum(task.dropped_lines.values())} ({reasons})."
    verdict.decisions.append(Decision("checklist_dropped", Kind.RECORD, f"Lines {text}"))
    verdict.notices.append(f"lines {text}")
    task.dropped_lines = {}


def _once(moment: Moment, rule: NoteRule) -> Decision | None:
    # A subagent's context ends with it, and the main agent would never have heard.
    if moment.event.subagent or not (text := rule.check(moment)):
        return None
    withheld = _withheld(moment, rule)
    # A note that was only recorded is still due once the agent may hear it.
    heard, recorded = moment.digest(text), moment.digest(text, "withheld")
    noted = moment.state.task.noted
    if noted.get(rule.signal) == heard or (withheld and noted.get(rule.signal) == recorded):
        return None
    noted[rule.signal] = recorded if withheld else heard
    return Decision(rule.signal, Kind.NOTE, text, withheld)


def _repeating(moment: Moment, rule: NoteRule) -> Decision | None:
    if not (text := rule.check(moment)):
        return None
    fired = moment.state.turn.notes
    if fired.get(rule.signal, 0) >= MOST_PER_MESSAGE:
        return Decision(rule.signal, Kind.NOTE, text, Suppressed.BOUND)
    fired[rule.signal] = fired.get(rule.signal, 0) + 1
    return Decision(rule.signal, Kind.NOTE, text, _withheld(moment, rule))


def _withheld(moment: Moment, rule: NoteRule) -> Suppressed | None:
    if moment.profile.tier is Tier.OBSERVE:
        return Suppressed.TIER
    return Suppressed.HOLD_OUT if moment.holds_out(rule.signal) else None
