"""pytest."""

import re
from pathlib import Path

from guidance_core.verify.results import Test
from guidance_core.verify.runners.base import Runner


class Pytest(Runner):
    family = "python"
    lists = True

    def choice_of(self, test: Test) -> Test:
        # Without its parameters or its subtest, whose ids may differ in another run.
        return Test(test.unit, re.split(r" ?\[", test.name)[0])


def recognise(command: tuple[str, ...], folder: Path) -> Runner | None:
    is_pytest = any(Path(word).name in ("pytest", "py.test") for word in command)
    return Pytest(command, narrows=True) if is_pytest else None
