"""The throwaway copy in which tests run. It becomes each tree in turn.

Git reads the user's settings and objects, so filters and line ends work as they do there, but it
writes only to the copy's own index and objects.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from guidance_core.verify import ignored
from guidance_core.verify.git import Repository, git

# A file's mode and the id of its content.
Entry = tuple[str, str]
SUBMODULE = "160000"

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
        self.root = scratch / "tree" / (repository.root.name or "project")
        # Ignored build output that the copy lacks, since it may be made from the changed source.
        self.withheld: list[str] = []
        self.carried: list[str] = []
        # Ignored folders that the copy lacks because of their size.
        self.too_large: list[str] = []
        self.changed_source: Collection[str] = ()
        self._own = self.root / ".git"
        # When every file was written at once, by the file system's clock.
        self._filled_at = 0
        self._start_repository()

    def git(
        self, *arguments: str, fed: str = "", index: str = "index", in_original: bool = False
    ) -> str:
        tree = self.repository.root if in_original else self.root
        settings = _SETTINGS if in_original else (*_SETTINGS, "core.sparseCheckout=false")
        return git(
            tree,
            *(word for setting in settings for word in ("-c", setting)),
            *arguments,
            fed=fed,
            env={
                "GIT_DIR": str(self.repository.git_folder),
                "GIT_WORK_TREE": str(tree),
                "GIT_INDEX_FILE": str(self._own / index),
                "GIT_OBJECT_DIRECTORY": str(self._own / "objects"),
            },
        )

    def snapshot(self) -> str:
        """The id of a tree that holds the user's files as they are, untracked ones too."""
        with suppress(FileNotFoundError):
            # Its times spare git from reading the files that have not changed.
            shutil.copy2(self.repository.git_folder / "index", self._own / "work")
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

    def fill(self, tree: str, changed_source: Collection[str]) -> None:
        self.changed_source = changed_source
        is_new = not (self._own / "index").exists()
        self._check_out(tree)
        self._filled_at = (self.scratch / "checked-out").stat().st_mtime_ns if is_new else 0
        found = self._others("--ignored", "--directory")
        if (self.root / ".gitmodules").exists():
            rows = self.git("ls-files", "--stage", "-z").split("\0")
            found += [row.partition("\t")[2] + "/" for row in rows if row.startswith(SUBMODULE)]
        self.carried, self.withheld = ignored.carry(
            self.repository.root, self.root, found, changed_source
        )

    def become(self, tree: str) -> None:
        """Also clears what the last run wrote, which the next must not find."""
        self._spare_rereading()
        self._check_out(tree)
        kept = ("--exclude=/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in self.carried)
        self.git("clean", "-ffdxq", *kept)

    def written_files(self, pattern: str) -> list[Path]:
        kept = tuple(f"{path}/" for path in self.carried)
        # `ls-files --modified` would look at every file, whatever the pattern.
        found = self.git("ls-files", "-z", "--others", "--", pattern)
        found += self.git("diff-files", "-z", "--name-only", "--", pattern)
        return [self.root / p for p in found.split("\0") if p and not f"{p}/".startswith(kept)]

    def env_files(self) -> list[Path]:
        """The user's ignored `.env*` files."""
        found = self._others("--ignored", "--", ":(glob)**/.env*")
        return [self.repository.root / path for path in found]

    def _check_out(self, tree: str) -> None:
        self.git("read-tree", "--reset", "-u", tree)
        (self.scratch / "checked-out").touch()

    def _spare_rereading(self) -> None:
        """Git goes by whole seconds, so it reads again each file that is as new as its index.

        After the first checkout that is most of them. Finer times tell which the tests wrote to.
        """
        since = (self.scratch / "checked-out").stat().st_mtime_ns
        index = self._own / "index"
        if since // _SECOND > self._filled_at // _SECOND or not index.exists():
            return
        # If a test has locked a folder, git is left to look for itself.
        with suppress(PermissionError):
            for file in _files_in(self.root, {str(self.root / p) for p in (".git", *self.carried)}):
                if file.stat(follow_symlinks=False).st_ctime_ns >= since:
                    Path(file).unlink()
            os.utime(index, ns=(since + _SECOND, since + _SECOND))

    def _others(self, *options: str) -> list[str]:
        excluded = (f"--exclude={pattern}" for pattern in _NEVER_PART_OF_A_CHANGE)
        listing = ("ls-files", "-z", "--others", "--exclude-standard", *excluded, *options)
        return self.git(*listing, index="work", in_original=True).split("\0")[:-1]

    def _start_repository(self) -> None:
        """Tests may ask git for the version or the files, so the copy is a repository too."""
        original = self.repository
        self.root.mkdir(parents=True, exist_ok=True)
        is_sha1 = len(original.head) == 40
        git(
            self.root,
            "init",
            "-q",
            "--template=",
            f"--object-format={'sha1' if is_sha1 else 'sha256'}",
        )
        (self._own / "objects/info/alternates").write_bytes(
            bytes(original.common_folder / "objects")
        )
        (self._own / "HEAD").write_text(f"{original.head}\n")
        tags = git(original.root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        (self._own / "packed-refs").write_text(tags, errors="surrogateescape")
        with suppress(FileNotFoundError):
            shutil.copy(original.common_folder / "shallow", self._own)


def _files_in(folder: str | Path, left_out: Collection[str]) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if entry.path not in left_out]
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(entry.path, left_out)
        else:
            yield entry
