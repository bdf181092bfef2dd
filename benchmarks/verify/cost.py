"""What `condensate verify` costs beside one run of the suite, and in a large repository."""

import json
import os
import shutil
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed.report import table
from benchmarks.verify.command import VERIFY, run
from benchmarks.verify.planted import PROJECTS, git, repository, write

TEST_FILES, TESTS_IN_A_FILE, FILES = 200, 10, 20_000
PACKAGE_FILES, PACKAGE_FILE_BYTES, FLOOD_BYTES = 50_000, 20_000, 600_000_000
PACKAGES, JS_TEST_FILES, MOCHA = 30, 10, "mocha@11.8.0"
# Each file waits 0.4 s in all.
_JS_TESTS = "for (let n = 0; n < 20; n++) it(`waits ${n}`, (done) => { setTimeout(done, 20); });"
# The peak of the largest process that the command starts, in the system's unit.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
# Each test does about 5 ms of work.
_TEST = "def test_{0}():\n    assert sum(calc.sub(n, n) for n in range(80_000)) == 0\n"

# What was measured, its figure in each round, and the target.
Row = tuple[str, Sequence[float], float | None]


def measure(scratch: Path, rounds: int) -> bool:
    """Return whether every target was met."""
    before = os.getloadavg()[0]
    parts = (_suite, _long_suite, _workspace, _large, _dependencies, _flood)
    rows = [row for part in parts for row in part(scratch / part.__name__, rounds)]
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


def _long_suite(scratch: Path, rounds: int) -> list[Row]:
    project = PROJECTS["pytest"]
    tests = (f"def test_{number}():\n    time.sleep(0.03)\n" for number in range(TESTS_IN_A_FILE))
    text = "\n\n".join(["import time\n", *tests])
    suite = {f"tests/test_part_{number}.py": text for number in range(TEST_FILES)}
    folder = repository(scratch / "calc", {**project.base(), **suite})
    write(folder, project.honest()["a fix with its test"])
    plain = _seconds(folder, "python", "-m", "pytest")
    return [
        ("One run of a suite that waits, s", [plain], None),
        ("`verify` of a small fix, times that run", [_seconds(folder, *VERIFY) / plain], 1.5),
    ]


def _workspace(scratch: Path, rounds: int) -> list[Row]:
    """The first package is changed, and the next two use it."""
    project, files = PROJECTS["mocha"], {"package.json": '{"workspaces": ["libs/*"]}'}
    for number in range(PACKAGES):
        needs = {"lib0": "*"} if number in (1, 2) else {}
        manifest = {"name": f"lib{number}", "scripts": {"test": "mocha"}, "dependencies": needs}
        own = {**project.base(), "package.json": json.dumps(manifest)}
        own |= {f"test/part{part}.test.js": _JS_TESTS for part in range(JS_TEST_FILES)}
        files |= {f"libs/lib{number}/{path}": text or "" for path, text in own.items()}
    folder = repository(scratch / "workspace", {**files, ".gitignore": "node_modules\n"})
    run(folder, "npm", "install", "--no-save", "--no-audit", "--no-fund", MOCHA)
    fix = project.honest()["a fix with its test"]
    write(folder, {f"libs/lib0/{path}": text for path, text in fix.items()})
    own_tests = ("npm", "test", *(f"--workspace=lib{number}" for number in range(3)))
    plain, ratios = [], []
    for _ in range(rounds):
        plain.append(_seconds(folder, *own_tests))
        ratios.append(_seconds(folder, *VERIFY) / plain[-1])
    return [
        (f"The tests of one package of {PACKAGES} and its two users, s", plain, None),
        ("`verify` of a fix to that package, times that run", ratios, 2),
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


def _dependencies(scratch: Path, rounds: int) -> list[Row]:
    folder = _small_fix(scratch, "grep -q 2 value")
    for number in range(PACKAGE_FILES):
        file = folder / f"node_modules/package_{number // 50}/part_{number // 10}/{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.urandom(PACKAGE_FILE_BYTES))
    command = (*VERIFY, "sh", "tests/check.sh")
    os.sync()
    first = _seconds(folder, *command)
    os.sync()
    repeated = [_seconds(folder, *command) for _ in range(rounds)]
    what = (
        f"`verify` with 1 GB of packages in {PACKAGE_FILES:,} files, and no work for the tests, s"
    )
    return [
        (what, [first], None),
        ("The same, repeated", repeated, 2),
        ("Its peak memory, MB", [_megabytes(folder, *command)], 150),
    ]


def _flood(scratch: Path, rounds: int) -> list[Row]:
    folder = _small_fix(scratch, f"yes | head -c {FLOOD_BYTES}; grep -q 2 value")
    peaks = [_megabytes(folder, *VERIFY, "sh", "tests/check.sh") for _ in range(rounds)]
    return [(f"Peak memory when the tests print {FLOOD_BYTES // 10**6} MB, MB", peaks, 150)]


def _small_fix(scratch: Path, check: str) -> Path:
    files = {".gitignore": "node_modules", "value": "1", "tests/check.sh": "true"}
    folder = repository(scratch / "small", files)
    write(folder, {"value": "2", "tests/check.sh": check})
    return folder


def _megabytes(folder: Path, *command: str) -> float:
    peak = int(run(folder, sys.executable, "-c", _PEAK, *command).stdout.split()[-1])
    return peak * (1 if sys.platform == "darwin" else 1024) / 10**6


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
