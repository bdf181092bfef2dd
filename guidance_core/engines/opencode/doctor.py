"""Why OpenCode would not load our plugin."""

import os
from collections.abc import Iterator
from pathlib import Path

from guidance_core.doctor.engine import EngineReport
from guidance_core.doctor.versions import numbers

# Before this, a plugin could not have the default export that version 2 needs.
OLDEST = "1.3.4"


def faults(folder: Path, report: EngineReport) -> Iterator[str]:
    for release in report.versions.values():
        if not release or numbers(release) >= (2,):
            continue
        if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            yield f"OPENCODE_PURE is set, so OpenCode {release} loads no plugin. Unset it."
        # A preview build is numbered 0.0.0.
        elif (0, 0, 0) < numbers(release) < numbers(OLDEST):
            yield (
                f"The plugin needs OpenCode {OLDEST} or later, and this is {release}. "
                "Run: opencode upgrade"
            )
