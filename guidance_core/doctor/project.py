"""Whether a session that starts in this folder would get the project's `.condensate.toml`."""

import contextlib
from pathlib import Path

from guidance_core import project_file
from guidance_core.doctor.server import Report
from guidance_core.hook import introduction
from guidance_core.leave import Leave
from guidance_core.lib.errors import Refused
from guidance_core.lib.home import home
from guidance_core.verify.git import clone_of, root_of
from guidance_core.verify.proposing import commands_of, files_at

NAME = introduction.PROJECT_FILE


def examine_project(folder: Path) -> Report:
    """An empty report outside a repository, if the folder has no such file."""
    report, told = Report(), introduction.gather(str(folder))
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    saved, committed = _saved(root / NAME), told.get("config")
    if root != folder and (folder / NAME).exists():
        report.faults.append(f"{folder / NAME} is not read. Move it to {root}, and commit it.")
    if told.get("config_too_large"):
        limit = project_file.MOST_BYTES // 1024
        report.faults.append(f"The committed {NAME} is over {limit} KB. Shorten it, and commit.")
    elif isinstance(committed, str):
        _examine_text(committed, report, "As committed")
        if saved is not None and saved.split() != committed.split():
            report.facts.append(f"{NAME} has changes, which count once they are committed.")
            _examine_text(saved, report, "As saved")
    elif saved is not None:
        report.faults.append(f"{root / NAME} is not committed, so no session gets it. Commit it.")
        _examine_text(saved, report, "As saved")
    if committed is not None and (home() / introduction.WITHHELD).exists():
        report.facts.append("It is not sent, since you connected with --no-introduction.")
    with contextlib.suppress(Refused, OSError):
        report.facts.append(_leave(root_of(folder), committed))
    return report


def _leave(root: Path, committed: object) -> str:
    allowed = Leave(home(), clone_of(root)).commands()
    if allowed is None:
        return "This clone has no leave to run its tests at a stop. To give it: condensate allow"
    settings = project_file.parse(committed if isinstance(committed, str) else "")
    if set(commands_of(settings, files_at(root))) - set(allowed):
        return "This clone's leave is for other commands. To renew it: condensate allow"
    return "This clone has leave to run its tests at a stop."


def _saved(path: Path) -> str | None:
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            content = file.read(4 * project_file.MOST_BYTES)
    except OSError:
        return None
    return content.decode("utf-8-sig", "replace")


def _examine_text(text: str, report: Report, state: str) -> None:
    try:
        file = project_file.parse(text)
    except Refused as error:
        report.faults.append(f"{state}: {str(error).rstrip('.')}. Mend it, and commit.")
        return
    checks = f"the checks {', '.join(file.checks)}" if file.checks else "no checks"
    report.facts += [f"{state}, {NAME} has {checks}.", *file.warnings]
