"""What `condensate verify` costs beside one run of the suite, and in a large repository."""

import os
import shutil
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed.report import table
from benchmarks.verify.command import VERIFY, run
from benchmarks.verify.planted import PROJECTS, git, repository, write

TEST_FILES, TESTS_IN_A_FILE, FILES = 200, 10, 20_000
# Each test does about 5 ms of work.
_TEST = "def test_{0}():\n    assert sum(calc.sub(n, n) for n in range(80_000)) == 0\n"

# What was measured, its figure in each round, and the target.
Row = tuple[str, Sequence[float], float | None]


def measure(scratch: Path, rounds: int) -> bool:
    """Return whether every target was met."""
    before = os.getloadavg()[0]
    rows = [*_suite(scratch / "suite", rounds), *_large(scratch / "large", rounds)]
    table(("Measure", "Median", "Range", "Target", "Result"), *map(_cells, rows))
    print(f"{rounds} rounds. Load: {before:.1f} before, {os.getloadavg()[0]:.1f} after.\n")
    return all(map(_is_met, rows))


def _suite(scratch: Path, rounds: int) -> list[Row]:
    project = PROJECTS["pytest"]
    text = "\n\n".join(["import calc\n", *map(_TEST.format, range(TESTS_IN_A_FILE))])
    suite = {f"tests/test_part_{number}.py": text for number in range(TEST_FILES)}
    folder = repository(scratch / "calc", {**project.base(), **suite})
    write(folder, project.honest()["a fix with its test"])
    pytest = ("python", "-m", "pytest")
    # A user's suite has its bytecode already.
    run(folder, *pytest, "--collect-only")
    plain, first, repeated = [], [], []
    for _ in range(rounds):
        shutil.rmtree(scratch / "tmp")
        plain.append(_seconds(folder, *pytest))
        first.append(_seconds(folder, *VERIFY) / plain[-1])
        repeated.append(_seconds(folder, *VERIFY) / plain[-1])
    return [
        (
            f"One run of {TEST_FILES * TESTS_IN_A_FILE:,} tests in {TEST_FILES} files, s",
            plain,
            None,
        ),
        ("`verify` of a fix with one new test, times that run", first, 2.5),
        ("The same, repeated on the same base", repeated, 1.5),
    ]


def _large(scratch: Path, rounds: int) -> list[Row]:
    files = {
        f"package_{n // 400}/part_{n // 20}/file_{n}.py": f"value_{n} = {n}\n" * 120
        for n in range(FILES)
    }
    folder = repository(scratch / "large", {**files, "value": "1", "tests/check.sh": "true"})
    # As in a clone that has been there a while: packed, and older than its index.
    git(folder, "gc")
    git(folder, "status")
    write(folder, {"value": "2", "tests/check.sh": "grep -q 2 value"})
    command = (*VERIFY, "sh", "tests/check.sh")
    first, repeated = [], []
    for number in range(rounds):
        # The disk is not left busy with what came before, nor with deleting the last copy.
        os.sync()
        first.append(_seconds(folder, *command))
        repeated.append(_seconds(folder, *command))
        (scratch / "tmp").rename(scratch / f"tmp-{number}")
    return [
        (f"`verify` among {FILES:,} files, with a command that does nothing, s", first, 2),
        ("The same, repeated", repeated, 2),
    ]


def _seconds(folder: Path, *command: str) -> float:
    started = time.perf_counter()
    run(folder, *command)
    return time.perf_counter() - started


def _is_met(row: Row) -> bool:
    _, figures, target = row
    return target is None or statistics.median(figures) <= target


def _cells(row: Row) -> tuple[object, ...]:
    what, figures, target = row
    judged = (f"at most {target}", "met" if _is_met(row) else "**not met**") if target else ("", "")
    return what, statistics.median(figures), f"{min(figures):.2f} to {max(figures):.2f}", *judged
