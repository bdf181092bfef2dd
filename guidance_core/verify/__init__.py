"""Run a change's tests with and without it, and say whether they prove it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.verify import concluding, detecting, runners
from guidance_core.verify.change import Change, read_change
from guidance_core.verify.comparing import Comparison
from guidance_core.verify.copies import Copy
from guidance_core.verify.git import Repository
from guidance_core.verify.kinds import Kind
from guidance_core.verify.observations import Observations
from guidance_core.verify.scratch import scratch_for
from guidance_core.verify.secrecy import Mask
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
        change = read_change(copy, base_commit, progress)
        if len(change.of_kind(Kind.DOCS)) == len(change.files):
            return concluding.conclude(change, [], Mask.of(copy, []), refactor=refactor, accept=())
        place = folder.resolve().relative_to(repository.root)
        source, command, place = _command(change, tuple(command), place)
        change = change.run_by(command, place)
        built_from = change.of_kind(Kind.SOURCE, Kind.TEXT)
        copy.fill(change.snapshot, [file.path for file in built_from])
        mask = Mask.of(copy, [command])
        if source:
            progress(f"{source}: {mask.name(detecting.spelled(command, place))}")
        runner = runners.for_command(command, copy.root / place)
        trials = Trials(change, runner, place, scratch.cache, seconds, progress)
        comparisons = [Comparison(Observations(trials), wants_no_fix=refactor or not built_from)]
        try:
            concluding.settle(comparisons)
        except Refused as error:
            raise type(error)(mask.text(str(error))) from None
        return concluding.conclude(change, comparisons, mask, refactor=refactor, accept=accept)


def _command(
    change: Change, given: tuple[str, ...], place: Path
) -> tuple[str, tuple[str, ...], Path]:
    """Where the test command came from, the command, and its folder."""
    if given:
        return "", given, place
    if check := detecting.configured(change):
        return "The test command of .condensate.toml", *check
    return "Detected the test command", *detecting.detect(change, place)
