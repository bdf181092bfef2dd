"""Which checklist a session has, and how much of it is covered."""

from dataclasses import dataclass
from typing import Literal

from guidance_core.findings import FOUND_ID, Ruling
from guidance_core.judge import evidence, project_checks
from guidance_core.judge.profile import Item, Need, Profile
from guidance_core.judge.project_checks import Check
from guidance_core.judge.proof import linking
from guidance_core.judge.state import State

# What `verify` has found counts under any profile.
FOUND = Item(FOUND_ID, "a test shows the change, and none is harmed", Need.PASSING_RUN)
_DECIDING = (Ruling.PROVEN, Ruling.NEEDS_REVIEW, Ruling.BROKEN)
_SHOWING_NO_FIX = (Ruling.UNSHOWN, Ruling.NOTHING_TO_PROVE)


@dataclass(frozen=True)
class Standing:
    items: list[tuple[Item, bool]]
    # The task has work, under whichever profile, and is not proven. The agent may not just leave.
    binding: bool
    # A fix is proven, and it changed tests alone.
    only_tests: bool = False
    # Empty if the verdict rests on what was seen.
    ruling: str = ""

    @property
    def missing(self) -> list[str]:
        return [item.id for item, covered in self.items if not covered]

    @property
    def proof(self) -> Literal["proven", "unproven", "none"]:
        if not self.items:
            return "none"
        return "unproven" if self.missing else "proven"


def standing(profile: Profile, state: State) -> Standing:
    own = items_in_force(profile, state)
    checks = project_checks.items(profile, state, own)
    is_fix = any(item.need is Need.PASSING_RUN for item in own)
    ruling = linking.ruling(state.evidence)
    found = (FOUND,) if not is_fix and ruling in _DECIDING else ()
    items = [(item, is_covered(item, state)) for item in (*own, *found, *checks)]
    owes_check = bool(checks) and not project_checks.all_pass(state)
    met = all(covered for _, covered in items)
    is_inherited = state.task.inherits_work or state.evidence.edits > 0
    has_work = state.task.worked_under == profile.id or is_inherited or state.task.was_broken
    return Standing(
        items,
        binding=owes_check or (has_work and not met) or (state.task.was_broken and not items),
        only_tests=met and is_fix and state.evidence.edits > 0 and not state.evidence.source_edited,
        ruling="" if met and is_fix and ruling in _SHOWING_NO_FIX else ruling,
    )


def is_left_to_a_person(item: Item, state: State) -> bool:
    """The agent's own `condensate verify` has done what runs can do for this item."""
    is_of_fix = item.need in (Need.FAILING_RUN, Need.PASSING_RUN) and not isinstance(item, Check)
    return is_of_fix and evidence.awaits_a_person(state.evidence)


def items_in_force(profile: Profile, state: State) -> tuple[Item, ...]:
    """The task's own items, without the project's checks."""
    if profile.checklist is None:
        return ()
    return brief_items(state) or (() if state.task.follows_proof else profile.checklist)


def brief_items(state: State) -> tuple[Item, ...]:
    return tuple(Item(id, label, Need(need)) for id, label, need in state.task.brief_items)


def is_covered(item: Item, state: State) -> bool:
    if isinstance(item, Check):
        return bool(project_checks.result(state, item.name))
    if item is FOUND:
        return linking.ruling(state.evidence) == Ruling.PROVEN
    if item.needs_line and item.id not in state.task.answered:
        return False
    match item.need:
        case Need.LINE:
            return True
        case Need.LINE_AND_RUN | Need.RUN:
            return state.evidence.ran
        case Need.FAILING_RUN:
            return evidence.reproduced(state.evidence)
        case Need.PASSING_RUN:
            return evidence.verified(state.evidence)
