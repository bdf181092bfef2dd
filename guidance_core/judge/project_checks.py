"""The commands that a project's own file says must pass, and which of them have.

A check of several commands is covered when each has passed since the last edit. One with a pipe or
a branch of its own means what its exit status says, so it must be run as it is written.
"""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from guidance_core.judge import looks
from guidance_core.judge.events import ShellEnd
from guidance_core.judge.moment import Moment
from guidance_core.judge.profile import Item, Need, Profile
from guidance_core.judge.proof.marks import Marks
from guidance_core.judge.shell import CHECKS, Command, Result, RunKind, read_command
from guidance_core.judge.shell.steps import Step
from guidance_core.judge.state import State

EXEMPT = ("review", "explore")
_ROOT = "/project/root"
_WORKTREE = re.compile(r"/\.?worktrees/[^/]+$")
_BEFORE_A_CHECK = re.compile(r"""(?:cd (?:"[^"]*"|'[^']*'|[^\s;&|]+) ?(?:&&|;) ?)?""")
_MOST_PARTS, _MOST_MATCHES = 16, 64
# In place of a stage's index: the line's own status.
_WHOLE_LINE = -1

# A stage of the agent's line, and the part of a check that it is.
Match = tuple[int, str]


@dataclass(frozen=True)
class Check(Item):
    """As a checklist item. Its label holds its command."""

    @property
    def name(self) -> str:
        return self.id.rpartition(".")[2]


def set_project_checks(state: State, checks: Mapping[str, str]) -> None:
    """Hold the session to these commands, by id, from now on and across its tasks."""
    if state.project.checks != checks:
        state.project.checks, state.project.results = dict(checks), {}


def items(profile: Profile, state: State, beside: tuple[Item, ...]) -> tuple[Check, ...]:
    if not state.project.due or profile.id in EXEMPT:
        return ()
    # No other item's id can hold a dot.
    taken = {item.id for item in beside}
    return tuple(
        Check(f"project.{name}" if name in taken else name, f"`{command}`", Need.PASSING_RUN)
        for name, command in state.project.checks.items()
    )


def result(state: State, name: str) -> bool | None:
    """Whether the check has passed or failed since the last edit."""
    command = state.project.checks[name]
    parts = [state.project.results.get(part) for part in _parts(name, command)]
    if state.evidence.stashed:
        return None
    return False if False in parts else all(parts) or None


def record(state: State, results: Mapping[str, bool]) -> None:
    """Whole checks that `verify` has run."""
    for name in results.keys() & state.project.checks.keys():
        parts = _parts(name, state.project.checks[name])
        state.project.results |= dict.fromkeys(parts, results[name])


def all_pass(state: State) -> bool:
    return all(result(state, name) for name in state.project.checks)


def runs_tests(state: State, name: str) -> bool:
    return any(step.kind is RunKind.TEST for step in _read(state.project.checks[name])[0])


def find(moment: Moment, text: str) -> list[Match]:
    """The checks in a line. Ask at its start: at its end, an engine's `cwd` has followed `cd`."""
    if not moment.state.project.checks:
        return []
    steps = read_command(text, cwd=moment.event.cwd, heavy_gate=moment.site.heavy_gate).steps
    found = []
    for name, command in moment.state.project.checks.items():
        wanted, is_sequence = _read(command)
        if is_sequence:
            found += [
                (step.index, part)
                for part, one in zip(_parts(name, command), wanted, strict=True)
                for step in steps
                if step.does(one) and _is_in_place(moment, step, one)
            ]
        elif _is_verbatim(text, command) and all(
            _is_in_place(moment, *pair) for pair in zip(steps, wanted, strict=False)
        ):
            found.append((_WHOLE_LINE, name))
    return found[-_MOST_MATCHES:]


def results(moment: Moment, found: list[Match], line: Command, end: ShellEnd) -> dict[str, bool]:
    """The parts of checks that the line shows to pass or fail on the tree that it leaves."""
    if not found:
        return {}
    endings = line.endings(
        end.output, end.exit_code, trust_output=not (end.end_lost or end.hid_failure)
    )
    if end.exit_code is not None:
        hides_failure = any(
            run.kind in CHECKS and run.result is Result.FAILED for run in moment.runs
        )
        endings[_WHOLE_LINE] = end.exit_code == 0 and not (hides_failure or end.hid_failure)
    return {part: endings[index] for index, part in found if index in endings}


@lru_cache(maxsize=256)
def _read(command: str) -> tuple[list[Step], bool]:
    line = read_command(command, cwd=_ROOT)
    return line.steps, line.is_sequence and 0 < len(line.steps) <= _MOST_PARTS


def _parts(name: str, command: str) -> list[str]:
    steps, is_sequence = _read(command)
    return [f"{name} {step.index}" for step in steps] if is_sequence else [name]


def _is_verbatim(text: str, command: str) -> bool:
    before, found, after = " ".join(text.split()).rpartition(" ".join(command.split()))
    return bool(found and after in ("", " 2>&1") and _BEFORE_A_CHECK.fullmatch(before))


def _is_in_place(moment: Moment, step: Step, wanted: Step) -> bool:
    """Whether the step ran where the check would have, had it started in the project's root."""
    if not wanted.folder.startswith(_ROOT):
        return True
    inner = wanted.folder.removeprefix(_ROOT)
    folder = step.folder if step.folder.startswith("/") else f"/{step.folder}".rstrip("/.")
    if not folder.endswith(inner):
        return False
    root = folder.removesuffix(inner)
    if not moment.event.cwd:
        return not root or step.folder.startswith("/")
    return _may_be_root(moment, root or "/")


def _may_be_root(moment: Moment, folder: str) -> bool:
    """Unless the hook has said, the root is where the session began, or holds the edits."""
    mark, visited = Marks(moment.digest), moment.state.folders.split()
    # The shell works out `$(git rev-parse --show-toplevel)`, and the judge cannot.
    if "$" in posixpath.basename(folder):
        return True
    if (root := looks.root_of(moment)) and not _WORKTREE.search(folder):
        return folder == root
    if visited[:1] == [mark.one(folder)]:
        return True
    above = mark.folders(folder).split()[1:]
    is_inner = not set(above).isdisjoint(visited) and not _WORKTREE.search(folder)
    return not is_inner and mark.one(folder) in moment.state.evidence.edited_in.split()
