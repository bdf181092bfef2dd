"""Give the copy the ignored files that tests need, but none that leads to the user's source."""

import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

_LEFT_BEHIND = re.compile(
    r"__pycache__|\.\w*_?cache|\.tox|\.nox|\.hypothesis|\.nyc_output|\.turbo|\.vite(-temp)?|\.git"
    r"|htmlcov|coverage|\.coverage.*|\.claude|\.codex|\.gemini|\.idea|\.?worktrees|.*\.(pyc|log)"
)
_BUILD_OUTPUT = re.compile(r"dist|_?build|lib|out|es|esm|cjs|bin|obj|target|\.next|.*\.tsbuildinfo")
_COMPILED = re.compile(r"([^.]+)\.(.*\.)?(so|pyd|dylib|[cm]?js|map|class|o)")
# A native library is made from many files, and need not be named after any.
_NATIVE, _NATIVE_SOURCE = (
    (".so", ".pyd", ".dylib", ".node"),
    re.compile(r".*\.([ch](pp)?|cc|pyx|pxd|rs)"),
)
# Tests may write to any other ignored file, so it is copied if that is quick enough.
_MOST_FILES_COPIED, _MOST_BYTES_COPIED = 2_000, 100_000_000


def carry(
    original: Path, copy: Path, paths: Iterable[str], changed_source: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return the paths that were brought over, and the build output that was withheld."""
    carried: list[str] = []
    withheld = []
    stems = {posixpath.basename(path).partition(".")[0] for path in changed_source}
    is_native = any(map(_NATIVE_SOURCE.fullmatch, changed_source))
    inside = "/"
    for path in sorted(paths):
        # Git lists a folder that holds only ignored files, and then those files.
        if path.startswith(inside):
            continue
        name = posixpath.basename(path.rstrip("/"))
        source, target = original / path, copy / path
        inside = path if path.endswith("/") else inside
        if _LEFT_BEHIND.fullmatch(name) or (source.is_dir() and _holds_only_caches(source)):
            continue
        beside = posixpath.join(posixpath.dirname(path.rstrip("/")), "")
        compiled = _COMPILED.fullmatch(name)
        if (
            (compiled and compiled[1] in stems)
            or (is_native and name.endswith(_NATIVE))
            or (_BUILD_OUTPUT.fullmatch(name) and any(p.startswith(beside) for p in changed_source))
        ):
            withheld.append(path)
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        _bring(source, target, original, copy)
        carried.append(path.rstrip("/"))
    # Node looks in the folders above too, which is how a worktree inside a project finds packages.
    if above := next(filter(Path.is_dir, (up / "node_modules" for up in original.parents)), None):
        (copy.parent / "node_modules").symlink_to(above)
    return carried, withheld


def _holds_only_caches(folder: Path) -> bool:
    return not folder.is_symlink() and all(_LEFT_BEHIND.fullmatch(e.name) for e in folder.iterdir())


def _bring(source: Path, target: Path, original: Path, copy: Path) -> None:
    if source.name == "node_modules" and source.is_dir():
        _link_packages(source, target, original, copy)
    elif source.is_symlink():
        target.symlink_to(_redirected(source, original, copy))
    elif (source / "pyvenv.cfg").exists() or _is_large(source):
        if target.is_dir():
            target.rmdir()
        target.symlink_to(source)
    elif source.is_dir():
        target.mkdir(exist_ok=True)
        for entry in source.iterdir():
            if not _LEFT_BEHIND.fullmatch(entry.name):
                _bring(entry, target / entry.name, original, copy)
    elif source.is_file() and os.access(source, os.R_OK):
        shutil.copy2(source, target)


def _link_packages(source: Path, target: Path, original: Path, copy: Path) -> None:
    """One link for each package, so that caches land in the copy, and a workspace's links too."""
    target.mkdir()
    for entry in source.iterdir():
        if entry.name.startswith("@") or entry.name == ".bin":
            _link_packages(entry, target / entry.name, original, copy)
        elif not _LEFT_BEHIND.fullmatch(entry.name) or not entry.name.startswith("."):
            (target / entry.name).symlink_to(_redirected(entry, original, copy))


def _redirected(path: Path, original: Path, copy: Path) -> Path:
    real = path.resolve() if path.is_symlink() else path
    if real.is_relative_to(original) and "node_modules" not in real.relative_to(original).parts:
        return copy / real.relative_to(original)
    return real


def _is_large(path: Path) -> bool:
    files = size = 0
    for folder, _, names in os.walk(path):
        files += len(names)
        if files > _MOST_FILES_COPIED:
            return True
        size += sum(Path(folder, name).lstat().st_size for name in names)
    return size + path.lstat().st_size > _MOST_BYTES_COPIED
