"""Choose the ignored files that the copy gets: all but caches, and builds of changed source."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from guidance_core.verify.projects import is_inside

# Only what git lists is held against this. Inside a package, any name may be code.
_LEFT_BEHIND = re.compile(
    r"__pycache__|\.\w*_?cache|\.eslintcache|\.tox|\.nox|\.hypothesis|\.nyc_output|\.turbo|\.nx"
    r"|\.vite(-temp)?|\.git|\.coverage(\..*)?|\.testmondata.*|\.claude|\.codex|\.gemini|.*\.pyc"
)
_BUILD_FOLDER = re.compile(r"dist|_?build|lib|out|es|esm|cjs|obj|target|\.next")
_CODE = re.compile(r".*\.([cm]?js|py|class|jar|whl|wasm|so|pyd|dylib|dll|node|o|a|rlib)")
_COMPILED = re.compile(r"([^.]+)\.(.*\.)?(so|pyd|dylib|[cm]?js|map|class|o)")
_FROM_A_BUNDLER = re.compile(r"[^.].*\.([cm]?js|d\.[cm]?ts|map|tsbuildinfo)")
# A native library or program is made from many files, and need not be named after any.
_NATIVE = (".so", ".pyd", ".dylib", ".node")
_NATIVE_SOURCE = re.compile(r".*\.([ch](pp)?|cc|pyx|pxd|rs|go)")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def choose(
    original: Path,
    listed: Iterable[str],
    changed_source: Collection[str],
    outdated: Collection[str] = (),
) -> tuple[list[str], list[str]]:
    """Return the paths to bring over, and the build output to withhold.

    `outdated` are the folders of JavaScript packages whose build may hold changed source.
    """
    carried, withheld = [], []
    stems = {posixpath.basename(path).partition(".")[0] for path in changed_source}
    is_native = any(map(_NATIVE_SOURCE.fullmatch, changed_source))

    def is_built(path: str) -> bool:
        folder, name = posixpath.split(path)
        is_near = any(p.startswith(posixpath.join(folder, "")) for p in changed_source)
        is_outdated = any(is_inside(path, package) for package in outdated)
        if (original / path).is_dir():
            is_near = is_near or is_outdated
            return is_near and bool(_BUILD_FOLDER.fullmatch(name)) and _holds_code(original / path)
        compiled = _COMPILED.fullmatch(name)
        return (
            bool(compiled and compiled[1] in stems)
            or (is_outdated and bool(_FROM_A_BUNDLER.fullmatch(name)))
            or (is_near and name.endswith(".tsbuildinfo"))
            or (is_native and (name.endswith(_NATIVE) or _is_program(original / path)))
        )

    for path in _outermost(listed):
        source = original / path
        if _LEFT_BEHIND.fullmatch(source.name) or _holds_only_bytecode(source):
            continue
        # A `bin` holds scripts and data as often as what was built, so each entry is judged.
        is_bin = source.name == "bin" and source.is_dir() and not source.is_symlink()
        parts = [path + entry.name for entry in sorted(source.iterdir())] if is_bin else []
        if built := [
            part for part in parts if is_built(part) or _is_assembly(part, changed_source)
        ]:
            withheld += built
            carried += [part for part in parts if part not in built]
        elif is_built(path.rstrip("/")):
            withheld.append(path)
        elif not _is_tagged_as_cache(source):
            carried.append(path.rstrip("/"))
    return carried, withheld


def _outermost(listed: Iterable[str]) -> Iterable[str]:
    """Git lists a folder that holds only ignored files, and then those files."""
    inside = "/"
    for path in sorted(listed):
        if not path.startswith(inside):
            inside = path if path.endswith("/") else inside
            yield path


def _holds_only_bytecode(path: Path) -> bool:
    """What is left of a deleted package, which Python would import as an empty one."""
    try:
        return not path.is_symlink() and list(path.iterdir()) == [path / "__pycache__"]
    except OSError:
        return False


def _is_tagged_as_cache(path: Path) -> bool:
    # uv tags its environments too.
    return os.access(path / "CACHEDIR.TAG", os.R_OK) and not (path / "pyvenv.cfg").exists()


def _is_assembly(path: str, changed_source: Collection[str]) -> bool:
    """.NET builds into these."""
    is_changed = any(source.endswith((".cs", ".fs", ".vb")) for source in changed_source)
    return is_changed and path.endswith(("/Debug", "/Release"))


def _holds_code(folder: Path) -> bool:
    return any(
        _CODE.fullmatch(name) or _is_program(Path(inner, name))
        for inner, _, names in os.walk(folder)
        for name in names
    )


def _is_program(file: Path) -> bool:
    if not os.access(file, os.R_OK | os.X_OK) or not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(4) in _PROGRAM_STARTS
