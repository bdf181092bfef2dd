"""Whether each engine's events would reach the server from this folder."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from guidance_core.client import Client
from guidance_core.doctor import versions
from guidance_core.doctor.entries import Inspection
from guidance_core.doctor.project import examine_project
from guidance_core.doctor.server import Report, examine_server
from guidance_core.engines import ENGINES, parts
from guidance_core.lib.home import home
from guidance_core.lib.text import count
from guidance_core.wiring.known import WIRINGS
from guidance_core.wiring.spec import File, Json, Server, WiringError

GOT_THROUGH = "A test event went through, and was answered."
OUTDATED = "An earlier release wired it, or another installation."


@dataclass
class EngineReport(Report):
    # Of each of its commands that is on PATH. Empty for one that tells none.
    versions: dict[str, str] = field(default_factory=dict)
    is_connected: bool = False
    # Our hooks in its settings files.
    handlers: list[Json] = field(default_factory=list)


class Checks(Protocol):
    """An engine's `doctor.py`."""

    def faults(self, folder: Path, report: EngineReport) -> Iterable[str]:
        """Why it would skip sound wiring in this folder: sentences that name the fix."""

    def examine_plugin(self, folder: Path, report: EngineReport, *, is_up: bool) -> None:
        """Needed only where its wiring can find a plugin."""


def examine_all(client: Client, only: str | None) -> Iterator[tuple[str, Report]]:
    """The server, the project, then the named engine or each one installed or connected."""
    health = examine_server(client)
    yield "Server", health
    project = examine_project(Path.cwd())
    if project.facts or project.faults:
        yield "Project", project
    server = Server(client.url, home(), client.token)
    names = [only] if only else WIRINGS
    # A CLI can take seconds to tell its version.
    with ThreadPoolExecutor() as pool:
        found = dict(zip(names, pool.map(versions.installed, names), strict=True))
    reports = {name: examine(name, server, found[name], is_up=bool(health.heard)) for name in names}
    any_connected = any(report.is_connected for report in reports.values())
    shown = {name: r for name, r in reports.items() if only or r.versions or r.is_connected}
    for name, report in shown.items():
        if not (report.is_connected or report.faults):
            lines = report.facts if any_connected else report.faults
            lines.append(f"It is not connected. Run: condensate connect {name}")
        if health.heard:
            report.facts.append(_last_heard(health.heard.get(name)))
        yield ENGINES[name].title, report
    if not shown:
        fault = (
            f"None is connected, and none of {', '.join(ENGINES)} is on PATH. "
            "Install one, then run: condensate connect"
        )
        yield "Engines", Report(faults=[fault])


def examine(name: str, server: Server, found: dict[str, str], *, is_up: bool) -> EngineReport:
    """While the server or the token is at fault, no event is sent: each would only repeat that."""
    wiring, folder = WIRINGS[name], Path.cwd()
    checks: Checks | None = parts("doctor").get(name)
    report = EngineReport(versions=found)
    report.facts += [
        f"`{command}` is version {found[command]}." for command in found if found[command]
    ]
    own, project = wiring.scopes(server, project=False)
    scopes = {f"condensate connect {name}": own, f"condensate connect {name} --project": project}
    undos = [
        f"{connect} --remove"
        for connect, files in scopes.items()
        if _examine_scope(
            name, files, connect, server, report, is_up=is_up, is_project=files is project
        )
    ]
    if checks and (plugin := wiring.plugin(folder)):
        report.is_connected = True
        report.facts.append(f"Connected by the plugin in {plugin.folder}.")
        checks.examine_plugin(plugin.folder, report, is_up=is_up)
        undos.append(plugin.uninstall)
    if len(undos) > 1 and not wiring.speaks_once:
        report.faults.append(
            "It is connected twice, so events may arrive twice. "
            f"Keep one, and undo the rest: {' or '.join(f'`{undo}`' for undo in undos)}"
        )
    if report.is_connected:
        report.faults += checks.faults(folder, report) if checks else []
        if not report.versions:
            report.facts.append(f"`{name}` is not on this shell's PATH.")
    return report


def _examine_scope(
    name: str,
    files: Sequence[File],
    connect: str,
    server: Server,
    report: EngineReport,
    *,
    is_up: bool,
    is_project: bool,
) -> bool:
    """Whether this scope has hooks of ours."""
    inspections = []
    for file in files:
        try:
            inspections.append(Inspection(name, file, server, is_up=is_up, is_project=is_project))
        except WiringError as error:
            report.faults.append(f"{error}. Mend the file, then run: {connect}")
    wired = [each for each in inspections if each.found]
    if not wired:
        return False
    report.is_connected = True
    report.facts.append(f"Connected in {' and '.join(str(each.file.path) for each in wired)}.")
    for each in inspections:
        report.handlers += [entry for section, _, entry in each.found if section == "hooks"]
        report.faults += [f"{each.file.path}: {text}. Run: {connect}" for text in each.faults()]
    if any(each.is_outdated for each in inspections):
        report.facts.append(f"{OUTDATED} Run: {connect}")
    if any(each.got_through for each in inspections):
        report.facts.append(GOT_THROUGH)
    return any(each.file.hooks for each in wired)


def _last_heard(time: datetime | None) -> str:
    if time is None:
        return "Never heard from."
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if (number := int(seconds // length)) > 0:
            return f"Last heard from {count(number, unit)} ago."
    return "Last heard from under a minute ago."
