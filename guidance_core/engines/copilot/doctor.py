"""Why Copilot CLI would skip sound wiring, or mishear it."""

from collections.abc import Iterator
from pathlib import Path

from guidance_core.doctor.engine import EngineReport
from guidance_core.doctor.versions import numbers
from guidance_core.engines.copilot.wiring import PROJECT_FOLDER, user_folder
from guidance_core.wiring.jsonc import read_settings

# The oldest that was seen to work. 1.0.60 drops the notes that come with a prompt.
OLDEST = "1.0.92"


def faults(folder: Path, report: EngineReport) -> Iterator[str]:
    for release in filter(None, report.versions.values()):
        if numbers(release) < numbers(OLDEST):
            yield (
                f"Its hooks differ before {OLDEST}, and this is {release}, so notes may be lost. "
                "Run: copilot update"
            )
    project = folder / PROJECT_FOLDER / "copilot"
    for path in (
        *(user_folder() / name for name in ("settings.json", "config.json")),
        *(project / name for name in ("settings.json", "settings.local.json")),
    ):
        if read_settings(path).get("disableAllHooks") is True:
            yield f"{path} switches all hooks off. Remove disableAllHooks."
