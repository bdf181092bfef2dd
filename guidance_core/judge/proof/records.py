"""The part of a session's state that is about its runs and edits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict


class SeenRun(TypedDict, total=False):
    """What a run covered. Its texts are marks: short keyed digests, joined by spaces."""

    id: str
    kind: str
    # The runner's name, if it is known to have run tests.
    runner: str
    passed: bool
    before_fix: bool
    # It failed with the edits stashed or undone.
    set_aside: bool
    # It failed for want of a dependency, a service or a login.
    setup: bool
    # Its folder, then those above it.
    folders: str
    # Equal for runs that were asked for the same tests, whatever they were told to leave out.
    scope: str
    # Each path as its file's name and its words, and the words of each name.
    paths: list[tuple[str, str]]
    names: list[str]
    excluded: list[str]
    # Passed, failed, skipped and deselected.
    counts: tuple[int, int, int, int]
    failing: str
    # The output named no failing test, so `failing` stands for what the run was asked to cover.
    guessed: bool
    # Of the tests that had failed earlier, those that it names.
    passing: str
    skipped: str
    # It names every test that it ran, and these are not among them.
    absent: str
    # Since it failed, a test file has changed, or a file that may be the agent's own script.
    tests_edited: bool
    scratch_edited: bool
    # The words of a program's command.
    words: str


class SeenTest(TypedDict):
    """A test that has failed."""

    name: str
    # The name of its file. Where the runner gives a package or nothing, that is not `exact`.
    file: str
    exact: bool
    words: str
    # `withdrawn`: the agent wrote it, and removed it before it passed.
    now: Literal["failing", "mended", "withdrawn"]


class OpenCall(TypedDict, total=False):
    """A shell call that has started: where among the edits, and when."""

    edits: int
    before_fix: bool
    time: float | None
    noted: bool
    # For one in the background, the runs that each exit status would mean: each one's kind, result,
    # whether it is narrowed and its `SeenRun`.
    if_ok: Sequence[Sequence[Any]]
    if_failed: Sequence[Sequence[Any]]
    # And how `condensate verify` was asked, for each status that would be a verdict.
    verdicts: dict[str, dict[str, bool]]
    # The stages that are parts of the project's checks and, in the background, those that a
    # status of 0 would pass.
    checks: list[tuple[int, str]]
    checks_if_ok: dict[str, bool]


class OwnFile(TypedDict):
    """A file that the task has changed. Its versions are marks, and "" is no file."""

    kind: str
    base: str
    now: str
    committed: str
    # The hook's name for the version `base`.
    entry: int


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
    # Runs that failed, and every run of the tree as it is now. Both are oldest first.
    failures: dict[str, SeenRun] = field(default_factory=dict)
    current: dict[str, SeenRun] = field(default_factory=dict)
    tests: dict[str, SeenTest] = field(default_factory=dict)
    # Failing tests that an edit harmed: how, and in which file.
    weakened: dict[str, tuple[str, str]] = field(default_factory=dict)
    # Marks of the tests and test files that the agent wrote, and of the folders that it edited in.
    written: str = ""
    edited_in: str = ""
    tests_edited: bool = False
    # The scopes of the test runs that passed without the fix.
    passed_before: str = ""
    # Since the last run, git has put other files in the tree.
    moved: bool = False
    # What the agent's own `condensate verify` said of the tree as it is now.
    verdict: Literal[
        "",
        "proven",
        "proven-in-part",
        "nothing-to-prove",
        "needs-review",
        "needs-review-in-part",
        "not-proven",
        "unproven",
    ] = ""
    # What `verify` found of that tree, as `Verification.found` with its `ruling`.
    found: dict[str, Any] = field(default_factory=dict)
    # The tree that all those results are of. Empty from an edit until the hook's next look.
    tree: str = ""
    # The results of earlier trees, to which the code may come back.
    shelved: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By the mark of its path.
    own: dict[str, OwnFile] = field(default_factory=dict)
    # How many edits to code no look has shown, such as those in a submodule.
    unseen_edits: int = 0
    # Stands for the code that a checkout or a merge has changed. Going back restores it.
    brought_in: int = 0
    # Someone else has changed the code since the last run of tests.
    moved_on: bool = False
    # The task's change cannot be told from someone else's.
    is_mixed: bool = False
    # A test or a program has run, and not failed, since the last edit made with an editing tool.
    tried_as_written: bool = False
    # Only dotfiles and CI workflows have changed since runs of which none failed.
    only_plumbing_changed: bool = False
    # Something ran with the edits set aside, or git has put another tree in their place.
    old_code_seen: bool = False
    # A reply called failures pre-existing that still stand, and that no run on the old code showed.
    called_preexisting: bool = False
    # Why the last failure that was dropped did not show the bug.
    not_the_bug: Literal["", "setup", "slip"] = ""
