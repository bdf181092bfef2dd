"""The change, split into source and tests, and the four trees that its halves make."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Self

from guidance_core import project_file
from guidance_core.lib import path_kinds
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from guidance_core.project_file import ProjectFile
from guidance_core.verify import kinds, sides, syntax
from guidance_core.verify.copies import SUBMODULE, Copy, Entry
from guidance_core.verify.kinds import Kind
from guidance_core.verify.languages import language_of

_TASK_FILES = {"make": ("Makefile", "GNUmakefile", "makefile"), "just": ("justfile", "Justfile")}
_INTERPRETER = re.compile(r"(.*/)?(sh|bash|node|python[\d.]*)")


class Tree(Enum):
    BASE = "old source, old tests"
    WITHOUT_FIX = "old source, new tests"
    OLD_TESTS = "new source, old tests"
    CHANGED = "new source, new tests"

    @property
    def has_old_source(self) -> bool:
        return self in (Tree.BASE, Tree.WITHOUT_FIX)

    @property
    def has_old_tests(self) -> bool:
        return self in (Tree.BASE, Tree.OLD_TESTS)


@dataclass(frozen=True)
class ChangedFile:
    path: str
    old: Entry | None
    new: Entry | None
    is_test: bool


@dataclass(frozen=True)
class Change:
    copy: Copy
    base: str
    snapshot: str
    files: tuple[ChangedFile, ...]
    # As the base has it, so that a change cannot set its own terms.
    settings: ProjectFile
    _texts: dict[str, str] = field(default_factory=dict)

    def run_by(self, command: Sequence[str], place: Path) -> Self:
        """A script or a Makefile that starts the tests can leave some out, so it is one of them."""
        names = (command[0], *_TASK_FILES.get(command[0], ()))
        names += tuple(command[1:2]) if _INTERPRETER.fullmatch(command[0]) else ()
        starters = {posixpath.normpath(place / name) for name in names}
        files = (replace(f, is_test=True) if f.path in starters else f for f in self.files)
        return replace(self, files=tuple(files))

    def text(self, entry: Entry | None) -> str:
        if entry and entry[1] not in self._texts:
            self._texts[entry[1]] = self.copy.read(entry[1])
        return self._texts[entry[1]] if entry else ""

    def without_fix(self, file: ChangedFile) -> Entry | None:
        return self._halves[file.path][0]

    def with_old_tests(self, file: ChangedFile) -> Entry | None:
        return self._halves[file.path][1]

    def of_kind(self, *wanted: Kind) -> list[ChangedFile]:
        return [file for file in self.files if self._kinds[file.path] in wanted]

    @property
    def tests(self) -> list[ChangedFile]:
        """Also each source file in which a test or a runner's setting has changed."""
        return [file for file in self.files if self._halves[file.path] != (file.old, file.new)]

    @cached_property
    def trees(self) -> dict[Tree, str]:
        base = self.copy.git("rev-parse", f"{self.base}^{{tree}}").strip()
        trees = {Tree.BASE: base, Tree.CHANGED: self.snapshot}
        for side, tree in enumerate((Tree.WITHOUT_FIX, Tree.OLD_TESTS)):
            entries = {file.path: self._halves[file.path][side] for file in self.files}
            differing = {f.path: entries[f.path] for f in self.files if entries[f.path] != f.new}
            trees[tree] = self.copy.tree_with(self.snapshot, differing)
        return trees

    @cached_property
    def removed_names(self) -> set[str]:
        """The words that a source file has fewer of, and the names of deleted modules."""
        names: set[str] = set()
        for file in (file for file in self.of_kind(Kind.SOURCE) if language_of(file.path)):
            old, new = (Counter(re.findall(r"\w+", self.text(e))) for e in (file.old, file.new))
            names |= (old - new).keys() | (set() if file.new else set(re.split("[/.]", file.path)))
        return names

    @property
    def unparsed(self) -> list[str]:
        """A file that did not parse before may be a template, or ahead of our grammar."""
        return [
            file.path
            for file in self.of_kind(Kind.SOURCE)
            if (language := language_of(file.path))
            and len(self.text(file.new)) <= syntax.MOST_CHARACTERS
            and not syntax.parses(language, self.text(file.new))
            and syntax.parses(language, self.text(file.old))
        ]

    @property
    def is_committed(self) -> bool:
        head = self.copy.repository.head
        return self.copy.git("rev-parse", f"{head}^{{tree}}").strip() == self.snapshot

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return {file.path: self._kind(file) for file in self.files}

    def _kind(self, file: ChangedFile) -> Kind:
        without_fix = self._halves[file.path][0]
        if without_fix == file.new:
            return Kind.TESTS
        kind = kinds.by_name(file.path)
        # Even an empty `__init__.py` does something by being there, and so does a file's mode.
        is_edit = file.old and file.new and file.old[0] == file.new[0]
        if kind is Kind.SOURCE and is_edit and kinds.needs_reading(file.path):
            return kinds.by_content(file.path, self.text(without_fix), self.text(file.new))
        return kind

    @cached_property
    def _halves(self) -> dict[str, tuple[Entry | None, Entry | None]]:
        """Each file as old source with new tests, and as new source with old tests."""
        return {file.path: self._split(file) for file in self.files}

    def _split(self, file: ChangedFile) -> tuple[Entry | None, Entry | None]:
        if file.is_test:
            return file.new, file.old
        if not (file.old and file.new and sides.may_hold_both(file.path)):
            return file.old, file.new
        old, new = self.text(file.old), self.text(file.new)
        return (
            (file.old[0], self.copy.store(sides.mixed(file.path, old, new))),
            (file.new[0], self.copy.store(sides.mixed(file.path, new, old))),
        )


def read_change(copy: Copy, base: str, warn: Callable[[str], None]) -> Change:
    snapshot, settings = copy.snapshot, _settings(copy, base, warn)

    def is_test(path: str) -> bool:
        if (said := sides.by_patterns(path, settings.test_paths)) is not None:
            return said
        if sides.goes_with_tests(path) or not (folder := path_kinds.doubtful_folder(path)):
            return sides.goes_with_tests(path)
        listed = copy.git("ls-tree", "-r", "-z", "--name-only", snapshot, "--", folder)
        return any(map(path_kinds.is_test_module, listed.split("\0")))

    fields = copy.git("diff-tree", "-r", "-z", "--no-renames", base, snapshot).split("\0")[:-1]
    files = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, status = header.lstrip(":").split()
        if SUBMODULE in (old_mode, new_mode):
            raise Refused(
                f"The change moves the submodule {one_line(path)}, and only its present files are "
                "at hand. Verify that change in the submodule, and the rest with a later --base."
            )
        old = None if status == "A" else (old_mode, old_blob)
        new = None if status == "D" else (new_mode, new_blob)
        files.append(ChangedFile(path, old, new, is_test(path)))
    if not files:
        raise Refused(
            f"Nothing has changed since {base[:7]}. For the last commit, use --base HEAD~1."
        )
    return Change(copy, base, snapshot, tuple(files), settings)


def _settings(copy: Copy, base: str, warn: Callable[[str], None]) -> ProjectFile:
    entry = copy.git("ls-tree", "--long", base, "--", project_file.NAME).split()
    if entry[1:2] != ["blob"]:
        return ProjectFile()
    try:
        if int(entry[3]) > project_file.MOST_BYTES:
            raise Refused(project_file.TOO_LARGE)
        return project_file.parse(copy.read(entry[2]))
    except Refused as error:
        warn(f"{error} Going on without it.")
        return ProjectFile()
