"""Choose the suites that a change needs: from a command, the project's file, or its projects."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from guidance_core import project_file
from guidance_core.lib.errors import Refused
from guidance_core.verify import runners, steps
from guidance_core.verify.change import Change
from guidance_core.verify.kinds import Kind
from guidance_core.verify.languages import language_of
from guidance_core.verify.projects import (
    ROOT,
    Command,
    Files,
    Project,
    is_inside,
    join,
    needed_by,
    touched_by,
)
from guidance_core.verify.runners import Runner, npm
from guidance_core.verify.steps import Step


@dataclass(frozen=True)
class Suite:
    step: Step
    # Where its line starts, below the repository's root.
    start: str
    runner: Runner
    # A linter or a build. It can break, but it shows no fix.
    is_check: bool = False
    # The packages to build before each run.
    builds: tuple[Project, ...] = ()

    @property
    def folder(self) -> str:
        return join(self.start, self.step.folder)

    @property
    def name(self) -> str:
        return self.step.shown + ("" if self.folder == ROOT else f" (in {self.folder})")


@dataclass
class Plan:
    change: Change
    given: Command
    # Where `verify` was started.
    place: str

    @cached_property
    def origin(self) -> str:
        if self.given:
            return ""
        return f"From {project_file.NAME}" if self._configured else "Detected"

    @cached_property
    def suites(self) -> list[Suite]:
        commands = (
            [(self.place, self.given)] if self.given else self._configured or self._detected()
        )
        found = [suite for start, command in commands for suite in self._split(start, command)]
        if not found and (commands or not self.in_no_suite()):
            raise Refused(
                "No test command was found. Give it after `--`: `condensate verify -- make test`."
            )
        return list({suite.name: suite for suite in found}.values())

    @property
    def built_from(self) -> list[str]:
        """The changed files that a build may hold."""
        paths = [file.path for file in self.change.of_kind(Kind.SOURCE, Kind.TEXT)]
        return paths + [f.path for f in self.change.files if f.path.endswith((".java", ".kt"))]

    @cached_property
    def outdated(self) -> set[str]:
        """The packages whose build may hold changed source. A bundle holds those that it uses."""
        paths = (file.path for file in self.change.of_kind(Kind.SOURCE))
        return {p.folder for path in paths for p in self._touched_by(path) if p.build}

    def in_no_suite(self) -> list[str]:
        source = [file.path for file in self.change.of_kind(Kind.SOURCE) if file.new]
        return [
            path
            for path in source
            if (language := language_of(path)) and not self._is_run(path, language.family)
        ]

    def unbuilt(self, suite: Suite) -> tuple[Project, ...]:
        """The packages that the suite may use, and of which the copy has no build."""
        projects, folder = self._versions[-1], self._projects_folder(suite)
        built = [path for path in self.change.copy.carried if npm.is_output(path)]
        return tuple(
            needed
            for project in projects
            if project.folder == folder
            for needed in needed_by(project, projects)
            if needed.build
            if needed.folder in self.outdated or not any(is_inside(p, needed.folder) for p in built)
        )

    def _projects_folder(self, suite: Suite) -> str:
        return join(suite.folder, suite.runner.subfolder)

    def _is_run(self, path: str, family: str) -> bool:
        touched = [p for p in self._touched_by(path) if p.family == family]
        if not (self.given or self._configured):
            return any(project.command for project in touched)
        return any(
            not suite.runner.is_known
            or (
                suite.runner.family == family
                # One package's command says nothing of a sibling that it does not use.
                and not self._is_elsewhere(suite, touched)
            )
            for suite in self.suites
            if not suite.is_check
        )

    def _is_elsewhere(self, suite: Suite, touched: Collection[Project]) -> bool:
        folder = self._projects_folder(suite)
        is_a_project = any(project.folder == folder for project in self._versions[-1])
        return bool(is_a_project and touched) and not any(
            is_inside(project.folder, folder) for project in touched
        )

    @cached_property
    def _configured(self) -> list[tuple[str, Command]]:
        commands = []
        for name, line in self.change.settings.checks.items():
            if project_file.runs_tests(name):
                try:
                    commands.append((ROOT, steps.command_of(line)))
                except ValueError as error:
                    raise Refused(
                        f"The {name} check of {project_file.NAME} cannot be read: {error}."
                    ) from None
        return commands

    def _detected(self) -> list[tuple[str, Command]]:
        old, new = ({project.folder for project in version} for version in self._versions)
        # The base's command stands, so that a change cannot choose its own.
        chosen = {
            (project.family, project.folder): project
            for version in reversed(self._versions)
            for project in version
            if project.command and project in self._touched
        }
        commands = []
        for project in sorted(chosen.values(), key=lambda project: project.folder):
            if not ((workspace := project.workspace) and workspace.joint_command):
                commands.append((project.folder, project.command))
                continue
            members = [p for p in chosen.values() if p.workspace == workspace]
            everyone = [p for p in self._versions[-1] if p.workspace == workspace and p.selector]
            # A member that one of the trees lacks cannot be selected there.
            is_all = len(members) == len(everyone) or any(p.folder in old ^ new for p in members)
            selected = (*workspace.joint_command, *(w for p in members for w in p.selector))
            commands.append((workspace.folder, workspace.command if is_all else selected))
        return commands

    def _split(self, start: str, command: Command) -> Iterator[Suite]:
        """Each step of a line is judged, whatever became of the one before."""
        found, earlier = steps.of_command(command), list[str]()
        for number, step in enumerate(found, 1):
            folder = join(start, step.folder)
            if members := npm.delegated(step.words, folder, self.files[0], self._versions[-1]):
                touched = {project.folder for project in self._touched}
                for member, own in members:
                    yield from self._split(member, own) if member in touched else ()
                continue
            runner = runners.for_command(step.words, folder, self.files)
            is_last = number == len(found)
            prepares = not (runner.is_known or is_last or step.is_linter or step.may_run_tests)
            is_check = prepares or (not runner.is_known and step.is_linter and len(found) > 1)
            yield Suite(step.after(earlier), start, runner, is_check)
            for check in runner.checks:
                inside = join(folder, runner.subfolder)
                yield Suite(check, inside, npm.Binary(check.words), is_check=True)
            earlier += [step.line()] if prepares else []

    @cached_property
    def _touched(self) -> set[Project]:
        docs = self.change.of_kind(Kind.DOCS)
        files = [file for file in self.change.files if file not in docs]
        return {project for file in files for project in self._touched_by(file.path)}

    def _touched_by(self, path: str) -> set[Project]:
        return {project for version in self._versions for project in touched_by(path, version)}

    @cached_property
    def _versions(self) -> Sequence[list[Project]]:
        return [runners.projects_in(files) for files in self.files]

    @cached_property
    def files(self) -> tuple[Files, Files]:
        """As the base has them, and as they are now."""
        change, root = self.change, self.change.copy.repository.root
        listed = change.copy.git("ls-tree", "-r", "-z", "--name-only", change.snapshot)
        now, changed = set(listed.split("\0")[:-1]), {file.path: file for file in change.files}
        before = (now - changed.keys()) | {path for path, file in changed.items() if file.old}

        def old_text(path: str) -> str | None:
            return change.text(changed[path].old) if path in changed else None

        return Files(root, before, old_text), Files(root, now)
