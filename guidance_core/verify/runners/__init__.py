"""For each test runner: how to run some of its tests alone, and how to read its report."""

from pathlib import Path

from guidance_core.verify.runners import cargo, go, javascript, python
from guidance_core.verify.runners.base import Runner

__all__ = ["Runner", "for_command"]


def for_command(command: tuple[str, ...], folder: Path) -> Runner:
    for recognise in (python.recognise, javascript.recognise, go.recognise, cargo.recognise):
        if runner := recognise(command, folder):
            return runner
    return Runner(command)
