"""Clear from the copy's tracked folders all that a run of the tests wrote, or touched."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from guidance_core.verify import bytecode, disk


def sweep(root: Path, tracked: Collection[str], spared: Collection[str], since: int) -> list[str]:
    """Keep only `spared`, and the tracked files whose ctime is before `since`.

    Return the folders with bytecode, which can be judged once the next tree is in place.
    """
    with_bytecode = []
    usual_mode = root.parent.stat().st_mode

    def clear(folder: str, prefix: str) -> None:
        if os.lstat(folder).st_mode != usual_mode:
            os.chmod(folder, usual_mode)
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            if path in spared:
                continue
            if not entry.is_dir(follow_symlinks=False):
                if path not in tracked or entry.stat(follow_symlinks=False).st_ctime_ns >= since:
                    os.unlink(entry.path)
            elif entry.name == bytecode.FOLDER:
                with_bytecode.append(folder)
            else:
                clear(entry.path, f"{path}/")
                with suppress(OSError):
                    os.rmdir(entry.path)

    disk.make_folder(root)
    clear(str(root), "")
    return with_bytecode


def drop_stale_bytecode(folders: Collection[str]) -> None:
    for folder in folders:
        # The next tree may have a link where this folder was.
        if os.path.realpath(folder) == folder:
            bytecode.prune(folder)
            # Python would import an empty folder as a package. The root always holds `.git`.
            with suppress(OSError):
                os.removedirs(folder)


def written(root: Path, since: int) -> Iterator[Path]:
    """The files that were written from `since` on, except among installed packages."""
    for folder, inner, names in os.walk(root):
        skipped = (".git", "node_modules", "site-packages", bytecode.FOLDER)
        inner[:] = [name for name in inner if name not in skipped]
        for name in names:
            if os.lstat(f"{folder}/{name}").st_ctime_ns >= since:
                yield Path(folder, name)
