"""Find what a stage does to files, by the ordinary spellings. A look at the tree shows the rest."""

import posixpath
import re

from guidance_core.judge.shell.effects import Change, Edited, Restored, SetAside
from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.invocation import Invocation, has_flag, operands, searched
from guidance_core.judge.shell.paths import (
    SOME_TEMPORARY_PATH,
    PathKind,
    absolute,
    classify_path,
    is_project_file,
)

_ANY_FILE = "*"
_MAX_TARGETS = 200
_STASH_VERBS: dict[str, Change] = {
    "push": SetAside(stashed=True),
    "save": SetAside(stashed=True),
    "pop": Restored(),
    "apply": Restored(),
}
_MOVES = (
    "git checkout", "git switch", "git merge", "git pull", "git rebase", "git cherry-pick",
    "gh pr checkout",
)  # fmt: skip
_NOTHING_MOVED = re.compile(r"^(Already (on '|up.to.date)|Current branch \S+ is up to date)", re.M)
_PATCHED_FILE = re.compile(
    r"^(?:\*\*\* (Add|Update|Delete) File: |\+\+\+ (?:b/)?)([^\t\n]+)", re.MULTILINE
)
_PATH = r"""[rf]?['"][^'"\n]{1,200}['"]|[\w.\[\]]{1,60}(?:\([^()\n]{1,200}\))?"""
_TARGET = f"(?P<target>{_PATH})"
_PATH_WRITE = r"""\.(?:write_(?:text|bytes)\(|open\(['"][wa])"""
_INLINE_WRITES = (
    re.compile(rf"""open\(\s*{_TARGET}\s*,\s*(?:mode=)?['"](?:[wax]|r\+)"""),
    re.compile(rf"(?:Path\(|/ ){_TARGET}\){_PATH_WRITE}"),
    re.compile(rf"\b(?P<target>\w{{1,60}}){_PATH_WRITE}"),
)
_BOUND_PATH = re.compile(
    r"""\b(\w{1,60}) ?= ?(?:(?:pathlib\.)?Path\()?[rf]?['"]([^'"\n]{1,200})['"]"""
)
_LONGEST_SCRIPT = 200_000
_REVISION = re.compile(r"v?\d[\d.]*(-\w+)?|.*[~^@].*")
_FILE_NAME = re.compile(r"\.|(Make|Docker|Gem|Rake)file$")
_BRANCH = re.compile(r"(origin|upstream|feat|feature|fix|bugfix|hotfix|release|chore|dependabot)/")
_SCRIPT_OPTIONS = frozenset({"-e", "-f", "--expression", "-pe", "-pie", "-ne"})
# What `go build`, `cc -o` or an agent's own trial leaves at the top of a project.
_BINARY = re.compile(r"/?(bin/)?[a-z][\w-]*(\.exe|\.test)?")
_DATA_FILE = r"[^/]+\.(csv|tsv|parquet|pkl|pickle|npy|npz|h5|db|sqlite3?|zip|tar|gz)"
_LEFTOVER = re.compile(rf"/?test_\w+\.\w+|/?{_DATA_FILE}|(.*/)?[a-z][\w-]*(\.exe|\.test)?")
# What a build, a run or a trial leaves anywhere, be it a file or a folder.
_PRODUCT = re.compile(
    r"(?i)(^|/)(bin\d*|obj|dist|target|coverage|\$[^/.]+"
    r"|([\w.-]*[_.-]|test)?(results|artifacts))(/[*]|/[\w-]+)?$"
    r"|^/?([\w.-]*[_.-])?(outputs?|out|reports|logs|cache|screenshots)(/|$)"
    r"|\.(lock|lockb|exe|dll|so|dylib|a|class|jar|wasm|trx|prof|pprof|(db|sqlite3?)(-\w+)?)$"
    r"|-lock\.(json|yaml)$"
)
_THROWAWAY = re.compile(r"(?i)(^|[_.-])(zz+|tmp|temp|scratch|probe|throwaway)[_.-]")
_SOURCE_FOLDER = re.compile(r"(src|lib|app|pkg|internal|cmd|tests?)(/|$)")


