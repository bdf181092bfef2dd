"""Maven and Gradle, by the JUnit XML that they write."""

import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from guidance_core.verify import junit
from guidance_core.verify.projects import Command, Files, Project, Workspace, join, upwards
from guidance_core.verify.results import WHOLE_COMMAND, Outcome, Results, Test
from guidance_core.verify.runners.base import Launch, Run, Runner, lines_of

_MAVEN_OPTIONS = (
    "--batch-mode",
    "--fail-at-end",
    "-Dmaven.test.failure.ignore=true",
    "-Dsurefire.skipAfterFailureCount=0",
    "-Dmaven.build.cache.enabled=false",
)
_MAY_BE_EMPTY = ("-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")
# Surefire's own choice of classes, which `-Dtest` would override.
_RUN_BY_DEFAULT = re.compile(r"Test.*|.*(Tests?|TestCase)")
_GRADLE_SETTINGS = """allprojects { tasks.withType(Test) {
    ignoreFailures = true
    outputs.upToDateWhen { false }
    if (it.hasProperty("failFast")) { failFast = false }
} }"""
_NOT_BUILT = re.compile(r"COMPILATION ERROR|Compilation failed|Failed to execute goal")
_CRASHED = re.compile(r"The forked VM terminated|Gradle Test Executor .* finished with non-zero")
_ERROR = re.compile(r"\[ERROR\] .*\.java|.*\.java:\d+: error|(\[ERROR\])? +(symbol|location):")


class Java(Runner):
    family = "java"
    builds_itself = True

    def read(self, run: Run) -> Results | None:
        sources = run.copy.git("ls-files", "-z", "*.java", "*.kt", "*.groovy").split("\0")

        @cache
        def file_of(group: str) -> str:
            outer = group.partition("$")[0].replace(".", "/")
            found = [path for path in sources if path.rpartition(".")[0].endswith(f"/{outer}")]
            return found[0] if len(found) == 1 else ""

        def locate(group: str, name: str) -> Test:
            file = file_of(group)
            return Test(file, f"{group.rpartition('.')[2] if file else group}::{name}")

        results = junit.read(sorted(run.copy.written_files("*/TEST-*.xml")), run.failures, locate)
        errors, is_built, has_crashed = "", True, False
        for line in lines_of(run.log):
            errors += line if _ERROR.match(line) and len(errors) < 2000 else ""
            is_built &= not _NOT_BUILT.search(line)
            has_crashed |= bool(_CRASHED.search(line))
        if results is None and not (errors or has_crashed):
            return Results() if is_built and run.wanted else None
        results = results or Results()
        results.status_cleared = True
        if has_crashed:
            results.cut_short.add("")
        elif errors and not is_built:
            # The modules before it have reported, and those after it were never built.
            results.add(WHOLE_COMMAND, run.failures.read(errors, outcome=Outcome.UNLOADED))
        return results


class Maven(Java):
    def prepare(self, run: Run) -> Launch:
        words = [word for word in self.command if word not in ("-ff", "--fail-fast")]
        names = [unit.stem for unit in run.units if _RUN_BY_DEFAULT.fullmatch(unit.stem)]
        chosen = [f"-Dtest={','.join(names) or 'NoSuchTest'}", *_MAY_BE_EMPTY] if run.wanted else []
        return [*words, *_MAVEN_OPTIONS, *chosen], {}


class Gradle(Java):
    def prepare(self, run: Run) -> Launch:
        settings = run.reports / "init.gradle"
        settings.write_text(_GRADLE_SETTINGS)
        words = [word for word in self.command if word != "--fail-fast"]
        # A daemon would outlive the run.
        return [*words, "--continue", "--no-daemon", "--no-build-cache", "-I", str(settings)], {}


def recognise(command: Command, folder: str, files: Files) -> Runner | None:
    program = Path(command[0]).name
    if program in ("gradle", "gradlew"):
        return Gradle(command)
    if program not in ("mvn", "mvnw"):
        return None
    poms = "".join(files.read(inner, "pom.xml") for inner in files.folders_with("pom.xml"))
    chooses = re.search(r"(?s)surefire-plugin((?!</plugin>).)*<(includes|excludes|suiteXml)", poms)
    return Maven(command, narrows=not (chooses or any("-Dtest" in word for word in command)))


def projects(files: Files) -> Iterator[Project]:
    for folder in files.folders_with("pom.xml"):
        pom = re.sub(r"(?s)<!--.*?-->", "", files.read(folder, "pom.xml"))
        top = _reactor(files, folder)
        command = (_program(files, top, "mvn"), "test")
        own = re.findall(r"<artifactId>\s*(.*?)\s*<", re.sub(r"(?s)<parent>.*?</parent>", "", pom))
        yield Project(
            Java.family,
            folder,
            () if "<modules>" in pom else command,
            name="".join(own[:1]),
            needs=frozenset(re.findall(r"<artifactId>\s*(.*?)\s*<", pom)),
            workspace=Workspace(top, command, (*command, "--also-make")),
            selector=() if "<modules>" in pom else ("-pl", folder.removeprefix(f"{top}/")),
        )
    builds = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
    folders = files.folders_with(*builds)
    for folder in folders:
        if not (files.has(folder, "pom.xml") or set(folders) & set(list(upwards(folder))[1:])):
            yield Project(Java.family, folder, (_program(files, folder, "gradle"), "test"))


def _reactor(files: Files, folder: str) -> str:
    for up in list(upwards(folder))[1:]:
        modules = re.findall(r"<module>\s*(.*?)\s*<", files.read(up, "pom.xml"))
        if folder in (join(up, module) for module in modules):
            return _reactor(files, up)
    return folder


def _program(files: Files, folder: str, name: str) -> str:
    """A Gradle build needs its own version. Maven's wrapper would only fetch what is installed."""
    wants_wrapper = name == "gradle" or not shutil.which(name)
    return f"./{name}w" if wants_wrapper and files.has(folder, f"{name}w") else name
