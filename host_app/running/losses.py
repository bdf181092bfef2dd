"""What exists only in a worktree, and would go with it.

`git status` cannot say: ignore rules, index flags and settings all hide files from it. So the
folder itself is compared with its commit.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line, storable
from host_app.running import git

# A file under such a name is a cache only if git ignores it too.
_CACHES = """
    node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .nox .gradle .next .nuxt
    .svelte-kit .turbo .parcel-cache .eslintcache .DS_Store
""".split()  # noqa: SIM905
# These names are a cache only with the file that their tool leaves in them.
_MARKED_CACHES = {".venv": "pyvenv.cfg", "venv": "pyvenv.cfg", "target": "CACHEDIR.TAG"}
_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or git am",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "series of cherry-picks or reverts",
    "BISECT_LOG": "bisection",
}
_NAME_COMMITS = ("ORIG_HEAD", "MERGE_HEAD", "MERGE_AUTOSTASH", "rebase-*/autostash", "logs/HEAD")
_OWN_REFS = ("refs/worktree", "refs/bisect", "refs/rewritten")
_COMMIT_IDS = re.compile(rb"^([0-9a-f]{40,64})(?: ([0-9a-f]{40,64}))?", re.MULTILINE)
_SUBMODULE = "160000"


@dataclass(frozen=True)
class Loss:
    what: str
    name: str
    # Changes when the thing does, so that a yes covers only what was there when it was shown.
    version: str = ""

    def __str__(self) -> str:
        return one_line(storable(f"{self.what}: {self.name}"))


class WouldLose(Refused):
    def __init__(self, worktree: str, losses: list[Loss]) -> None:
        super().__init__(f"Its worktree {worktree} holds work that may exist nowhere else.")
        self.lines = [str(loss) for loss in losses]
        self.code = hashlib.sha256(ascii((worktree, losses)).encode()).hexdigest()[:12]


def find(worktree: Path, branch: str) -> Iterator[Loss]:
    """The cheapest to find come first."""
    if own := git.own_folder(worktree):
        yield from _under_way(own, "")
        yield from _stray_commits(worktree, own, branch)
        yield from _submodule_commits(own / "modules")
        yield from _files(worktree, worktree)
    else:
        yield Loss("not compared", "its repository has moved or is gone, so every file is listed")
        yield from _untracked(worktree, worktree, (), ())


def new_files(worktree: Path) -> set[str]:
    """Those that git does not track, but for caches."""
    unignored = _others(worktree, "--exclude-standard")
    outside_caches = _others(worktree, *(f"--exclude={name}" for name in _CACHES))
    is_cache = cache(lambda folder: _is_cache(worktree / folder))
    return {
        *unignored,
        *(one for one in outside_caches if not any(map(is_cache, Path(one).parents[:-1]))),
    }


def _others(checkout: Path, *options: str) -> list[str]:
    return git.records(git.ask(checkout, "ls-files", "-z", "--others", *options))


def _under_way(own: Path, where: str) -> Iterator[Loss]:
    for name, operation in _UNDER_WAY.items():
        if (own / name).exists():
            yield Loss("in progress", f"a {operation}{where}")


def _stray_commits(worktree: Path, own: Path, branch: str) -> Iterator[Loss]:
    tips = git.run(worktree, "for-each-ref", "--format=%(objectname)", *_OWN_REFS).split()
    for ref in ("HEAD", f"refs/heads/{branch}"):
        tips += git.ask(worktree, "rev-list", "--walk-reflogs", ref, "--").split()
    # Git will not walk the reflog of a HEAD that has no commit yet.
    for path in (path for pattern in _NAME_COMMITS for path in own.glob(pattern)):
        tips += [one.decode() for ids in _COMMIT_IDS.findall(path.read_bytes()) for one in ids]
    tips += git.ask(worktree, "rev-parse", "--verify", "HEAD").split()
    named = "".join(f"{tip}\n" for tip in set(tips) if tip.strip("0"))
    kept = ("--not", "--branches", "--tags", "--remotes")
    listed = git.run(
        worktree, "rev-list", "--oneline", "--ignore-missing", "--stdin", *kept, stdin=named
    )
    for line in filter(None, listed.split("\n")):
        yield Loss("commit on no branch", line)


def _submodule_commits(modules: Path) -> Iterator[Loss]:
    """A worktree has its own clone of each submodule, even of one no longer checked out."""
    for folder in sorted(modules.glob("*/")):
        if not (folder / "HEAD").is_file():
            yield from _submodule_commits(folder)
            continue
        yield from _under_way(folder, f" in submodule {folder.name}")
        unpushed = ("rev-list", "--oneline", "--all", "--reflog", "--not", "--remotes")
        listed = git.run(folder, "--git-dir=.", "--work-tree=.", *unpushed)
        for line in filter(None, listed.split("\n")):
            yield Loss(f"unpushed commit in submodule {folder.name}", line)
        yield from _submodule_commits(folder / "modules")


def _files(root: Path, checkout: Path) -> Iterator[Loss]:
    tree = git.ask(checkout, "rev-parse", "--verify", "HEAD^{tree}")
    entries = git.records(git.run(checkout, "ls-tree", "-rz", tree)) if tree else []
    committed, submodules = {checkout / ".git"}, []
    for entry in entries:
        path = checkout / entry.partition("\t")[2]
        if not entry.startswith(_SUBMODULE):
            if path.is_symlink() or not path.is_dir():
                committed.add(path)
        elif not path.is_symlink() and git.own_folder(path):
            submodules.append(path)
    ignored = {checkout / name for name in _others(checkout, "--ignored", "--exclude-standard")}
    yield from _untracked(root, checkout, {*committed, *submodules}, ignored)
    names = ("-z", "--name-only", "--diff-filter=d", "--ignore-submodules=all")
    changed = _edited(checkout, tree, names) if tree else []
    for name in changed:
        yield _loss("uncommitted changes", root, checkout / name)
    for name in git.records(git.run(checkout, "diff", "--cached", "--no-renames", *names)):
        path, staged = checkout / name, ("ls-files", "--stage", "--", f":(literal){name}")
        yield Loss("staged changes", str(path.relative_to(root)), git.run(checkout, *staged))
    for path in submodules:
        yield from _files(root, path)


def _edited(checkout: Path, tree: str, names: tuple[str, ...]) -> list[str]:
    """By a new index, which has no assume-unchanged or skip-worktree flag and trusts no time."""
    shortcuts = ("ignoreStat", "fsmonitor", "sparseCheckout", "splitIndex")
    off = [word for name in shortcuts for word in ("-c", f"core.{name}=false")]
    with tempfile.TemporaryDirectory() as scratch:
        index = f"{scratch}/index"
        git.run(checkout, *off, "read-tree", "--no-recurse-submodules", tree, index=index)
        git.run(checkout, *off, "update-index", "-q", "--refresh", index=index)
        return git.records(git.run(checkout, *off, "diff-files", *names, index=index))


def _untracked(
    root: Path,
    folder: Path,
    known: Container[Path],
    ignored: Container[Path],
    in_cache: bool = False,
) -> Iterator[Loss]:
    for path in sorted(folder.iterdir()):
        if path in known:
            continue
        is_cache = in_cache or _is_cache(path)
        if path.is_symlink() or not path.is_dir():
            if not (is_cache and path in ignored):
                yield _loss("file in no commit", root, path)
        elif path.name == ".git":
            versions = sorted(_version(inner) for inner in path.rglob("*") if inner.is_file())
            yield Loss("repository, with its history", str(path.relative_to(root)), str(versions))
        else:
            # pip clones an editable dependency into the environment, where people then edit it.
            yield from _untracked(root, path, known, ignored, is_cache and not _is_checkout(path))


def _is_checkout(path: Path) -> bool:
    return (path / ".git").exists()


def _is_cache(path: Path) -> bool:
    mark = _MARKED_CACHES.get(path.name)
    return (path / mark).exists() if mark else path.name in _CACHES


def _loss(what: str, root: Path, path: Path) -> Loss:
    return Loss(what, str(path.relative_to(root)), _version(path))


def _version(path: Path) -> str:
    found = os.lstat(path)
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
