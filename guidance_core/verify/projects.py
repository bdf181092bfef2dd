"""The projects in a repository, and which of them a change can touch."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from guidance_core.lib import path_kinds
from guidance_core.verify.languages import language_of

ROOT = "."
_NOT_OURS = {"node_modules", "vendor", "third_party", "site-packages"}

Command = tuple[str, ...]


@dataclass(frozen=True)
class Files:
    """A repository's files, in one version."""

    root: Path
    paths: Collection[str]
    # The text of a file that differs from the one on disk, or None.
    override: Callable[[str], str | None] = lambda path: None
    _texts: dict[str, str] = field(default_factory=dict)

    def has(self, folder: str, name: str) -> bool:
        return join(folder, name) in self.paths

    def read(self, folder: str, name: str) -> str:
        """Empty for a file that is not there."""
        if (path := join(folder, name)) not in self._texts:
            text = self.override(path) if path in self.paths else ""
            if text is None and (file := self.root / path).is_file():
                text = file.read_text("utf-8", "replace")
            self._texts[path] = (text or "").removeprefix("\ufeff")
        return self._texts[path]

    def folders_with(self, *names: str) -> list[str]:
        """Not those that are another's code, or a test's data."""
        ends = tuple(f"/{name}" for name in names)
        folders = {folder_of(path) for path in self.paths if path in names or path.endswith(ends)}
        return sorted(
            folder
            for folder in folders
            if _NOT_OURS.isdisjoint(folder.split("/"))
            and not path_kinds.is_test(folder_of(folder) + "/")
        )


@dataclass(frozen=True)
class Workspace:
    folder: str
    # It runs the tests of every member.
    command: Command
    # With the selectors of some members, it runs just those. If empty, each runs by itself.
    joint_command: Command = ()


@dataclass(frozen=True)
class Project:
    family: str
    folder: str
    # Empty if it has no tests of its own.
    command: Command
    name: str = ""
    # The names of the projects that it may use, and the folders of those that it surely does.
    needs: frozenset[str] = frozenset()
    # Its tests may use any project in a folder below it.
    sees_below: bool = False
    workspace: Workspace | None = None
    selector: Command = ()
    # It makes what its users import.
    build: Command = ()

    def uses(self, other: "Project") -> bool:
        if other.family != self.family or other.folder == self.folder:
            return False
        is_named = other.name in self.needs and other.workspace == self.workspace
        is_below = self.sees_below and is_inside(other.folder, self.folder)
        return is_named or is_below or f"./{other.folder}" in self.needs


def touched_by(path: str, projects: Collection[Project]) -> set[Project]:
    """The projects whose tests a change to this file can alter."""
    language = language_of(path)
    above = [project for project in projects if is_inside(path, project.folder)]
    own = [project for project in above if language and project.family == language.family]
    if not (above := own or above):
        # A schema or a table beside the projects may serve any of them.
        return set() if language else set(projects)
    deepest = max((project.folder for project in above), key=lambda f: len(f.lstrip(ROOT)))
    owners = {project for project in above if project.folder == deepest}
    for owner in list(owners):
        # A workspace's own files, such as its lock and its settings, serve its members.
        if not owner.command or (folder_of(path) == owner.folder and not language):
            owners |= {p for p in projects if p.workspace and p.workspace.folder == owner.folder}
    return _closure(owners, projects, lambda known, other: other.uses(known))


def needed_by(project: Project, projects: Collection[Project]) -> list[Project]:
    """Itself and all that it uses, each after those that it needs."""

    def used(start: Project) -> set[Project]:
        return _closure({start}, projects, Project.uses)

    return sorted(used(project), key=lambda other: (len(used(other)), other.folder))


def _closure(
    start: Iterable[Project],
    projects: Collection[Project],
    leads_to: Callable[[Project, Project], bool],
) -> set[Project]:
    found, waiting = set(start), list(start)
    while waiting:
        known = waiting.pop()
        new = [other for other in projects if leads_to(known, other) and other not in found]
        found.update(new)
        waiting += new
    return found


def join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or ROOT


def is_inside(path: str, folder: str) -> bool:
    return folder in (ROOT, path) or path.startswith(f"{folder}/")


def upwards(folder: str) -> Iterator[str]:
    """The folder itself, and each above it."""
    yield folder
    while folder not in (ROOT, "/"):
        yield (folder := folder_of(folder))
