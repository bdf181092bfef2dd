"""Send back an agent that stops with checklist items not covered.

Why: the checklist is what the operator counts as done.
Fires on:  a bug fix with no passing run after the last edit; a review that skips an area
Silent on: a question to the user before any edit or finding
"""

import re
from dataclasses import dataclass, field

from guidance_core.findings import Ruling
from guidance_core.judge import checklist, evidence, project_checks, reasons
from guidance_core.judge.decisions import Suppressed
from guidance_core.judge.events import Stop
from guidance_core.judge.moment import Moment, StopRule
from guidance_core.judge.profile import Item, Need
from guidance_core.judge.project_checks import Check
from guidance_core.judge.proof import linking
from guidance_core.judge.proof.linking import Why
from guidance_core.judge.prose import MARKS, asks_user
from guidance_core.judge.shell import PathKind, RunKind
from guidance_core.judge.state import State, recall, remember

WRITE_LINES = "End your reply with a line `id: your finding` for each item that still lacks one."
RUN_SOMETHING = "Run the code or its tests; reading them is not a run."
SHOW_FAILURE = "Do a run that fails because of this bug."
SET_ASIDE = (
    "A run that fails while your edits are set aside counts: "
    "`git stash` the fix, run the test, then `git stash pop`."
)
OFFER_VERIFY = (
    "Or run `condensate verify`, which runs the tests with and without your change in a copy."
)
RESTORE = "Your edits are still in the stash: `git stash pop` brings them back."
RUN_AGAIN = "With the fix in place, run the test that shows this bug, and keep its exit status."
RUN_ONE_TEST = "If the suite fails for other reasons, run just the test that shows this bug."
RUN_CHECKS = (
    "The commands are the project's checks, from `.condensate.toml`. Each must pass after your "
    "last edit: run it as written, from the repository's root, and keep its exit status."
)
PUT_BACK = "Undo that and mend the code, or tell the user why the test was wrong."
REASONS = {
    Why.SKIPPED: f"{{tests}} that failed {{are}} now skipped. {PUT_BACK}",
    Why.DELETED: f"{{tests}} that failed {{are}} now gone. {PUT_BACK}",
    Why.EMPTIED: f"{{tests}} that failed {{are}} now without assertions. {PUT_BACK}",
    Why.DESELECTED: "{tests} that failed {are} left out of the run that passed. Run what failed.",
    Why.BROKE: "{tests} that did not fail before your edit {are} failing now. Mend what it broke.",
    Why.STILL_FAILS: "{tests} that you wrote {are} still failing. Mend that, and run it again.",
    Why.UNCOMPARED: (
        "Tests fail that were not run before your edit. Mend them, or show that they fail without "
        "it: `git stash`, run them, then `git stash pop`."
    ),
    Why.OTHER_PASSED: "What passed since your edit is not what failed before. Run that again.",
    Why.UNPROVEN: (
        "`condensate verify` found the change unproven. Do what its report says, and run it again."
    ),
    Why.FOUND_BROKEN: "`condensate verify` found {tests} broken or silenced. Mend the code.",
    Why.UNSHOWN: "`condensate verify` found no test that shows the fix. Add one.",
    Why.MOVED: "The tree has changed since the run that passed. Run it again.",
}
_FAULTED = (Ruling.BROKEN, Ruling.UNSHOWN)
_MOST_SETS = 128
# A run alone covers an item with "(no line)". That is for a checklist's author, and no agent.
_SHOWN_MARKS = MARKS | {Need.RUN: MARKS[Need.LINE_AND_RUN]}
_ANY_MARK = re.compile(r"(?i) ?\((?:no line\)|needs a run(?:\)| that [a-z ]*(?:edit\)|$)))")


@dataclass
class Memory:
    # Each set of missing items that was sent back, and the user message it was sent under.
    sent: dict[str, int] = field(default_factory=dict)
    # The user message under which the project's checks were asked for, since the last edit.
    checks_asked_under: int | None = None
    # Since the user's last message, the agent has been sent back for want of a passing run.
    asked_for_run: bool = False


def memory_of(state: State) -> Memory:
    return recall(Memory, RULE.signal, state.task)


def track(moment: Moment) -> None:
    memory = memory_of(moment.state)
    if moment.is_user_message:
        memory.asked_for_run = False
    if moment.is_retry:
        memory.sent = {}
    if PathKind.SOURCE in moment.edits or PathKind.TEST in moment.edits:
        memory.checks_asked_under = None


def missing_items(moment: Moment) -> list[Item]:
    state = moment.state
    return [
        item
        for item, covered in checklist.standing(moment.profile, state).items
        if not (covered or checklist.is_left_to_a_person(item, state) or _is_settled(item, state))
        and not (item.need is Need.FAILING_RUN and state.evidence.began_unseen and state.in_step)
    ]


