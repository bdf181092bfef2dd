"""A `package.json`: its scripts, its workspace, and the tools that run a script in each member."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any

from guidance_core.lib.text import json_object
from guidance_core.verify import steps
from guidance_core.verify.projects import ROOT, Command, Files, Project, Workspace, join, upwards
from guidance_core.verify.runners.base import Launch, Run, Runner
from guidance_core.verify.steps import Step

FAMILY = "javascript"
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
}
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_FOR_EACH_MEMBER = {
    "npm": ("npm", "test", "--workspaces", "--if-present"),
    "pnpm": ("pnpm", "-r", "test"),
    "yarn": ("yarn", "workspaces", "run", "test"),
    "bun": ("bun", "run", "--filter", "*", "test"),
}
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_FILTER_OPTIONS = (
    "--filter",
    "-F",
    "--workspace",
    "-w",
    "workspace",
    "--scope",
    "--projects",
    "-p",
)
_DELEGATES = re.compile(
    r"\b(turbo|nx|lerna|wsrun)\b|^pnpm .*(-r|--recursive|--filter|-F)\b|^bun .*--filter"
    r"|^yarn workspaces?\b|^npm .*( -ws?\b|--workspaces?\b)"
)
_RUNS_SEVERAL = ("npm-run-all", "npm-run-all2", "run-s", "run-p")
_OWN_CONFIG = re.compile(r"(jest|vitest)\.config\.\w+")


@dataclass(frozen=True)
class Call:
    """A package manager is asked for a script."""

    script: str
    folder: str
    arguments: Command


class Binary(Runner):
    """One step of a script, run by itself."""

    def prepare(self, run: Run) -> Launch:
        return list(self.command), variables(run.folder, run.copy.root)

    def read(self, run: Run) -> None:
        return None


def variables(package: Path, root: Path) -> dict[str, str]:
    """What a package manager gives a script."""
    above = [up for up in (package, *package.parents) if up.is_relative_to(root.parent)]
    bins = [str(up / "node_modules/.bin") for up in above]
    fields = manifest_in(package)
    return {
        "PATH": os.pathsep.join([*bins, *os.get_exec_path()]),
        "npm_lifecycle_event": "test",
        **{f"npm_package_{key}": str(fields.get(key, "")) for key in ("name", "version")},
    }


def manifest_in(package: Path) -> dict[str, Any]:
    file = package / "package.json"
    return json_object(file.read_text("utf-8-sig", "replace") if file.is_file() else "")


def scripts_of(manifest: dict[str, Any]) -> dict[str, str]:
    return {name: str(line) for name, line in _table(manifest, "scripts").items()}


def call_of(words: Sequence[str]) -> Call | None:
    if words[0] not in _MANAGERS or words[:2] == ("bun", "test"):
        return None
    folder, rest = ROOT, list[str]()
    given = iter(part for word in words[1:] for part in _parts(word, _FOLDER_OPTIONS))
    for word in given:
        if word in _FOLDER_OPTIONS and "--" not in rest:
            folder = next(given, ROOT)
        elif word not in ("--silent", "-s", "--if-present") and (rest or word[:1] != "-"):
            rest.append(word)
    script, *arguments = rest[rest[:1] in (["run"], ["run-script"]) :] or [""]
    return Call({"t": "test"}.get(script, script), folder, tuple(w for w in arguments if w != "--"))


def expand(script: str, arguments: Command, scripts: dict[str, str]) -> list[Step]:
    """The commands that a script comes to, through the others that it calls."""
    others = {name: line for name, line in scripts.items() if name != script}
    found = []
    for name in (f"pre{script}", script, f"post{script}"):
        given = Step(arguments).line() if name == script else ""
        for step in steps.of_line(f"{scripts[name]} {given}") if name in scripts else ():
            calls = _calls_in(step, others)
            inner = [one for call in calls for one in expand(call.script, call.arguments, others)]
            is_linter = step.is_linter and not any(
                s.may_run_tests and not s.is_linter for s in inner
            )
            found += [_within(step, one) for one in inner] if calls and not is_linter else [step]
    return found


def delegated(
    words: Command, folder: str, files: Files, projects: Collection[Project]
) -> list[tuple[str, Command]]:
    """For a command that runs a script in several packages: each one's folder and own command.

    Each is then run by us, so no cache of turbo's or nx's can answer for it.
    """
    call, found = call_of(words), [Step(words)]
    if call and not _DELEGATES.search(" ".join(words)):
        folder = join(folder, call.folder)
        found = expand(call.script, call.arguments, scripts_of(_manifest(files, folder)))
    members = [p for p in projects if p.family == FAMILY and p.workspace]
    members = [p for p in members if p.workspace and p.workspace.folder == folder]
    delegating = [step for step in found if _DELEGATES.search(" ".join(step.words))]
    chosen = [
        (member.folder, command)
        for step in delegating
        for member in members
        if _is_chosen(member, step.words) and (command := _command_in(member, step.words, files))
    ]
    # The root's own tests must not be lost beside them.
    own = [s for s in found if s not in delegating and not s.is_linter and s.may_run_tests]
    return chosen + [(folder, ("npx", "--no", *step.words)) for step in own if chosen]


def is_output(path: str) -> bool:
    return bool(re.search(r"(^|/)(dist|build|lib|out|esm?|cjs)(/|$)|\.[cm]?js$", path))


def manager_of(files: Files, folder: str) -> str:
    for up in upwards(folder):
        named = str(_manifest(files, up).get("packageManager")).partition("@")[0]
        locked = (name for lock, name in _LOCKS.items() if files.has(up, lock))
        if manager := named if named in _MANAGERS else next(locked, ""):
            return manager
    return "npm"


def projects(files: Files) -> Iterator[Project]:
    for folder in files.folders_with("package.json", "project.json"):
        manifest = _manifest(files, folder) or json_object(files.read(folder, "project.json"))
        workspace, manager = _workspace(files, folder), manager_of(files, folder)
        if not (workspace or files.has(folder, "package.json")):
            continue
        scripts = scripts_of(manifest)
        wanted = {k: str(v) for kind in _DEPENDENCIES for k, v in _table(manifest, kind).items()}
        linked = (re.match(r"(?:file|link|portal):(.*)", spec) for spec in wanted.values())
        needs = {f"./{join(folder, link[1])}" for link in linked if link}
        if workspace and not files.has(folder, "package.json"):
            # nx finds these in the imports, so it may use any.
            needs |= {f"./{other}" for other in files.folders_with("project.json")}
        command = _test_command(files, folder, manager, scripts, is_member=bool(workspace))
        yield Project(
            FAMILY,
            folder,
            command,
            name=str(manifest.get("name", "")),
            needs=frozenset(needs | (wanted.keys() if workspace else set())),
            sees_below=bool(command),
            workspace=workspace,
            build=(manager, "run", "build") if _is_library(manifest) else (),
        )


def _test_command(
    files: Files, folder: str, manager: str, scripts: dict[str, str], *, is_member: bool
) -> Command:
    for script in ("test", "test:unit", "test:run"):
        found = [step for step in expand(script, (), scripts) if not step.is_linter]
        found = [step for step in found if step.words[0] != "echo"]
        if any(_DELEGATES.search(" ".join(step.words)) for step in found) and not is_member:
            found = [s for s in found if s.may_run_tests and not _DELEGATES.search(s.shown)]
        if found and "no test specified" not in scripts.get(script, ""):
            # `bun test` is Bun's own runner, and not the script.
            is_short = script == "test" and manager != "bun"
            return (manager, "test") if is_short else (manager, "run", script)
    if files.has(folder, "project.json"):
        names = (path.removeprefix(f"{folder}/") for path in files.paths)
        if config := next(filter(None, map(_OWN_CONFIG.fullmatch, names)), None):
            return ("npx", config[1])
    return ()


def _is_library(manifest: dict[str, Any]) -> bool:
    return "build" in scripts_of(manifest) and not {"main", "exports", "bin"}.isdisjoint(manifest)


def _workspace(files: Files, folder: str) -> Workspace | None:
    for up in list(upwards(folder))[1:]:
        manifest = _manifest(files, up)
        globs = _table(manifest, "workspaces").get("packages", manifest.get("workspaces"))
        globs = list(map(str, globs)) if isinstance(globs, list) else []
        listed = re.search(r"(?ms)^packages:(.*?)(^\w|\Z)", files.read(up, "pnpm-workspace.yaml"))
        globs += re.findall(r"[!\w*.@][\w*./@-]*", re.sub("#.*", "", listed[1])) if listed else []
        globs += ["*"] if files.has(up, "nx.json") or files.has(up, "lerna.json") else []
        if _matches([os.path.relpath(folder, up)], globs):
            line = scripts_of(manifest).get("test", "")
            manager = manager_of(files, up)
            own = (manager, "run", "test") if manager == "bun" else (manager, "test")
            return Workspace(up, own if _DELEGATES.search(line) else _FOR_EACH_MEMBER[manager])
    return None


def _matches(names: Collection[str], globs: Collection[str]) -> bool:
    def is_hit(glob: str) -> bool:
        bare = glob.lstrip("!").removeprefix("./").rstrip("/").replace("**/", "*")
        return any(fnmatchcase(name, bare) for name in names)

    hits = [glob for glob in globs if is_hit(glob)]
    return bool(hits) and not any(glob.startswith("!") for glob in hits)


def _is_chosen(member: Project, words: Command) -> bool:
    parts = [part for word in words for part in _parts(word, _FILTER_OPTIONS)]
    filters = [value for option, value in pairwise(parts) if option in _FILTER_OPTIONS]
    # A filter by dependency or by commit chooses no fewer than those that the change touches.
    globs = ["*" if re.search(r"\.\.\.|\[", f) else one for f in filters for one in f.split(",")]
    globs += ["*"] if all(glob.startswith("!") for glob in globs) else []
    place = os.path.relpath(member.folder, member.workspace.folder if member.workspace else ROOT)
    return _matches([member.name, member.name.rpartition("/")[2], place], globs)


def _command_in(member: Project, words: Command, files: Files) -> Command:
    scripts = scripts_of(_manifest(files, member.folder))
    for word in re.split("[ ,=]", " ".join(words)):
        if word == "test":
            return member.command
        if word in scripts and "test" in word:
            return (manager_of(files, member.folder), "run", word)
    return ()


def _calls_in(step: Step, scripts: dict[str, str]) -> list[Call]:
    if step.words[0] in _RUNS_SEVERAL:
        globs = [word for word in step.words[1:] if word[:1] != "-"]
        return [
            Call(name, ROOT, ()) for glob in globs for name in scripts if fnmatchcase(name, glob)
        ]
    call = None if _DELEGATES.search(" ".join(step.words)) else call_of(step.words)
    is_own = call and call.script in scripts and call.folder == step.folder == ROOT
    return [call] if call and is_own else []


def _within(outer: Step, inner: Step) -> Step:
    """The inner one gets the variables that the outer one was given."""
    state, _, assignments = outer.prelude.rpartition("exit; ")
    exported = f"export {assignments}; " if assignments else ""
    return replace(inner, prelude=f"{state and state + 'exit; '}{exported}{inner.prelude}")


def _parts(word: str, options: Collection[str]) -> list[str]:
    return word.split("=", 1) if word.partition("=")[0] in options else [word]


def _manifest(files: Files, folder: str) -> dict[str, Any]:
    return json_object(files.read(folder, "package.json"))


def _table(manifest: dict[str, Any], key: str) -> dict[str, Any]:
    table = manifest.get(key)
    return table if isinstance(table, dict) else {}
