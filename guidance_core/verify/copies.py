"""The copy in which tests run. It becomes each tree in turn.

Git reads the user's settings and objects, so filters and line ends work as they do there, but it
writes only to an index and objects of ours. Those lie outside the copy, where no test finds them.
"""

import os
import shutil
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from guidance_core.verify import disk, ignored, lfs, sweeping
from guidance_core.verify.git import GitFailed, Repository, git
from guidance_core.verify.mirror import Mirror, TooLarge, mirror
from guidance_core.verify.redirects import Redirects

# A file's mode and the id of its content.
Entry = tuple[str, str]
SUBMODULE, _LINK = "160000", "120000"

_SETTINGS = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.hooksPath=/dev/null",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "checkout.workers=0",
)
# Some projects never tell git to ignore these.
_NEVER_PART_OF_A_CHANGE = ("node_modules/", ".venv/", "__pycache__/", ".pytest_cache/")
_SECOND = 10**9


class Copy:
    def __init__(self, repository: Repository, scratch: Path) -> None:
        self.repository, self.scratch = repository, scratch
        self.started = time.time_ns()
        # What is under `kept` outlives the run.
        self._kept, self._git = scratch / "kept", scratch / "git"
        self.root = self._kept / "tree" / (repository.root.name or "project")
        self.redirects = Redirects(repository, self.root, self._kept / "outside")
        self.carried: list[str] = []
        # Ignored build output that the copy lacks, since it may be made from the changed source.
        self.withheld: list[str] = []
        # Ignored folders, and targets of links, that the copy lacks because of their size.
        self.too_large: list[str] = []
        self.changed_source: Collection[str] = ()
        # Something has run since it became this tree.
        self._tree, self.is_used = "", False
        # Each path outside the project that has been dealt with, and whether it was copied.
        self._outside: dict[Path, bool] = {}
        self._marker = self._kept / "checked-out"
        self._lfs = lfs.store_of(repository)
        self.root.mkdir(parents=True, exist_ok=True)
        self._start_repository()

    def git(
        self, *arguments: str, fed: str = "", index: str = "", in_original: bool = False
    ) -> str:
        tree = self.repository.root if in_original else self.root
        settings = [*_SETTINGS, f"lfs.storage={self._git / 'lfs'}"]
        settings += [] if in_original else ["core.sparseCheckout=false"]
        return git(
            tree,
            *(word for setting in settings for word in ("-c", setting)),
            *arguments,
            fed=fed,
            env={
                "GIT_DIR": str(self.repository.git_folder),
                "GIT_WORK_TREE": str(tree),
                "GIT_INDEX_FILE": str(self._git / index if index else self._kept / "index"),
                "GIT_OBJECT_DIRECTORY": str(self._git / "objects"),
            },
        )

    @cached_property
    def snapshot(self) -> str:
        """The id of a tree that holds the user's files as they are, untracked ones too."""
        with suppress(FileNotFoundError):
            # Its times spare git from reading the files that have not changed.
            shutil.copy2(self.repository.git_folder / "index", self._git / "work")
        self.git("add", "--update", index="work", in_original=True)
        # A name with a last slash is another repository, such as an agent's worktree.
        new = "".join(f"{path}\0" for path in self._others() if not path.endswith("/"))
        self.git("update-index", "--add", "-z", "--stdin", fed=new, index="work", in_original=True)
        return self.git("write-tree", index="work", in_original=True).strip()

    def tree_with(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """The id of `tree` with these files replaced, or removed."""
        if not entries:
            return tree
        absent = ("0", "0" * len(tree))
        rows = [(*(entry or absent), path) for path, entry in entries.items()]
        fed = "".join(f"{mode} {blob}\t{path}\0" for mode, blob, path in sorted(rows))
        self.git("read-tree", tree, index="mixed")
        self.git("update-index", "-z", "--index-info", fed=fed, index="mixed")
        return self.git("write-tree", index="mixed").strip()

    def read(self, name: str) -> str:
        return self.git("cat-file", "blob", name)

    def store(self, text: str) -> str:
        return self.git("hash-object", "-w", "--stdin", fed=text).strip()

    def fill(
        self, tree: str, changed_source: Collection[str], outdated: Collection[str] = ()
    ) -> None:
        self.changed_source = changed_source
        modes = self._modes(tree)
        checkouts = {f"{checkout}/" for checkout in self.redirects.other_checkouts}
        found = self._others("--ignored", "--directory")
        found = [path for path in found if f"{self.repository.root}/{path}" not in checkouts]
        found += [f"{path}/" for path, mode in modes.items() if mode == SUBMODULE]
        self.carried, self.withheld = ignored.choose(
            self.repository.root, found, changed_source, outdated
        )
        self._arrange(tree, modes, is_first=True)

    def become(self, tree: str) -> None:
        """Also undoes what the last run wrote, which the next must not find."""
        if self.is_used or tree != self._tree:
            self._arrange(tree, self._modes(tree), is_first=False)

    def adopt(self, path: Path) -> Path:
        """What stands for one of the user's paths. One outside the project is copied for it."""
        place = self.redirects.place(path)
        if self.redirects.outside.keys() - self._outside.keys():
            with mirror(self._kept / "records", self.redirects) as files:
                self._bring_outside(files)
            disk.next_tick(self._git / "adopted")
        return place

    def written_files(self, pattern: str) -> list[Path]:
        """Those that the last run wrote. In the pattern, `*` also matches a slash."""
        files = sweeping.written(self.root, self._marker.stat().st_ctime_ns)
        return [file for file in files if fnmatchcase(str(file.relative_to(self.root)), pattern)]

    def env_files(self) -> list[Path]:
        """The user's ignored `.env*` files."""
        pathspecs = (":(glob)**/.env*", ":(glob)**/*.env")
        found = self._others("--ignored", "--", *pathspecs)
        # A package's own files are public.
        installed = {"node_modules", "site-packages"}
        files = [self.repository.root / p for p in found if installed.isdisjoint(p.split("/"))]
        return list(filter(Path.is_file, files))

    def _modes(self, tree: str) -> dict[str, str]:
        rows = self.git("ls-tree", "-r", "-z", tree, in_original=True).split("\0")[:-1]
        return {row.partition("\t")[2]: row[:6] for row in rows}

    def _arrange(self, tree: str, modes: Mapping[str, str], *, is_first: bool) -> None:
        since = self._marker.stat().st_ctime_ns if self._marker.exists() else 0
        self._clear_surroundings()
        with_bytecode = sweeping.sweep(self.root, modes, {".git", *self.carried}, since)
        self._check_out(tree, since)
        with mirror(self._kept / "records", self.redirects) as files:
            self._carry(files, modes, is_first=is_first)
            self._redirect_links(modes)
            self._bring_outside(files)
            shutil.copy2(self._kept / "index", self._git / "template/.git/index")
            files.bring(self._git / "template/.git", self.root / ".git")
        sweeping.drop_stale_bytecode(with_bytecode)
        disk.next_tick(self._marker)
        self._tree, self.is_used = tree, False

    def _clear_surroundings(self) -> None:
        disk.make_folder(self.root.parent)
        for path in self.root.parent.iterdir():
            if path != self.root:
                disk.remove(path)

    def _check_out(self, tree: str, since: int) -> None:
        disk.remove(self._kept / "index.lock")
        # Git goes by whole seconds, so it would read again each file that is as new as its index.
        # The sweep has gone by finer times, and removed those that were written to.
        with suppress(FileNotFoundError):
            os.utime(self._kept / "index", ns=(since + _SECOND, since + _SECOND))
        if self._lfs:
            # The store may have outlived the program.
            with suppress(GitFailed):
                lfs.lend(self._lfs, self._git / "lfs", self.git("lfs", "ls-files", "--long", tree))
        self.git("read-tree", "--reset", "-u", tree)

    def _carry(self, files: Mirror, modes: Mapping[str, str], *, is_first: bool) -> None:
        outside = {
            s: self.redirects.outside[s] for s, is_copied in self._outside.items() if is_copied
        }
        targets = [*(self.root / path for path in self.carried), *outside.values()]
        touched = None if is_first else disk.touched(targets, self._marker)
        for path in list(self.carried):
            source, target = self.repository.root / path, self.root / path
            # This tree may track a file or a link where another has a folder.
            if any(str(up) in modes for up in Path(path).parents):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                if is_first:
                    files.bring(source, target)
                else:
                    files.restore(source, target, touched)
            except TooLarge:
                self.carried.remove(path)
                self.too_large.append(path)
        for source, target in outside.items():
            files.restore(source, target, touched)
        # The change may have stopped tracking a file, which this tree still tracks.
        carried = set(self.carried)
        folders = tuple(f"{path}/" for path in carried if (self.root / path).is_dir())
        both = [p for p in modes if p in carried or p.startswith(folders)]
        if fed := "".join(f"{path}\0" for path in both if modes[path] != SUBMODULE):
            self.git("checkout-index", "--force", "-z", "--stdin", fed=fed)

    def _redirect_links(self, modes: Mapping[str, str]) -> None:
        for path, mode in modes.items():
            if mode == _LINK and (link := self.root / path).is_symlink():
                text = os.readlink(link)  # noqa: PTH115 - pathlib would tidy the text
                if (moved := self.redirects.link(self.repository.root / path, text)) != text:
                    link.unlink()
                    link.symlink_to(moved)
        # Node looks in the folders above too, which is how a worktree in a project finds packages.
        above = (up / "node_modules" for up in self.repository.root.parents)
        if nearest := next(filter(Path.is_dir, above), None):
            (self.root.parent / "node_modules").symlink_to(self.redirects.place(nearest))

    def _bring_outside(self, files: Mirror) -> None:
        # Each may hold links to more.
        while waiting := [path for path in self.redirects.outside if path not in self._outside]:
            for source in waiting:
                target = self.redirects.outside[source]
                target.parent.mkdir(parents=True, exist_ok=True)
                self._outside[source] = False
                with suppress(TooLarge):
                    files.bring(source, target)
                    self._outside[source] = True
        lacking = [path for path, is_copied in self._outside.items() if not is_copied]
        for path in (*lacking, *sorted(self.redirects.endless)):
            if (name := os.path.relpath(path, self.repository.root)) not in self.too_large:
                self.too_large.append(name)

    def _others(self, *options: str) -> list[str]:
        excluded = (f"--exclude={pattern}" for pattern in _NEVER_PART_OF_A_CHANGE)
        listing = ("ls-files", "-z", "--others", "--exclude-standard", *excluded, *options)
        return self.git(*listing, index="work", in_original=True).split("\0")[:-1]

    def _start_repository(self) -> None:
        """Tests may ask git for the version or the files, so the copy is a repository too."""
        original, template = self.repository, self._git / "template"
        disk.remove(self._git)
        template.mkdir(parents=True)
        (self._git / "objects/info").mkdir(parents=True)
        (self._git / "objects/info/alternates").write_bytes(
            bytes(original.common_folder / "objects")
        )
        kind = "sha1" if len(original.head) == 40 else "sha256"
        git(template, "init", "-q", "--template=", f"--object-format={kind}")
        # Git LFS would make hard links to the store beside each folder that is named here.
        (template / ".git/objects/info/alternates").write_bytes(bytes(self._git / "objects"))
        with suppress(FileNotFoundError):
            shutil.copy(original.common_folder / "shallow", template / ".git")
        row = "--format=create %(refname) %(objectname)"
        tags = git(original.root, "for-each-ref", row, "refs/tags")
        quietly = ("-c", "core.hooksPath=/dev/null", "-c", "core.logAllRefUpdates=false")
        fed = f"{tags}option no-deref\nupdate HEAD {original.head}\n"
        git(template, *quietly, "update-ref", "--stdin", fed=fed)
        if tags:
            git(template, *quietly, "pack-refs", "--all")
