"""pytest, and unittest suites through it."""

import json
from pathlib import Path

from guidance_core.verify.results import Results
from guidance_core.verify.runners.base import Launch, Run, Runner, read_rows


class Pytest(Runner):
    def prepare(self, run: Run) -> Launch:
        command, variables = super().prepare(run)
        files = None if run.wanted is None else list(map(str, run.units))
        return command, variables | {"CONDENSATE_VERIFY_FILES": json.dumps(files)}

    def read(self, run: Run) -> Results | None:
        return read_rows(run)


def recognise(command: tuple[str, ...], folder: Path) -> Runner | None:
    is_pytest = any(Path(word).name in ("pytest", "py.test") for word in command)
    return Pytest(command, narrows=True) if is_pytest else None
