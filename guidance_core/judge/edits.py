"""Take an edit into the evidence, whichever tool made it."""

import posixpath
import re
from collections.abc import Iterable

from guidance_core.judge import evidence, looks
from guidance_core.judge.events import EditText, FileEdit
from guidance_core.judge.moment import Moment
from guidance_core.judge.proof import marks, weakening
from guidance_core.judge.shell import CODE, Edited, Moved, PathKind, Restored, RunKind, SetAside
from guidance_core.judge.shell.effects import Change
from guidance_core.judge.shell.paths import absolute

_MOST_FILES = 40
_MOST_FOLDERS = 8
_DECLARES_DEPENDENCIES = re.compile(
    r"requirements.*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|package\.json|go\.mod|Cargo\.toml"
    r"|Gemfile|Dockerfile|(docker-)?compose.*\.ya?ml"
)
_PLUMBING = re.compile(
    r"(?:^|[/\\])(?:\.(?:github|circleci|buildkite|vscode|idea)[/\\]|\.[^/\\]*$|Jenkinsfile$)"
)


def note_folder(moment: Moment) -> None:
    """An event's `cwd` follows `cd`, so the project may be any folder that the agent was in."""
    if cwd := moment.event.cwd:
        here = marks.Marks(moment.digest).one(absolute(cwd, ""))
        if here not in moment.state.folders:
            first, _, rest = moment.state.folders.partition(" ")
            moment.state.folders = f"{first} {marks.add(rest, here, _MOST_FOLDERS)}".strip()


def by_tool(moment: Moment, event: FileEdit) -> None:
    record_paths(moment, event.paths)
    if moment.code_edits:
        moment.state.evidence.tried_as_written = False
    hunks: dict[str, list[EditText]] = {}
    for text in event.texts[: _MOST_FILES * 10]:
        hunks.setdefault(text.path, []).append(text)
    for path, texts in list(hunks.items())[:_MOST_FILES]:
        # Rust keeps tests in its source files.
        if looks.kind_at(moment, path) is PathKind.TEST or path.endswith(".rs"):
            old, new = _joined(text.old for text in texts), _joined(text.new for text in texts)
            _record_text(moment, EditText(path, old, new))


def record_change(moment: Moment, change: Change) -> None:
    match change:
        case Edited():
            _by_shell(moment, change)
        case Moved():
            evidence.record_move(moment.state)
        case SetAside():
            evidence.record_set_aside(moment.state, stashed=change.stashed)
        case Restored():
            evidence.record_restore(moment.state)


def _by_shell(moment: Moment, edit: Edited) -> None:
    earlier = moment.code_edits
    _record(moment, edit.kind, (*edit.written, *edit.removed))
    if edit.kind is PathKind.SCRATCH and not moment.look:
        # The reader knows only the shell's own folder, and takes what lies above it for scratch.
        written = edit.written[:_MOST_FILES]
        record_paths(moment, [path for path in written if looks.kind_at(moment, path) in CODE])
    if edit.removed and not edit.written:
        moment.code_edits = earlier
    mark = marks.Marks(moment.digest)
    for path in edit.written[:_MOST_FILES]:
        if edit.kind is PathKind.TEST or path.endswith(".rs"):
            evidence.record_test_edit(moment.state.evidence)
            weakening.record_unread_write(moment.state.evidence, mark, path)
    # With a file written too, it was a move.
    for path in () if edit.written else edit.removed[:_MOST_FILES]:
        _record_text(moment, EditText(path, None, None))


def record_paths(moment: Moment, paths: Iterable[str]) -> None:
    for path in paths:
        _record(moment, looks.kind_at(moment, path), (path,))


def _record(moment: Moment, kind: PathKind, paths: tuple[str, ...]) -> None:
    known, mark = moment.state.evidence, marks.Marks(moment.digest)
    moment.edits += (kind,)
    is_plumbing = bool(paths) and all(_PLUMBING.search(path[-200:]) for path in paths)
    if kind in (PathKind.SOURCE, PathKind.TEST):
        was_green = known.only_plumbing_changed or (
            bool(known.passes) and not any(evidence.failing(known, each) for each in RunKind)
        )
        known.only_plumbing_changed = is_plumbing and was_green
        moment.code_edits += () if is_plumbing else (kind,)
    evidence.record_edit(moment.state, kind)
    if kind is not PathKind.SOURCE or len(moment.edits) > _MOST_FILES:
        return
    for path in paths[:_MOST_FILES]:
        folder, name = posixpath.split(absolute(path, absolute(moment.event.cwd, "")))
        known.edited_in = marks.add(known.edited_in, mark.folders(folder))
        if _DECLARES_DEPENDENCIES.fullmatch(name):
            # Then the missing dependency was the project's own fault.
            for failure in known.failures.values():
                failure.pop("setup", None)


def _record_text(moment: Moment, text: EditText) -> None:
    moment.weakened |= weakening.record_text(
        moment.state.evidence, marks.Marks(moment.digest), text
    )


def _joined(texts: Iterable[str | None]) -> str | None:
    parts = list(texts)
    return None if None in parts else "\n".join(filter(None, parts))
