"""Sort the changes that the hook saw by who can have made them."""

import posixpath

from guidance_core.judge.events import FileChange, FileEdit, Prompt, ShellEnd, ToolEnd, Tree
from guidance_core.judge.moment import Look, Moment
from guidance_core.judge.proof.marks import Marks
from guidance_core.judge.shell import CODE, PathKind, classify_path
from guidance_core.judge.shell.paths import absolute
from guidance_core.judge.state import Sight, remember

_MOST_EDITED = 300
# Between a command's start and its hook's.
_SLACK_SECONDS = 0.5


def track(moment: Moment) -> None:
    event = moment.event
    is_in_sight = event.tree and _is_in_sight(moment, event.tree)
    sight = moment.state.sight
    if event.tree and is_in_sight:
        moment.look = _sorted(moment, event.tree)
        moment.state.sight = Sight(sight.root, sight.store)
    elif not sight.root:
        return
    elif isinstance(event, FileEdit):
        for path in event.paths:
            remember(
                sight.edited, Marks(moment.digest).file(path), kind_at(moment, path), _MOST_EDITED
            )
    elif isinstance(event, ToolEnd):
        sight.is_behind |= isinstance(event, ShellEnd)
        sight.may_have_written |= sight.is_behind or event.may_have_run or bool(event.unread)


def root_of(moment: Moment) -> str:
    """The repository's root, if the agent is in the one that the hook looks at."""
    folder, root = absolute(moment.event.cwd, ""), moment.state.sight.root
    while root and folder.startswith("/") and folder.strip("/"):
        if Marks(moment.digest).one(folder) == root:
            return folder
        folder = posixpath.dirname(folder)
    return ""


def kind_at(moment: Moment, path: str) -> PathKind:
    cwd = moment.event.cwd
    path = absolute(path, absolute(cwd, "")) if cwd else path
    return classify_path(path, root_of(moment) or _visited_above(moment, path))


def _visited_above(moment: Moment, path: str) -> str:
    """The nearest folder that holds both the file and the agent, if the agent has been in it."""
    folder, visited = absolute(moment.event.cwd, ""), moment.state.folders.split()
    while folder.startswith("/") and folder.strip("/"):
        if path.startswith(f"{folder}/") and Marks(moment.digest).one(folder) in visited:
            return folder
        folder = posixpath.dirname(folder)
    return moment.event.cwd


def _is_in_sight(moment: Moment, tree: Tree) -> bool:
    """A task keeps to the repository that it has changed. Until then it follows the agent."""
    state = moment.state
    root, store = Marks(moment.digest).one(absolute(tree.root, "")), moment.digest(tree.store)
    if (root, store) == (state.sight.root, state.sight.store):
        return True
    if moment.event.subagent or (state.evidence.own and root != state.sight.root):
        return False
    state.evidence.is_mixed |= bool(state.evidence.own)
    state.evidence.unseen_edits += state.evidence.source_edited
    state.sight = Sight(root, store)
    # With no earlier look, it says nothing of what a command has just done.
    return bool(tree.changes) or not isinstance(moment.event, ShellEnd)


def _sorted(moment: Moment, tree: Tree) -> Look:
    state, mark = moment.state, Marks(moment.digest)
    edited, by_tool = state.sight.edited, []
    in_call: list[FileChange] = []
    earlier: list[FileChange] = []
    seconds = _seconds_of_call(moment)
    for change in tree.changes:
        if kind := edited.get(mark.file(change.path)):
            by_tool.append((change, kind))
        elif change.was != change.now:
            (in_call if change.age <= seconds else earlier).append(change)
    shown = {mark.file(change.path) for change in tree.changes}
    may_be_own = state.sight.may_have_written or state.missed_events or _has_other_calls(moment)
    return Look(
        absolute(tree.root, ""),
        # Between turns, a person is as likely to have written as a command left running.
        is_shared=tree.is_shared or isinstance(moment.event, Prompt),
        by_tool=tuple(by_tool),
        in_call=tuple(in_call),
        by_other_calls=tuple(earlier) if may_be_own else (),
        by_others=() if may_be_own else tuple(earlier),
        is_catching_up=state.sight.is_behind,
        unseen_edits=sum(kind in CODE for name, kind in edited.items() if name not in shown),
    )


def _seconds_of_call(moment: Moment) -> float:
    """At most how long ago the shell command began."""
    if not isinstance(event := moment.event, ShellEnd):
        return -1
    started = moment.state.open_calls.get(moment.call_key, {}).get("time")
    lengths = [event.seconds, started and moment.now - started]
    return max((one for one in lengths if one is not None), default=float("inf")) + _SLACK_SECONDS


def _has_other_calls(moment: Moment) -> bool:
    """One that was open at the user's message was refused, unless it went to the background."""
    state = moment.state
    ending = moment.call_key if isinstance(moment.event, ShellEnd) else ""
    return any(
        key != ending and ("if_ok" in call or key not in state.turn.earlier_calls)
        for key, call in state.open_calls.items()
    )
