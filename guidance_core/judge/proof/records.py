"""The part of a session's state that is about its runs and edits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypedDict


class OpenCall(TypedDict, total=False):
    """A shell call that has started: where among the edits, and when."""

    edits: int
    before_fix: bool
    time: float | None
    noted: bool
    # For one in the background, the runs that each exit status would mean.
    if_ok: Sequence[tuple[str, str, bool, str]]
    if_failed: Sequence[tuple[str, str, bool, str]]


@dataclass
class Evidence:
    """What the runs and edits of the current task show."""

    # Edits to source or tests. A run is current only if this has not moved since it started.
    edits: int = 0
    source_edited: bool = False
    # The edits are out of the way: in a stash, or undone.
    stashed: bool = False
    reverted: bool = False
    ran: bool = False
    failed_runs: dict[str, bool] = field(default_factory=dict)
    # The kinds of run that failed without the fix in place.
    reproduced_by: dict[str, bool] = field(default_factory=dict)
    # Since the last edit: the kind of each run that passed, and each kind's latest result.
    passes: dict[str, str] = field(default_factory=dict)
    latest: dict[str, str] = field(default_factory=dict)
    latest_whole_suite: dict[str, str] = field(default_factory=dict)
    # An install may have mended a failure with no edit.
    set_up_since_failure: bool = False
    # Work began while the server was not listening, so a failing run may have gone unseen.
    began_unseen: bool = False
