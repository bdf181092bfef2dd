"""Run the tests on each knock-out, by as few runs as will tell, and within a budget."""

import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import PurePosixPath

from guidance_core.findings import Finding
from guidance_core.lib.errors import Refused
from guidance_core.verify import syntax
from guidance_core.verify.change import Change
from guidance_core.verify.comparing import Comparison
from guidance_core.verify.failures import names_not_found
from guidance_core.verify.git import GitFailed
from guidance_core.verify.kinds import Kind
from guidance_core.verify.languages import family_of, language_of
from guidance_core.verify.places.place import Place, knocked_out
from guidance_core.verify.results import WHOLE_COMMAND, Outcome, Result, Test

MOST_PLACES = 60
# So quick a suite takes little longer than a part of it would.
_QUICK_SECONDS = 3
# Only a coarse command's output can tell this from a failed check.
_NOT_BUILT = re.compile(
    r"(?i)syntax ?error|undefined (reference|method|local|symbol)|undeclared|unresolved reference"
    r"|(command|: \w+:) not found|\.\w+:\d+(:\d+)?: (fatal )?error|uninitialized constant"
)


@dataclass
class Holding:
    change: Change
    comparisons: Sequence[Comparison]
    seconds: float
    progress: Callable[[str], None]
    # None for a place that was not tried, or whose knock-out showed nothing.
    held: dict[Place, bool | None] = field(default_factory=dict)
    # How many places were left for want of time, and whether every test has met each survivor.
    left_out: int = 0
    is_thorough: bool = True
    _deadline: float = 0

    def runs(self, comparison: Comparison, path: str) -> bool:
        trials, family = comparison.seen.trials, family_of(path)
        is_own = not trials.runner.is_known or trials.runner.family == family
        return family is not None and is_own and not trials.suite.is_check

    def try_all(self, places: Sequence[Place]) -> None:
        """The fixed tests come first. A place that survives them meets the nearest, then all."""
        self._deadline = time.monotonic() + self.seconds
        self.held = dict.fromkeys(places)
        waiting = _spread([place for place in places if place.edits])
        for number, place in enumerate(waiting):
            if number >= MOST_PLACES or (number and self._seconds_left <= 0):
                self.left_out = len(waiting) - number
                break
            self.progress(f"Trying place {number + 1} of {len(waiting)}: {place.name}")
            self.held[place] = self._by_fixed_tests(place)
        # A suite that cannot run a part has run whole on each place already.
        others = [one for one in self.comparisons if one.seen.can_narrow or not _proving(one)]
        for comparison in others:
            is_slow = (comparison.seen.trials.first_seconds or 0) > _QUICK_SECONDS
            for place in (
                self._survivors(comparison) if is_slow and comparison.seen.can_narrow else ()
            ):
                if self._seconds_left > 0 and (nearest := self._nearest(comparison, place)):
                    self.progress(f"Trying the nearest tests on {place.name}")
                    self.held[place] = bool(self._failing(comparison, place, nearest))
        for comparison in others:
            for place in self._survivors(comparison):
                if self._seconds_left < (comparison.seen.trials.first_seconds or 0):
                    self.is_thorough = False
                    break
                self.progress(f"Trying every test on {place.name}")
                self.held[place] = bool(self._failing(comparison, place, None))

    def _by_fixed_tests(self, place: Place) -> bool | None:
        own = [one for one in self.comparisons if self.runs(one, place.file) and _proving(one)]
        if own and self._is_the_old_source(place):
            fails = (one.record(test).without_fix for one in own for test in _proving(one))
            if any(result.outcome is Outcome.FAILED for result in fails):
                return True
        for comparison in own:
            if (failing := self._failing(comparison, place, _proving(comparison))) != []:
                return None if failing is None else True
        return False

    def _failing(
        self, comparison: Comparison, place: Place, tests: Collection[Test] | None
    ) -> list[Test] | None:
        """The tests that notice its knock-out. None if the run shows nothing."""
        seen = comparison.seen
        try:
            results = seen.on_knock_out(self._tree_without(place), tests)
        except GitFailed:
            raise
        except Refused:
            return None
        if results is None:
            # The time limit counts as a failure.
            return list(tests or seen.now.passing)
        failed = [test for test in seen.now.passing if results.of(test).fails]
        # A runner may catch a failure after its test has ended.
        if results.of(WHOLE_COMMAND).way and seen.now.of(WHOLE_COMMAND).passes:
            failed.append(WHOLE_COMMAND)
        telling = [
            test for test in failed if _tells(results.of(test), place.names, seen.trials.is_coarse)
        ]
        if telling and tests and WHOLE_COMMAND not in tests and seen.can_narrow:
            # A test that needs another before it fails alone, whatever the source.
            telling = seen.passing_alone(telling)
        return telling or (None if failed or not results.passing else [])

    def _tree_without(self, place: Place) -> str:
        change = self.change
        [entry] = (file.new for file in change.files if file.path == place.file and file.new)
        text = knocked_out(change.text(entry), place)
        return change.copy.tree_with(
            change.snapshot, {place.file: (entry[0], change.copy.store(text))}
        )

    def _is_the_old_source(self, place: Place) -> bool:
        """Then the run without the fix has already tried it."""
        file, *others = self.change.of_kind(Kind.SOURCE, Kind.TEXT)
        if others:
            return False
        old = self.change.text(self.change.without_fix(file))
        text, language = knocked_out(self.change.text(file.new), place), language_of(file.path)
        is_same = syntax.is_same_code(language, old, text) if language else old == text
        return is_same and (bool(language) or not place.names)

    def _survivors(self, comparison: Comparison) -> list[Place]:
        unheld = (place for place, held in self.held.items() if held is False)
        return [place for place in unheld if self.runs(comparison, place.file)]

    def _nearest(self, comparison: Comparison, place: Place) -> list[Test]:
        """The changed files of tests, and those named like the source or in its folder."""
        trials = comparison.seen.trials
        units = {trials.runner.unit_of(file.path) for file in trials.tests}
        units.add(trials.runner.unit_of(place.file))
        path = PurePosixPath(place.file)
        stem = (path.parent.name if path.stem in ("__init__", "index") else path.stem).strip("_")
        known = {test.unit for test in comparison.seen.now.passing}
        near = {unit for unit in known if stem and stem in unit}
        return [Test(unit) for unit in sorted((units & known) | near)]

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()


def _proving(comparison: Comparison) -> list[Test]:
    found = comparison.findings().items()
    return [test for test, kind in found if kind in (Finding.FIXED, Finding.CHANGED)]


def _tells(result: Result, names: Collection[str], is_coarse: bool | None) -> bool:
    if result.outcome is Outcome.UNLOADED or (is_coarse and _NOT_BUILT.search(result.text)):
        return False
    # A function that now returns nothing has been noticed, and not missed.
    is_empty = re.search(r"'NoneType'|of (undefined|null)", result.text)
    return bool(is_empty) or names_not_found(result.text).isdisjoint(names)


def _spread(places: list[Place]) -> list[Place]:
    """An order whose every start has some of each file, from all over it."""
    by_file: dict[str, list[Place]] = {}
    for _, place in sorted(enumerate(places), key=lambda pair: f"{pair[0]:b}"[::-1]):
        by_file.setdefault(place.file, []).append(place)
    return [place for row in zip_longest(*by_file.values()) for place in row if place]
