"""Git LFS gets a store of its own, since even its filters write to the one that they use."""

from pathlib import Path

from guidance_core.verify import disk
from guidance_core.verify.git import Repository, git


def store_of(repository: Repository) -> Path | None:
    """The user's, if it holds anything."""
    named = git(repository.root, "config", "--default=lfs", "lfs.storage").strip()
    store = repository.common_folder / named
    return store if (store / "objects").is_dir() else None


def lend(source: Path, target: Path, listing: str) -> None:
    """Copy the objects that `git lfs ls-files --long` has listed."""
    for row in listing.splitlines():
        name = row.partition(" ")[0]
        path = Path("objects", name[:2], name[2:4], name)
        # A test's own `git checkout` makes a hard link to ours, and may then write through it.
        if (source / path).is_file() and _stamp(target / path) != _stamp(source / path):
            disk.remove(target / path)
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            disk.clone(source / path, target / path)


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None
