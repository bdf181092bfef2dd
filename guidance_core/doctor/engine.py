"""Whether each engine's events would reach the server from this folder."""

import json
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from guidance_core.client import Client
from guidance_core.doctor import policies, round_trip, versions
from guidance_core.doctor.entries import Inspection
from guidance_core.doctor.project import examine_project
from guidance_core.doctor.server import Report, examine_server
from guidance_core.lib.home import home
from guidance_core.lib.text import count
from guidance_core.wiring import ENGINES, claude
from guidance_core.wiring.jsonc import read_settings
from guidance_core.wiring.spec import File, Json, Server, WiringError

GOT_THROUGH = "A test event went through, and was answered."
OUTDATED = "An earlier release wired it: sessions get no project name, checks or verdict line."


@dataclass
class EngineReport(Report):
    is_installed: bool = False
    is_connected: bool = False
    handlers: list[Json] = field(default_factory=list)
    # The command that renews each scope that 0.1.0 wired.
    renewals: list[str] = field(default_factory=list)


def examine_all(client: Client, only: str | None) -> Iterator[tuple[str, Report]]:
    """The server, the project, then the named engine or each one installed or connected."""
    health = examine_server(client)
    yield "Server", health
    project = examine_project(Path.cwd())
    if project.facts or project.faults:
        yield "Project", project
    server = Server(client.url, home(), client.token)
    names = [only] if only else ENGINES
    # A CLI can take seconds to tell its version.
    with ThreadPoolExecutor() as pool:
        found = dict(zip(names, pool.map(versions.installed, names), strict=True))
    reports = {name: examine(name, server, found[name], is_up=bool(health.heard)) for name in names}
    any_connected = any(report.is_connected for report in reports.values())
    shown = {name: r for name, r in reports.items() if only or r.is_installed or r.is_connected}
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
    engine, folder = ENGINES[name], Path.cwd()
    report = EngineReport(is_installed=bool(found))
    report.facts += [
        f"`{command}` is version {found[command]}." for command in found if found[command]
    ]
    own, project = engine.scopes(server, project=False)
    scopes = {f"condensate connect {name}": own, f"condensate connect {name} --project": project}
    undos = [
        f"{connect} --remove"
        for connect, files in scopes.items()
        if _examine_scope(files, connect, server, report, is_up=is_up, is_project=files is project)
    ]
    if name == "claude" and (plugin := claude.plugin_folder(folder)):
        _examine_plugin(plugin, report, is_up=is_up)
        undos.append(f"claude plugin uninstall {claude.PLUGIN}")
    # Of two copies of our OpenCode plugin, only one speaks.
    if len(undos) > 1 and name != "opencode":
        report.faults.append(
            "It is connected twice, so events may arrive twice. "
            f"Keep one, and undo the rest: {' or '.join(f'`{undo}`' for undo in undos)}"
        )
    if report.is_connected:
        report.faults += [*engine.faults(folder), *policies.faults(name, folder, report.handlers)]
        if name == "opencode":
            report.faults += versions.opencode_faults(found, report.renewals)
        if not report.is_installed:
            report.facts.append(f"`{name}` is not on this shell's PATH.")
    return report


def _examine_scope(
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
            inspections.append(Inspection(file, server, is_up=is_up, is_project=is_project))
        except WiringError as error:
            report.faults.append(f"{error}. Mend the file, then run: {connect}")
    wired = [each for each in inspections if each.found]
    if not wired:
        return False
    report.is_connected = True
    report.facts.append(f"Connected in {' and '.join(str(each.file.path) for each in wired)}.")
    for each in inspections:
        report.handlers += [entry for section, _, entry in each.found if section == "hooks"]
        # 0.1.0 wrote one plugin for OpenCode, where there are now two.
        if each.found or not (each.file.path.suffix == ".js" and wired[0].is_outdated):
            report.faults += [f"{each.file.path}: {text}. Run: {connect}" for text in each.faults()]
    if any(each.is_outdated for each in inspections):
        report.facts.append(f"{OUTDATED} Run: {connect}")
        report.renewals.append(connect)
    if any(each.got_through for each in inspections):
        report.facts.append(GOT_THROUGH)
    elif is_up and not shutil.which("node") and any(e.file.path.suffix == ".js" for e in wired):
        report.facts.append("No test event was sent: running the plugin needs `node` on PATH.")
    return any(each.file.hooks for each in wired)


def _examine_plugin(folder: Path, report: EngineReport, *, is_up: bool) -> None:
    report.is_connected = True
    report.facts.append(f"Connected by the plugin in {folder}.")
    reinstall = (
        f"Run: claude plugin uninstall {claude.PLUGIN}; claude plugin install {claude.PLUGIN}"
    )
    try:
        hooks = json.loads((folder / "hooks/hooks.json").read_bytes())["hooks"]
        command = hooks["Stop"][0]["hooks"][0]["command"]
    except (OSError, ValueError, LookupError, TypeError):
        report.faults.append(f"The plugin's hooks are missing. {reinstall}")
        return
    manifest = read_settings(folder / ".claude-plugin/plugin.json")
    if versions.numbers(str(manifest.get("version", "0.2"))) < (0, 2):
        report.facts.append(f"{OUTDATED} Run: claude plugin update {claude.PLUGIN}")
    if not shutil.which("python3"):
        report.faults.append("The plugin needs `python3` on PATH. Install Python 3.8 or later.")
    elif is_up:
        if failure := round_trip.by_command(command, CLAUDE_PLUGIN_ROOT=str(folder)):
            report.faults.append(f"The plugin's hook {failure}. {reinstall}")
        else:
            report.facts.append(GOT_THROUGH)
        if failure := round_trip.by_mcp_relay(
            ["python3", "-I", "-S", f"{folder}/launch.py", "mcp"]
        ):
            report.faults.append(f"The plugin's MCP server {failure}. {reinstall}")


def _last_heard(time: datetime | None) -> str:
    if time is None:
        return "Never heard from."
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if (number := int(seconds // length)) > 0:
            return f"Last heard from {count(number, unit)} ago."
    return "Last heard from under a minute ago."
