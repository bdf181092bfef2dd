"""Tell source from tests, docs and scratch files by path alone."""

import posixpath
import re
from enum import StrEnum


class PathKind(StrEnum):
    SOURCE = "source"
    TEST = "test"
    SCRATCH = "scratch"
    DOCS = "docs"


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
_SCRATCH_FOLDER = re.compile(
    r"(^|/)(node_modules|__pycache__|\.git|\.?venv|\.tox|\.nox|\.\w*_?cache|\.next|\.turbo|\.gradle"
    r"|\.hypothesis|\.nyc_output|test-results|playwright-report"
    r"|htmlcov|[^/]+\.egg-info|\.?scratch(pad)?|\.tmp|\.(claude|codex|gemini|opencode)/plans)(/|$)"
    r"|^(tmp|temp|dist|_?build|\.build|out|target|obj|coverage|repro|reproduction)(/|$)"
    r"|^(frontend|backend|client|server|web|ui|app)/(dist|build|coverage)(/|$)"
    r"|^(packages|apps|crates)/[^/]+/(dist|build|target|coverage)(/|$)"
)
_GENERATED_NAME = re.compile(
    r"\.(log|tmp|bak|backup|orig|rej|out|pid|pyc|o|prof|swp|tsbuildinfo)$"
    r"|(^|/)(\.coverage(\.[^/]+)?|coverage\.(html|xml|txt)|junit\.xml|lcov\.info|\.ds_store)$"
)
_SCRATCH_NAME = re.compile(
    r"\.(diff|patch)$"
    r"|^(repro|reproduce|reproducer|reproduction|scratch|mre|poc)([_.\d-]|$)|[_-]repro\.\w+$"
    r"|^(notes?|plan|todo)([_-][\w-]+)?(\.(md|txt))?$|[_-](plan|notes)\.(md|txt)$"
    r"|^\.?(commit|pr)[_-]?(msg|message|body|description)\.txt$"
    r"|^(out|output|results?|log)\d*\.txt$"
)
# Inside a package `debug.py` and `check_links.py` are source; only the top folder is a workbench.
_SCRATCH_AT_TOP = re.compile(
    r"(debug|tmp|temp|try|verify|demo|quick|minimal)[_-][^/]*\.\w+$"
    r"|(debug|tmp|temp|bug|issue)\d*\.\w+$"
    r"|(check|show)[_-](fix|bug|issue).*|edge[_-]cases?\.\w+$"
    r"|(check|inspect|investigate|explore|diagnose|trace|analy[sz]e|validate|confirm|simple|final"
    r"|comprehensive|example|issue|bug)_\w+\.py$|\w+_(debug|demo|bug|issue|verification)\d*\.py$"
)
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|test_?data|test-data|fixtures|e2e"
    r"|test_?(app|project)|cypress|testutils?|androidtest|[\w.-]+[_.-]tests?)(/|$)"
)
_TEST_NAME = re.compile(
    r"(?i:^test[_-]|^(tests?|conftest)\.|[_.-](tests?|spec|cy)\.\w+$|\.(snap|feature|bats)$)"
    r"|[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|groovy|cs|fs|php|swift|cpp)$"
)
_DOCS_NAME = re.compile(
    r"\.(md|mdx|markdown|rst|adoc)$"
    r"|^(readme|changelog|changes|news|license|licence|notice|authors|contributing)(\.txt)?$"
    # Like docs, these change nothing that a run could show.
    r"|^(\.(gitignore|gitattributes|editorconfig|mailmap)|codeowners|\.env\.(example|sample))$"
    r"|\.(png|jpe?g|gif|webp|ico|mp4|mov|webm|pdf)$"
)
_DOCS_FOLDER = re.compile(r"(docs?|documentation|changelog\.d|\.changeset)(/|$)")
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
    if relative is None:
        return PathKind.SCRATCH
    name = posixpath.basename(relative)
    relative, lower_name = relative.lower(), name.lower()
    if _SCRATCH_FOLDER.search(relative) or _GENERATED_NAME.search(relative):
        return PathKind.SCRATCH
    if _TEST_FOLDER.search(relative):
        return PathKind.TEST
    if _SCRATCH_NAME.search(lower_name):
        return PathKind.SCRATCH
    if _DOCS_NAME.search(lower_name) or _DOCS_FOLDER.match(relative):
        return PathKind.DOCS
    if _TEST_NAME.search(name):
        return PathKind.TEST
    return PathKind.SCRATCH if _SCRATCH_AT_TOP.match(relative) else PathKind.SOURCE


def is_project_file(path: str, cwd: str) -> bool:
    """Whether the file lies in the project and is not generated. A reproduction script counts."""
    cwd = absolute(cwd, "") if cwd else ""
    relative = _within_project(absolute(path, cwd), cwd)
    if relative is None:
        return False
    return not (_SCRATCH_FOLDER.search(relative) or _GENERATED_NAME.search(relative))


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
    parent = posixpath.dirname(cwd)
    if path.startswith(parent + "/") and _may_be_project(parent) and parent.count("/") > 1:
        return path[len(parent) + 1 :] if not _holds_projects(parent) else None
    return None


def _may_be_project(folder: str) -> bool:
    return bool(folder.strip("/")) and not (
        _HOME.fullmatch(folder) or _TEMPORARY.fullmatch(folder) or folder in ("/usr", "/home")
    )


def _holds_projects(folder: str) -> bool:
    name = posixpath.basename(folder).lower().lstrip(".")
    return name.removesuffix("s") in (
        "code", "dev", "git", "project", "repo", "src", "work", "workspace", "worktree"
    )  # fmt: skip
