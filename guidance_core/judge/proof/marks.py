"""Turn the names in a run into marks, which can be compared later but not read.

A filter such as `-k add` must be matched against a test whose name was never kept. So a name is
also marked word by word, and a filter holds a test if the test has all of the filter's words.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass

from guidance_core.judge.proof.records import SeenRun, SeenTest
from guidance_core.judge.shell import Case, Ran, Result, RunKind

_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+")
# Filters match parts of words, so only a word's start is compared.
_STEM = 3
_SAYS_NOTHING = frozenset({"test", "tests", "spec", "py", "js", "jsx", "ts", "tsx", "rs", "go"})
_ANY_SCRIPT = frozenset({"python", "node", "import", "from", "require", "print", "console", "log"})
_FILE = re.compile(r"[^*?]+\.(py|[cm]?[jt]sx?|rb|php|exs)")
_SCRIPT = re.compile(r"\S+\.(py|sh|bash|[cm]?[jt]s|rb|pl|php)(?= |$)")
_MOST_WORDS, _MOST_CHOICES, _MOST_FOLDERS, _MOST_DESCRIBED = 24, 12, 12, 20
_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class Marks:
    digest: Callable[..., str]

    def one(self, *parts: str) -> str:
        return self.digest(*parts)[:6]

    def file(self, path: str) -> str:
        return self.one("file", posixpath.basename(path))

    def folders(self, folder: str) -> str:
        """The folder and those above it. One that the shell computes is unknown."""
        if not folder.startswith("/") or "$" in folder:
            return ""
        parts = folder.split("/")
        ends = range(len(parts), 1, -1)[:_MOST_FOLDERS]
        return " ".join(self.one("/".join(parts[:end])) for end in ends)

    def run(self, run: Ran, known: Mapping[str, SeenTest]) -> SeenRun:
        """`known` has the tests that have failed so far."""
        chosen, report = run.selection, run.report
        seen: SeenRun = {
            "id": self.digest(run.signature),
            "kind": RunKind.TEST if report.runner else run.kind,
            "passed": run.result is Result.PASSED,
        }
        if run.result is Result.FAILED and report.setup_fault:
            seen["setup"] = True
        if run.kind is RunKind.PROGRAM:
            script = _SCRIPT.match(run.signature)
            words = _words(posixpath.basename(script[0]) if script else run.signature)
            seen["words"] = self._joined(word for word in words if word not in _ANY_SCRIPT)
        if seen["kind"] is not RunKind.TEST:
            return seen
        seen["runner"], seen["folders"] = report.runner, self.folders(chosen.folder)
        if not chosen.opaque or not run.narrowed:
            variant = run.signature if chosen.opaque else ""
            seen["scope"] = self.one(chosen.folder, variant, *chosen.paths, "", *chosen.names)
        if len(chosen.paths) + len(chosen.names) <= _MOST_CHOICES:
            seen["paths"] = [self._path(path) for path in chosen.paths]
            seen["names"] = [self._stems(name) for name in chosen.names]
        seen["excluded"] = [self._stems(_last(part)) for part in chosen.excluded[:_MOST_CHOICES]]
        if report.counts:
            seen["counts"] = astuple(report.counts)
        seen["passing"], seen["skipped"] = (
            " ".join(test for test in map(self._id, cases) if test in known)
            for cases in (report.passing, report.skipped)
        )
        if (
            known
            and seen["passed"]
            and report.counts
            and len(report.passing) >= report.counts.passed
        ):
            names = {"", *(self.one(case.name) for case in report.passing + report.skipped)}
            seen["absent"] = " ".join(key for key in known if known[key]["name"] not in names)
        if run.result is Result.FAILED:
            seen["failing"] = " ".join(dict.fromkeys(map(self._id, _failing(run))))
            seen["guessed"] = not report.failing
        return seen

    def failing_tests(self, run: Ran) -> dict[str, SeenTest]:
        around = " ".join(run.selection.folder.split("/")[-2:])
        return {
            self._id(case): {
                "name": self.one(case.name) if case.name else "",
                "file": self.file(case.file) if case.file else "",
                "exact": bool(_FILE.fullmatch(case.file)),
                "words": self._stems(f"{case.full_name} {case.file} {around}"),
                "now": "failing",
            }
            for case in _failing(run)[:_MOST_DESCRIBED]
        }

    def _id(self, case: Case) -> str:
        # A test's file is spelled from wherever the runner started, and is not always given.
        return self.one("test", case.full_name or posixpath.basename(case.file))

    def _path(self, path: str) -> tuple[str, str]:
        return self.file(path) if _FILE.fullmatch(path) else "", self._stems(_last(path))

    def _stems(self, text: str) -> str:
        return self._joined((word[:_STEM] for word in _words(text)), 2 * _MOST_WORDS)

    def _joined(self, words: Iterable[str], most: int = _MOST_WORDS) -> str:
        return " ".join(self.digest(word)[:4] for word in list(dict.fromkeys(words))[:most])


def _failing(run: Ran) -> list[Case]:
    if run.result is not Result.FAILED:
        return []
    if run.report.failing:
        return list(run.report.failing)
    paths, names = run.selection.paths, run.selection.names
    if names and len(paths) <= 1:
        return [Case("".join(paths), name, name) for name in names]
    return [Case(path, "", "") for path in paths]


def _words(text: str) -> list[str]:
    words = map(str.lower, _WORD.findall(text[:_LONGEST_TEXT]))
    return [word for word in words if word not in _SAYS_NOTHING]


def _last(path: str) -> str:
    return posixpath.basename(path.rstrip("./*"))


def add(marks: str, more: str, most: int = 60) -> str:
    """Both lists in one, less the oldest if it is too long."""
    return " ".join(list(dict.fromkeys(f"{marks} {more}".split()))[-most:])
