"""Let what the hook saw correct the guesses of what changed.

A task's tree is named by the files that the task itself has changed. So someone else's change
leaves the task's results standing, and an edit that is undone brings them back.
"""

import posixpath
import re
from collections.abc import Collection, Sequence

from guidance_core.judge import edits, evidence
from guidance_core.judge.events import FileChange
from guidance_core.judge.moment import Look, Moment
from guidance_core.judge.proof.records import Evidence, OwnFile
from guidance_core.judge.shell import CHECKS, CODE, Command, Edited, Moved, PathKind, Ran, SetAside
from guidance_core.judge.shell.effects import Change, Effect, RunKind
from guidance_core.lib.path_kinds import kind_in_tree

_MOST_FILES = 300
_EXPECTATION = re.compile(r"\.(snap|ambr|golden)$|snapshots?_*/")


def catch_up(moment: Moment, look: Look) -> None:
    """Take in what changed before this event's command began, or before its prompt or stop."""
    known = moment.state.evidence
    known.unseen_edits += look.unseen_edits
    _by_others(moment, look.by_others)
    known.is_mixed |= look.is_shared and _has_code(look.by_other_calls)
    by_tool = [change for change, _ in look.by_tool]
    counted = [change for change, kind in look.by_tool if kind in CODE]
    counted += look.by_other_calls if look.is_catching_up else ()
    for change in _by_agent(moment, look, [*by_tool, *look.by_other_calls], counted):
        edits.record_change(moment, change)
    settle(moment)


def in_line(moment: Moment, look: Look, command: Command, guessed: list[Effect]) -> list[Effect]:
    """The line's effects. The tree says what changed, and the line's text only says when."""
    if not (look.in_call or look.by_tool):
        return _without_unseen(look, guessed)
    runs = [effect for effect in guessed if isinstance(effect, Ran)]
    writers = [
        run
        for run in runs
        if run.kind not in CHECKS or (run.rewrote and run.kind is not RunKind.TEST)
    ]
    said = [effect for effect in guessed if isinstance(effect, Change)]
    changes = _own_share(moment, look, command, said, writers)
    is_format = all(run.rewrote for run in writers) if writers else command.may_run_unseen
    if changes and ((is_format and not said) or all(_tidies(moment, one) for one in changes)):
        _carry_over(moment, changes)
        return [effect for effect in guessed if not _only_removes(effect)]
    named = {
        posixpath.basename(path)
        for edit in said
        if isinstance(edit, Edited) and edit.kind in CODE
        for path in (*edit.written, *edit.removed)
    }
    counted = [change for change in changes if posixpath.basename(change.path) in named]
    is_by_tests = any(run.kind is RunKind.TEST for run in runs)
    rewritten = [
        change
        for change in changes
        if is_by_tests and change.was and change.now and change not in counted
        if _kind(change) is PathKind.TEST and all(isinstance(one, Edited) for one in said)
        if _EXPECTATION.search(change.path) or (change.committed and not (writers or said))
    ]
    found = _by_agent(moment, look, changes, counted + rewritten)
    if found == [SetAside()]:
        return _with_set_aside(guessed)
    # Where the line does not show when a file changed, its runs get the benefit of the doubt.
    anchors = [place for place, effect in enumerate(guessed) if effect in said][-1:]
    anchors += [place for place, effect in enumerate(guessed) if effect in writers]
    place = anchors[0] + 1 if anchors else 0
    if rewritten:
        # The run has rewritten what it expects, so its result is that of no tree.
        moment.state.evidence.tree = ""
    return [*guessed[:place], *found, *guessed[place:], *_as_edits(look, PathKind.TEST, rewritten)]


def settle(moment: Moment) -> None:
    known = moment.state.evidence
    if _fix_in_place(known) == _CHANGED:
        known.stashed = known.reverted = False
    # While the fix is in the stash, the results are still the fix's.
    if not known.stashed:
        evidence.become(moment.state, _name(moment))


def entries(known: Evidence) -> list[int]:
    """Those of the versions that the task began with, if it has changed source or tests."""
    changed = [file for file in known.own.values() if file["now"] != file["base"]]
    has_code = any(file["kind"] in CODE for file in changed)
    return [file["entry"] for file in changed] if has_code else []


def _own_share(
    moment: Moment, look: Look, command: Command, said: list[Change], writers: list[Ran]
) -> Sequence[FileChange]:
    known = moment.state.evidence
    if command.only_reads or (look.is_shared and not (writers or said)):
        _by_others(moment, look.in_call)
        return ()
    if Moved() not in said or any(isinstance(change, Edited) for change in said):
        known.is_mixed |= look.is_shared and not said and _has_code(look.in_call)
        return look.in_call
    # What git has brought in is part of the base, and still makes another tree.
    own = []
    for change in look.in_call:
        if file := known.own.get(moment.digest(change.path)):
            known.is_mixed |= file["base"] not in (file["now"], _mark(moment, change.now))
            own.append(change)
        elif _kind(change) in CODE:
            for version in (change.was, change.now):
                known.brought_in ^= int(moment.digest(change.path, version), 16)
    return own


def _by_agent(
    moment: Moment, look: Look, changes: Sequence[FileChange], counted: Collection[FileChange]
) -> list[Change]:
    """What the changes come to, less the edits that have counted already."""
    known, by_tool = moment.state.evidence, {change for change, _ in look.by_tool}
    fix_before = _fix_in_place(known)
    kinds = {change: _note(moment, change, is_by_tool=change in by_tool) for change in changes}
    code = [one for one in changes if kinds[one] in CODE and one.was != one.now]
    fix, name = _fix_in_place(known), _name(moment)
    if fix < fix_before:
        return [] if known.stashed else [SetAside()]
    code = [change for change in code if change not in counted]
    if not code or (known.stashed and name == known.tree):
        return []
    if name in known.shelved or (not fix and all(one.now == one.committed != "" for one in code)):
        # It has gone back to an earlier tree, or put aside what was there before the task.
        return [Moved()]
    by_kind = {kind: [change for change in code if kinds[change] is kind] for kind in CODE}
    return [edit for kind in CODE for edit in _as_edits(look, kind, by_kind[kind])]


