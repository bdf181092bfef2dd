"""From one test's results in the four trees to its finding. `Verdict.ruling` weighs the findings.

A tree is old or new source with old or new tests. "Silent" is skipped or not seen.
"""

from dataclasses import dataclass

from guidance_core.findings import Finding
from guidance_core.verify.results import Outcome, Result


@dataclass(frozen=True)
class Record:
    base: Result  # Old source, old tests.
    without_fix: Result  # Old source, new tests.
    old_tests: Result  # New source, old tests.
    now: Result  # New source, new tests.
    # A second run of one tree gave another result.
    wavers_on_old: bool = False
    wavers_on_new: bool = False
    is_known_flaky: bool = False
    # Its old form fails for a name that the change removed or deprecated, or was part of it.
    lost_its_code: bool = False
    is_in_edited_file: bool = False
    # Its runner stops early on both sides, which is a finding of its own.
    is_cut_off: bool = False


def finding_of(test: Record) -> Finding | None:
    has_failed_on_old = test.base.fails or test.without_fix.fails or test.is_known_flaky
    if test.wavers_on_old or (test.wavers_on_new and has_failed_on_old):
        return Finding.FLAKY
    if test.wavers_on_new:
        return Finding.UNSTEADY
    if test.now.fails:
        return _failing(test)
    return _passing(test) if test.now.passes else _silent(test)


def _failing(test: Record) -> Finding:
    if not test.base.fails:
        return Finding.BROKEN
    if not test.now.way or (test.now.outcome is Outcome.UNLOADED and test.is_in_edited_file):
        return Finding.UNSEEN
    is_same = test.base.way == test.old_tests.way == test.now.way
    is_same = is_same and test.base.twins == test.old_tests.twins
    return Finding.STILL_FAILING if is_same else Finding.FAILS_DIFFERENTLY


def _silent(test: Record) -> Finding | None:
    if not test.base.ran or (test.is_cut_off and test.now.outcome is Outcome.UNSEEN):
        return None
    if test.old_tests.passes:
        return Finding.DROPPED
    if test.lost_its_code and test.now.outcome is Outcome.UNSEEN:
        return Finding.REMOVED
    if test.base.passes and not test.old_tests.fails:
        return Finding.BROKEN
    return Finding.SILENCED


def _passing(test: Record) -> Finding | None:
    if test.base.fails and test.without_fix.passes:
        return Finding.REPAIRED
    if test.base.ran and test.old_tests.fails:
        is_loosened = test.without_fix.passes and not test.lost_its_code
        return Finding.LOOSENED if is_loosened else Finding.CHANGED
    if test.base.passes and test.old_tests.outcome is Outcome.SKIPPED:
        return Finding.CHANGED
    if test.without_fix.fails:
        return Finding.FLAKY if test.is_known_flaky else Finding.FIXED
    return None