def read_changes(stage: Stage, cwd: str, is_log: bool) -> tuple[tuple[Change, ...], bool]:
    """The stage's changes, and whether it writes or deletes any file of the project.

    `is_log` says that it is a check or is fed by one, so that what it saves is a report.
    """
    if is_log:
        return (), False
    if shelving := _shelving(stage.call):
        if _reverts_no_code(stage, cwd):
            return (Edited(PathKind.DOCS),), True
        return (shelving,), stage.call.head[:2] != ("git", "stash")
    written, removed = _targets(stage.call, stage)
    # A redirect to a computed name is nearly always a log.
    written = [path for path in stage.writes if not _is_computed(path)] + written
    files = [
        (absolute(path, stage.folder), removal)
        for paths, removal in ((written, False), (removed, True))
        for path in paths[:_MAX_TARGETS]
        if path and not path.startswith("/dev/")
    ]
    removes_files = stage.call.name == "rm" and not has_flag(stage.call.words, "r", "--recursive")
    by_kind: dict[PathKind, tuple[list[str], list[str]]] = {}
    for path, removal in files:
        kind = classify_path(path, cwd)
        if removal and stage.call.name == "rm" and _is_leftover(path, cwd, kind, removes_files):
            kind = PathKind.SCRATCH
        by_kind.setdefault(kind, ([], []))[removal].append(path)
    changes = (Edited(kind, tuple(new), tuple(gone)) for kind, (new, gone) in by_kind.items())
    return tuple(changes), any(
        is_project_file(path, cwd)
        and not (removal and removes_files and _BINARY.fullmatch(path.removeprefix(cwd)))
        for path, removal in files
    )


def moves_tree(call: Invocation, output: str) -> bool:
    """Whether git brought in another commit's files."""
    key = call.match(_MOVES)
    if not key or _shelving(call) or _NOTHING_MOVED.search(output):
        return False
    arguments = call.after(key)
    if not {"--abort", "--quit", "--help"}.isdisjoint(arguments):
        return False
    if key in ("git checkout", "git switch"):
        # A new branch starts where the tree is, unless a start is named.
        names = operands(arguments, ("-b", "-B", "-c", "-C", "--create", "--orphan"))
        return "-" in arguments or any(name != "HEAD" for name in names)
    return True


def _is_leftover(path: str, cwd: str, kind: PathKind, is_file: bool) -> bool:
    """Whether deleting this only tidies up, so that earlier runs still count."""
    path = path.removeprefix(cwd)
    if kind is PathKind.TEST and _THROWAWAY.search(posixpath.basename(path)):
        return True
    return bool(_PRODUCT.search(path) or (is_file and _LEFTOVER.fullmatch(path)))


def _is_computed(path: str) -> bool:
    return path.startswith("$") and "." not in path and path.strip("${}") not in ("f", "file")


def _shelving(call: Invocation) -> Change | None:
    reverses = "-R" in call.words or "--reverse" in call.words
    if call.name == "patch":
        return SetAside() if reverses else None
    if call.name != "git" or len(call.head) < 2:
        return None
    action = call.head[1]
    arguments = call.after(f"git {action}")
    if action == "stash":
        verb = arguments[0] if arguments and not arguments[0].startswith("-") else "push"
        return _STASH_VERBS.get(verb)
    reverts = {
        "revert": "--abort" not in arguments,
        "apply": reverses and "--check" not in arguments,
        "reset": "--hard" in arguments,
        "restore": "--staged" not in arguments or "--worktree" in arguments,
        "checkout": _checks_out_paths(arguments),
    }
    if action == "checkout" and any(word.startswith("stash") for word in arguments):
        return Restored()
    return SetAside() if reverts.get(action) else None


def _reverts_no_code(stage: Stage, cwd: str) -> bool:
    """`git restore README.md` leaves the fix where it is."""
    call = stage.call
    key = call.match(("git restore", "git checkout"))
    # In a second checkout every path reads as scratch, and that may be where the fix is undone.
    if not key or not is_project_file(stage.folder or ".", cwd):
        return False
    arguments = call.after(key)
    if "--" in arguments:
        arguments = arguments[arguments.index("--") + 1 :]
    paths = operands(arguments, ("-s", "--source"))[:_MAX_TARGETS]
    kinds = {classify_path(absolute(path, stage.folder), cwd) for path in paths}
    return bool(kinds) and kinds <= {PathKind.DOCS, PathKind.SCRATCH}


