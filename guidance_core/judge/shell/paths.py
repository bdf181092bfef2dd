"""Place a command's path within the project, by the path alone."""

import posixpath
import re

from guidance_core.lib.path_kinds import PathKind as PathKind
from guidance_core.lib.path_kinds import is_generated, kind_of

CODE = (PathKind.SOURCE, PathKind.TEST)
# Stands for a path that `mktemp` or the like will choose.
SOME_TEMPORARY_PATH = "/tmp/made"

_TEMPORARY = re.compile(r"(/private)?/(tmp|var/tmp|var/folders)(/|$)|.*/AppData/Local/Temp/")
_SYSTEM = re.compile(r"/(dev|proc|sys|etc|run|var/log|usr/(local/)?(bin|lib))(/|$)")
_HOME = re.compile(r"(/[A-Za-z]:)?(/Users/[^/]+|/home/[^/]+|/root|/~)(?=/|$)")
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
# A cwd that passes through one of these is taken to be a subfolder of the project.
_INNER_FOLDER = re.compile(
    r"/(src|lib|libs|pkg|packages|apps|crates|cmd|internal|services|modules|tests?|spec|docs"
    r"|frontend|backend|client|server|web|ui|api|scripts|examples|e2e)(?=/|$)"
)
_LONGEST_PATH = 1024


def absolute(path: str, base: str) -> str:
    """Join and normalise. The result stays relative when both are; an unknown home is `/~`."""
    if _DRIVE.match(path):
        path = "/" + path.replace("\\", "/")
    elif path == "~" or path.startswith("~/"):
        home = _HOME.match(base)
        path = (home[0] if home else "/~") + path[1:]
    return posixpath.normpath(posixpath.join(base, path))[-_LONGEST_PATH:]


def classify_path(path: str, cwd: str) -> PathKind:
    """Classify `path`, absolute or relative to `cwd`, which is "" when unknown."""
    cwd = absolute(cwd, "") if cwd else ""
    relative = _within_project(absolute(path, cwd), cwd)
    return PathKind.SCRATCH if relative is None else kind_of(relative)


def is_project_file(path: str, cwd: str) -> bool:
    """Whether the file lies in the project and is not generated. A reproduction script counts."""
    cwd = absolute(cwd, "") if cwd else ""
    relative = _within_project(absolute(path, cwd), cwd)
    return relative is not None and not is_generated(relative)


def _within_project(path: str, cwd: str) -> str | None:
    """The part of `path` that speaks of the project, or None for a file outside it."""
    if not path.startswith("/"):
        return path
    if cwd.strip("/") and (path + "/").startswith(cwd + "/"):
        relative = path[len(cwd) + 1 :]
        folder = posixpath.basename(cwd)
        if relative.startswith(".") and _HOME.fullmatch(cwd):
            return None
        return f"{folder}/{relative}" if folder in ("tests", "__tests__") else relative
    for inner in reversed(list(_INNER_FOLDER.finditer(cwd))):
        root = cwd[: inner.start()]
        if path.startswith(root + "/") and _may_be_project(root):
            return path[len(root) + 1 :]
    home = _HOME.match(path)
    if _TEMPORARY.match(path) or _SYSTEM.match(path):
        return None
    if home and path.startswith("/.", home.end()):
        return None
    if not cwd.strip("/"):
        # Without a cwd, guess that the project is the first folder under home or the root.
        return path[home.end() if home else 0 :].lstrip("/").split("/", 1)[-1]
    return None


def _may_be_project(folder: str) -> bool:
    return bool(folder.strip("/")) and not (
        _HOME.fullmatch(folder) or _TEMPORARY.fullmatch(folder) or folder in ("/usr", "/home")
    )
