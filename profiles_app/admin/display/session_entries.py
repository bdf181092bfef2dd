"""What can stand on a session's timeline, in an operator's words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any

from django.utils.text import capfirst

from guidance_core.judge import custom_notes, rules
from guidance_core.judge.decisions import Kind
from guidance_core.judge.evidence import VERIFY
from guidance_core.judge.shell import Result, RunKind
from guidance_core.judge.tasks import EDIT, FIRST_STEPS
from guidance_core.lib.text import count
from ledger_app import words
from ledger_app.models import Intervention
from profiles_app.models import PendingChange, Status, Task

# A badge's words, and its tone.
Badge = tuple[str, str]

_RUNS: dict[str, str] = {
    RunKind.TEST: "Test run",
    RunKind.BUILD: "Build",
    RunKind.LINT: "Lint",
    RunKind.TYPES: "Type check",
    RunKind.PROGRAM: "Program run",
}
_OWN_VERDICTS = {
    Result.PASSED: ("proven", "good"),
    Result.FAILED: ("unproven", "bad"),
    Result.UNKNOWN: ("its verdict was not shown", ""),
    "needs review": ("needs review", "wait"),
}
_RESULTS: dict[str, Badge] = {
    Result.PASSED: ("passed", "good"),
    Result.FAILED: ("failed", "bad"),
    Result.UNKNOWN: ("result not shown", ""),
    Result.VOID: ("proves nothing", ""),
}
_DECIDED: dict[str, tuple[str, str]] = {
    Status.CONFIRMED: ("{by} confirmed the change to {profile}", "info"),
    Status.REJECTED: ("{by} rejected the change to {profile}", "bad"),
    Status.CLOSED: ("{by} closed the request for {profile}", ""),
    Status.REPLACED: ("A later request replaced the one for {profile}", ""),
    Status.EXPIRED: ("The request for {profile} expired with no decision", ""),
}


class Rank(IntEnum):
    """The order of what shares a time: one event can bring all of these."""

    GAP = 0
    CONSENT = 1
    PROFILE = 2
    STEP = 3
    STOP = 4
    GUIDANCE = 5


@dataclass(frozen=True)
class Happening:
    """Anything but a ledger row."""

    time: datetime
    rank: Rank
    style: str
    title: str
    tone: str = ""
    badges: tuple[Badge, ...] = ()
    detail: str = ""
    quote: str = ""
    url: str = ""
    found: dict[str, Any] | None = None


@dataclass
class Entry:
    """One row of the ledger, or several suppressed ones that are the same."""

    row: Intervention
    until: datetime
    count: int = 1
    # The ledger links to each of these too.
    repeat_ids: list[int] = field(default_factory=list)

    @property
    def time(self) -> datetime:
        return self.row.time

    @property
    def rank(self) -> Rank:
        return Rank.PROFILE if self.row.hook_event == "profile-mutation" else Rank.GUIDANCE

    @property
    def style(self) -> str:
        if self.row.reason:
            return "suppressed"
        return "profile" if self.rank is Rank.PROFILE else self.row.kind

    @property
    def title(self) -> str:
        row = self.row
        if change := row.mode_change:
            old, new = change["old_profile_id"], change["new_profile_id"]
            if old != new:
                return f"Profile changed from {old} to {new}"
            is_edit = change["trigger"] == words.PROFILE_EDITED
            return f"Profile {new} {'edited' if is_edit else 'assigned'}"
        if self.rank is Rank.PROFILE:
            return row.text.rstrip(".")
        if row.kind == Kind.SEND_BACK:
            return "Send-back suppressed" if row.reason else "Agent sent back"
        if row.kind == Kind.NOTE:
            return "Note suppressed" if row.reason else "Note to the agent"
        return "Recorded, and not told to the agent"

    @property
    def signal(self) -> str:
        is_ours = self.rank is Rank.GUIDANCE
        return self.row.signal.removeprefix(custom_notes.RULE.signal) if is_ours else ""

    @property
    def why(self) -> str:
        if not (change := self.row.mode_change):
            return rules.why(self.row.signal).replace("`verify`", "Verify")
        who, text = who_assigned(change["trigger"], words.operator_of(change)), self.row.text
        # Where nobody asked for the change, the text is ours and no quotation.
        is_unasked = change["trigger"] in words.UNASKED
        return f"{who} {text if is_unasked else f'“{text}”'}" if text else who

    @property
    def withheld_because(self) -> str:
        return self.row.reason and f"{words.why_suppressed(self.row.reason)}."


def who_assigned(trigger: str, operator: str) -> str:
    return f"{capfirst(words.who_asked(trigger, operator))}."


def of_rows(rows: Iterable[Intervention]) -> list[Entry]:
    """One stop can suppress several checks, so the repeats in a run need not be neighbours."""
    entries: list[Entry] = []
    run: dict[tuple[object, ...], Entry] = {}
    for row in rows:
        watch, mark = getattr(row, "follow_through", None), getattr(row, "wrong_mark", None)
        marking = mark and (mark.marked_by, mark.marked_at)
        identity = (row.signal, row.reason, row.text, bool(watch and watch.followed), marking)
        if same := run.get(identity):
            same.count, same.until = same.count + 1, row.time
            same.repeat_ids.append(row.pk)
            continue
        entries.append(Entry(row, row.time))
        if row.reason:
            run[identity] = entries[-1]
        else:
            run.clear()
    return entries


def of_task(task: Task) -> Iterator[Happening]:
    holes = [(at, int(number)) for at, number in task.holes]
    # An older task has only their number, and they came after its first steps.
    if (unplaced := task.steps_left_out - sum(n for _, n in holes)) and task.steps[FIRST_STEPS:]:
        holes.insert(0, (task.steps[FIRST_STEPS][0], unplaced))
    for time, number in holes:
        detail = "A long task keeps its first and last steps, and those around a send-back."
        at = datetime.fromtimestamp(time, UTC)
        yield Happening(at, Rank.STEP, "hole", count(number, "more step"), detail=detail)
    yield from map(_step, task.described_steps)
    for time in task.gap_times or ():
        detail = "Events may be missing here, and the agent was not blamed for them."
        at = datetime.fromtimestamp(time, UTC)
        yield Happening(at, Rank.GAP, "hole", "The record has a gap", detail=detail)
    if task.stopped_at:
        yield Happening(task.stopped_at, Rank.STOP, "stop", "The task's last stop")
    for found in task.described_verifications:
        yield Happening(found["verified_at"], Rank.STEP, "verification", "", found=found)


def of_change(change: PendingChange) -> Iterator[Happening]:
    status, profile = change.current_status, change.profile_id
    yield Happening(
        change.requested_at,
        Rank.CONSENT,
        "consent",
        f"A change to {profile} had to wait for an operator",
        "wait",
        badges=(("still waiting", "wait"),) if status == Status.PENDING else (),
        detail=who_assigned(change.trigger, ""),
        quote=change.reason,
        url=change.get_absolute_url(),
    )
    if status in _DECIDED:
        title, tone = _DECIDED[status]
        # The reason for closing is ours, and the others are the operator's own words.
        is_ours = status == Status.CLOSED
        yield Happening(
            change.decided_at or change.expires_at,
            Rank.CONSENT,
            "consent",
            title.format(by=change.decided_by, profile=profile),
            tone,
            detail=change.decision_reason if is_ours else "",
            quote="" if is_ours else change.decision_reason,
        )


def _step(step: dict[str, Any]) -> Happening:
    time, kind = step["time"], step["kind"]
    if kind == EDIT:
        return Happening(time, Rank.STEP, "edit", count(step["edits"], f"{step['changed']} edit"))
    if kind == VERIFY:
        proof, tone = _OWN_VERDICTS.get(step["result"], (step["result"], ""))
        return Happening(time, Rank.STEP, "run", f"The agent's own verify: {proof}", tone)
    badges = _badges(step)
    tones = {tone for _, tone in badges}
    tone = next((tone for tone in ("bad", "wait", "good") if tone in tones), "")
    return Happening(time, Rank.STEP, "run", _RUNS.get(kind, kind), tone, badges)


def _badges(step: dict[str, Any]) -> tuple[Badge, ...]:
    """Only a run that passed with nothing failed or skipped has any green."""
    result = step["result"]
    is_clean = result == Result.PASSED and not (step.get("failed") or step.get("skipped"))
    tones = {"failed": "bad", "skipped": "wait", "passed": "good" if is_clean else ""}
    counts = [(f"{step[name]:,} {name}", tone) for name, tone in tones.items() if step.get(name)]
    # A run can fail with no test failing, as when its coverage is too low.
    return tuple(counts) if step.get(result) else (_RESULTS.get(result, (result, "")), *counts)