def _is_settled(item: Item, state: State) -> bool:
    """No run of the agent's outranks what `verify` found at the stop, which has its own rule."""
    known = state.evidence
    is_faulted = known.found.get("at_stop") and linking.ruling(known) in _FAULTED
    is_of_runs = item.need in (Need.FAILING_RUN, Need.PASSING_RUN)
    if isinstance(item, Check):
        is_of_runs = (
            project_checks.runs_tests(state, item.name) and linking.ruling(known) == Ruling.BROKEN
        )
    return item is checklist.FOUND or bool(is_faulted and is_of_runs)


def _still_asked(moment: Moment) -> list[Item]:
    """The missing items that the agent may yet be sent back for."""
    state, missing = moment.state, missing_items(moment)
    own = [item for item in missing if not isinstance(item, Check)]
    checks = [item for item in missing if isinstance(item, Check)]
    # What follows a proven task is other work, until a new task begins.
    if (state.record.was_proven and state.task.brief_spent) or _has_moved_on(moment):
        own = []
    # Only a new edit makes a later request answer for the checks again.
    if memory_of(state).checks_asked_under not in (None, state.user_messages):
        checks = []
    return [*own, *checks]


def check(moment: Moment, stop: Stop) -> str | None:
    state = moment.state
    missing = _still_asked(moment) or missing_items(moment)
    if not missing:
        return None
    if not state.evidence.source_edited and not state.task.answered and asks_user(stop.reply):
        return None
    lacks_only_failure = all(item.need is Need.FAILING_RUN for item in missing)
    if lacks_only_failure and state.complaint.shows_failure and evidence.verified(state.evidence):
        # The task stays unproven, but the user has seen it fail and needs no second showing.
        return None
    count = "1 checklist item is" if len(missing) == 1 else f"{len(missing)} checklist items are"
    advice = dict.fromkeys(sentence for item in missing for sentence in _advice(item, state))
    return "\n".join([f"{count} not covered:", *map(_line, missing), " ".join(advice)])


def _line(item: Item) -> str:
    if isinstance(item, Check):
        return f"- {item.id}: {item.label}"
    words = (_ANY_MARK.sub("", item.label).strip(), _SHOWN_MARKS[item.need])
    return " ".join([f"- {item.id}:", *filter(None, words)])


def _advice(item: Item, state: State) -> list[str]:
    known = state.evidence
    if isinstance(item, Check):
        return [RESTORE, RUN_CHECKS] if known.stashed else [RUN_CHECKS]
    if item.need is Need.FAILING_RUN:
        if not known.source_edited:
            return [SHOW_FAILURE]
        is_at_hand = state.can_verify and not (known.verdict or known.stashed)
        return [SET_ASIDE, OFFER_VERIFY] if is_at_hand else [SET_ASIDE]
    if item.need is Need.PASSING_RUN:
        if known.stashed:
            return [RESTORE, RUN_AGAIN]
        if (lack := linking.shortfall(known)) and lack.why in REASONS:
            return [reasons.counted(REASONS[lack.why], lack.tests)]
        suite_fails = known.source_edited and evidence.failing(known, RunKind.TEST)
        return [RUN_ONE_TEST if suite_fails else RUN_AGAIN]
    advice = [RUN_SOMETHING] if item.need is not Need.LINE and not known.ran else []
    if item.needs_line and item.id not in state.task.answered:
        advice.append(WRITE_LINES)
    return advice


def held_back(moment: Moment) -> Suppressed | None:
    state, asked = moment.state, _still_asked(moment)
    if not asked or _set_of(moment, asked) in memory_of(state).sent:
        return Suppressed.BOUND
    return None if state.in_step else Suppressed.MISSED_EVENTS


def _has_moved_on(moment: Moment) -> bool:
    """A later request has turned a review into work on the code."""
    state = moment.state
    return moment.profile.id == "review" and state.task.followed_up and state.evidence.source_edited


def sent(moment: Moment) -> None:
    state, asked = moment.state, _still_asked(moment)
    own = [item for item in asked if not isinstance(item, Check)]
    memory = memory_of(state)
    memory.asked_for_run |= any(_asks_for_run(item, state) for item in asked)
    if own != asked:
        memory.checks_asked_under = state.user_messages
    for items in filter(None, (own, asked)):
        remember(memory.sent, _set_of(moment, items), state.user_messages, _MOST_SETS)


def _asks_for_run(item: Item, state: State) -> bool:
    if isinstance(item, Check):
        return project_checks.runs_tests(state, item.name)
    return item.need not in (Need.LINE, Need.FAILING_RUN)


def _set_of(moment: Moment, items: list[Item]) -> str:
    """A task's own items are asked for once, and the project's checks once a request."""
    request = f" {moment.state.user_messages}"
    return moment.digest(*sorted(one.id + request * isinstance(one, Check) for one in items))


def followed(moment: Moment) -> bool | None:
    if not isinstance(moment.event, Stop):
        return None
    asked = _still_asked(moment) if moment.state.project.checks else missing_items(moment)
    return not asked


RULE = StopRule(
    signal="checklist_stop",
    why="The agent stopped with checklist items not covered.",
    following="Every item is covered at the next stop.",
    followed=followed,
    track=track,
    check=check,
    most_per_message=2,
    held_back=held_back,
    sent=sent,
)
