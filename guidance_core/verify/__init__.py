"""Run a change's tests with and without it, and say whether they prove it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from guidance_core.verify import comparing, detecting, runners
from guidance_core.verify.change import read_change
from guidance_core.verify.copies import Copy
from guidance_core.verify.git import Repository
from guidance_core.verify.scratch import scratch_for
from guidance_core.verify.trials import Trials
from guidance_core.verify.verdict import Verdict

__all__ = ["DEFAULT_SECONDS", "Verdict", "verify"]

DEFAULT_SECONDS = 1800


def verify(
    folder: Path,
    command: Sequence[str] = (),
    *,
    base: str | None = None,
    refactor: bool = False,
    accept: Sequence[str] = (),
    seconds: float = DEFAULT_SECONDS,
    progress: Callable[[str], None] = lambda line: None,
) -> Verdict:
    """Judge the working tree that holds `folder`. Raises `Refused` if it cannot be judged."""
    repository = Repository.at(folder)
    base_commit = repository.merge_base(base)
    with scratch_for(repository.root) as scratch:
        copy = Copy(repository, scratch.folder)
        change = read_change(copy, base_commit)
        place = folder.resolve().relative_to(repository.root)
        if not command and (check := detecting.configured(change, progress)):
            command, place = check
            progress(f"The test command of .condensate.toml: {detecting.spelled(command, place)}")
        elif not command:
            command, place = detecting.detect(change, place)
            progress(f"Detected the test command: {detecting.spelled(command, place)}")
        change = change.run_by(command, place)
        copy.fill(change.snapshot, change.source)
        runner = runners.for_command(tuple(command), copy.root / place)
        trials = Trials(change, runner, place, scratch.cache, seconds, progress)
        return comparing.judge(trials, refactor=refactor, accept=accept)
