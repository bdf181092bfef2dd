"""The change, split into source and tests, and the four trees that its halves make."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Self

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from guidance_core.verify import sides
from guidance_core.verify.copies import SUBMODULE, Copy, Entry

_TASK_FILES = {"make": ("Makefile", "GNUmakefile", "makefile"), "just": ("justfile", "Justfile")}
_INTERPRETER = re.compile(r"(.*/)?(sh|bash|node|python[\d.]*)")


class Tree(Enum):
    BASE = "old source, old tests"
    WITHOUT_FIX = "old source, new tests"
    OLD_TESTS = "new source, old tests"
    CHANGED = "new source, new tests"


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

    def run_by(self, command: Sequence[str], place: Path) -> Self:
        """A script or a Makefile that starts the tests can leave some out, so it is one of them."""
        names = (command[0], *_TASK_FILES.get(command[0], ()))
        names += tuple(command[1:2]) if _INTERPRETER.fullmatch(command[0]) else ()
        starters = {posixpath.normpath(place / name) for name in names}
        files = (replace(f, is_test=True) if f.path in starters else f for f in self.files)
        return replace(self, files=tuple(files))

    @property
    def source(self) -> list[str]:
        return [file.path for file in self.files if not file.is_test]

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

    @property
    def is_committed(self) -> bool:
        head = self.copy.repository.head
        return self.copy.git("rev-parse", f"{head}^{{tree}}").strip() == self.snapshot

    @cached_property
    def _halves(self) -> dict[str, tuple[Entry | None, Entry | None]]:
        """Each file as old source with new tests, and as new source with old tests."""
        return {file.path: self._split(file) for file in self.files}

    def _split(self, file: ChangedFile) -> tuple[Entry | None, Entry | None]:
        if file.is_test:
            return file.new, file.old
        if not (file.old and file.new and sides.may_hold_both(file.path)):
            return file.old, file.new
        old, new = self.copy.read(file.old[1]), self.copy.read(file.new[1])
        return (
            (file.old[0], self.copy.store(sides.mixed(file.path, old, new))),
            (file.new[0], self.copy.store(sides.mixed(file.path, new, old))),
        )


def read_change(copy: Copy, base: str) -> Change:
    snapshot = copy.snapshot()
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
        files.append(ChangedFile(path, old, new, sides.is_test(path)))
    if not files:
        raise Refused(
            f"Nothing has changed since {base[:7]}. For the last commit, use --base HEAD~1."
        )
    return Change(copy, base, snapshot, tuple(files))