def _checks_out_paths(arguments: tuple[str, ...]) -> bool:
    if not {"-b", "-B", "--orphan", "--track", "-t"}.isdisjoint(arguments):
        return False
    names = operands(arguments)
    if "--" in arguments or len(names) > 1:
        return True
    return any(
        (_FILE_NAME.search(name) or _SOURCE_FOLDER.match(name))
        and not _BRANCH.match(name)
        and not _REVISION.fullmatch(posixpath.basename(name))
        for name in names
    )


def _targets(call: Invocation, stage: Stage) -> tuple[list[str], list[str]]:
    """The paths that the program writes, and those that it removes."""
    name, arguments = call.name, call.words[1:]
    if name == "git" and call.head[1:2] in (("mv",), ("rm",), ("apply",)):
        name, arguments = call.head[1], call.after(f"git {call.head[1]}")
        if not {"--cached", "--check", "--stat"}.isdisjoint(arguments):
            return [], []
    fed = [_searched(stage.source)] if "xargs" in call.wrappers else []
    if name == "rm":
        return [], [path for path in operands(arguments) if path != "{}"] + fed
    if name == "tee":
        return [path for path in operands(arguments) if not _is_computed(path)], []
    if name in ("cp", "mv") and "-t" not in arguments:
        return _copied(name, operands(arguments))
    if name in ("patch", "apply", "apply_patch", "applypatch") and "--dry-run" not in arguments:
        return _patched(stage)
    if name == "find":
        return [], [searched(call)] if "-delete" in arguments else []
    if name == "str_replace_editor" and arguments[:1] != ("view",):
        return list(arguments[1:2]), []
    if _edits_in_place(name, arguments):
        scripted = _SCRIPT_OPTIONS | {"-E"} if name == "perl" else _SCRIPT_OPTIONS
        paths = [path for path in operands(arguments, scripted) if path]
        paths = paths[1:] if scripted.isdisjoint(arguments) else paths
        return [path for path in paths if path != "{}"] + fed, []
    if name == "python":
        return _written_by_script(f"{' '.join(arguments)}\n{stage.step.stdin}"), []
    return [], []


def _edits_in_place(name: str, arguments: tuple[str, ...]) -> bool:
    if name == "perl":
        return any(re.match(r"-[0-9lpna]*i", word) for word in arguments)
    return name == "sed" and has_flag(arguments, "i", "--in-place")


def _copied(name: str, paths: list[str]) -> tuple[list[str], list[str]]:
    if len(paths) < 2:
        return [], []
    *sources, target = paths
    is_folder = len(sources) > 1 or target.endswith(("/", "."))
    written = [posixpath.join(target, posixpath.basename(path)) for path in sources]
    return written if is_folder else [target], sources if name == "mv" else []


def _patched(stage: Stage) -> tuple[list[str], list[str]]:
    fed = stage.source.step.stdin if stage.source else ""
    files = _PATCHED_FILE.findall("\n".join((*stage.call.words, stage.step.stdin, fed)))
    written = [path for verb, path in files if verb != "Delete" and path != "/dev/null"]
    removed = [path for verb, path in files if verb == "Delete"]
    return (written, removed) if written or removed else ([_ANY_FILE], [])


def _searched(stage: Stage | None) -> str:
    return searched(stage.call) if stage and stage.call.name == "find" else _ANY_FILE


def _written_by_script(script: str) -> list[str]:
    if "open(" not in script and "write" not in script:
        return []
    script = script[:_LONGEST_SCRIPT]
    targets = [match["target"] for write in _INLINE_WRITES for match in write.finditer(script)]
    bound = dict(_BOUND_PATH.findall(script)) if targets else {}
    unknown = SOME_TEMPORARY_PATH if "tempfile" in script or "/tmp/" in script else _ANY_FILE
    paths = [
        target.lstrip("rf")[1:-1] if target[-1] in "'\"" else bound.get(target, unknown)
        for target in targets
    ]
    # Beside a temporary folder, a bare name is most likely joined to that folder.
    return [posixpath.join(unknown, path) for path in paths] if "tempfile" in script else paths