def _by_others(moment: Moment, changes: Sequence[FileChange]) -> None:
    """They become part of the task's base."""
    state, known = moment.state, moment.state.evidence
    for change in changes:
        file = known.own.get(moment.digest(change.path))
        if (file["kind"] if file else _kind(change)) in CODE:
            known.moved_on, known.shelved = known.edits > 0, {}
        if not file or file["now"] == file["base"] or file["kind"] not in CODE:
            known.own.pop(moment.digest(change.path), None)
        elif state.record.finished_at is not None and not known.is_mixed and _is_at_rest(moment):
            # They have taken over from finished work, so what follows is judged from here.
            known.own, known.tree = {}, ""
        else:
            known.is_mixed = True


def _is_at_rest(moment: Moment) -> bool:
    record = moment.state.record
    return not record.steps or record.steps[-1][0] <= (record.finished_at or 0)


def _carry_over(moment: Moment, changes: Sequence[FileChange]) -> None:
    """A formatter, or the removal of the agent's own trial, outdates no run."""
    known = moment.state.evidence
    for change in changes:
        _note(moment, change, is_by_tool=False)
    if known.tree != (name := _name(moment)):
        known.tree, known.verdict, known.found = name, "", {}


def _tidies(moment: Moment, change: FileChange) -> bool:
    file = moment.state.evidence.own.get(moment.digest(change.path))
    is_trial = (
        file and not file["base"] and (file["kind"] == PathKind.TEST or "/" not in change.path)
    )
    return not change.now and bool(is_trial or _kind(change) not in CODE)


def _only_removes(effect: Effect) -> bool:
    return isinstance(effect, Edited) and not effect.written


def _with_set_aside(guessed: list[Effect]) -> list[Effect]:
    """Whatever took the fix out, such as a copy of a backup, it was no edit."""
    if any(isinstance(effect, SetAside) for effect in guessed):
        return guessed
    place = next((n for n, effect in enumerate(guessed) if isinstance(effect, Change)), 0)
    later = (effect for effect in guessed[place:] if not isinstance(effect, Change))
    return [*guessed[:place], SetAside(), *later]


def _without_unseen(look: Look, guessed: list[Effect]) -> list[Effect]:
    """Nothing has changed. But a line may change a file for one run, and then put it back."""
    ran = next((n for n, effect in enumerate(guessed) if isinstance(effect, Ran)), len(guessed))
    changes = [n for n, effect in enumerate(guessed) if isinstance(effect, Edited | Moved)]
    if changes and changes[0] < ran < changes[-1]:
        return guessed

    def is_unseen(effect: Effect) -> bool:
        if not isinstance(effect, Edited):
            return isinstance(effect, Moved)
        paths = (*effect.written, *effect.removed)
        return effect.kind in CODE and all(path.startswith(f"{look.root}/") for path in paths)

    return [effect for effect in guessed if not is_unseen(effect)]


def _note(moment: Moment, change: FileChange, *, is_by_tool: bool) -> PathKind:
    known, key = moment.state.evidence, moment.digest(change.path)
    was, now, committed = (_mark(moment, one) for one in (change.was, change.now, change.committed))
    kind = _kind(change, is_by_tool=is_by_tool)
    if key not in known.own and len(known.own) >= _MOST_FILES:
        known.is_mixed = True
        known.unseen_edits += kind in CODE
        return kind
    first = OwnFile(kind=kind, base=was, now=was, committed=committed, entry=change.entry)
    file = known.own.setdefault(key, first)
    file["now"], file["kind"] = now, kind if kind in CODE else file["kind"]
    if not (file["base"] or now):
        del known.own[key]
    return PathKind(file["kind"])


_NONE, _ADDED, _CHANGED = range(3)


def _fix_in_place(known: Evidence) -> int:
    """`git stash` leaves new files where they are, so a fix is out when the old ones are back."""
    return max(
        (
            _CHANGED if file["base"] else _ADDED
            for file in known.own.values()
            if file["kind"] == PathKind.SOURCE
            if file["now"] != file["base"] and not file["now"] == file["committed"] != ""
        ),
        default=_NONE,
    )


def _name(moment: Moment) -> str:
    known = moment.state.evidence
    files = (
        key + file["now"]
        for key, file in known.own.items()
        if file["kind"] in CODE and file["now"] != file["base"]
    )
    return moment.digest(f"{known.unseen_edits} {known.brought_in}", *sorted(files))


def _as_edits(look: Look, kind: PathKind, changes: Sequence[FileChange]) -> list[Edited]:
    written = tuple(f"{look.root}/{change.path}" for change in changes if change.now)
    removed = tuple(f"{look.root}/{change.path}" for change in changes if not change.now)
    return [Edited(kind, written, removed)] if changes else []


def _has_code(changes: Sequence[FileChange]) -> bool:
    return any(_kind(change) in CODE for change in changes)


def _kind(change: FileChange, *, is_by_tool: bool = False) -> PathKind:
    return kind_in_tree(change.path, is_tracked=bool(change.committed), is_written=is_by_tool)


def _mark(moment: Moment, version: str) -> str:
    return version and moment.digest(version)[:8]
