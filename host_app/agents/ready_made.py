"""The agents that need no entry in a file."""

import shutil
import sys

from host_app.agents.engines import ENGINES
from host_app.agents.entries import Agent

ENGINE_NAMES = tuple(ENGINES)
LOOP = "condensate"


class ReadyMade(Agent):
    ready_made = True


AGENTS: dict[str, Agent] = {
    name: ReadyMade(command=(name,), working=engine.WORKING, waiting=engine.WAITING)
    for name, engine in ENGINES.items()
} | {
    LOOP: ReadyMade(
        # -P keeps a project's own modules from shadowing ours.
        command=(sys.executable, "-P", "-m", "host_app.loop"),
        working=r"^working\.\.\.\s*\Z",
        waiting=r"^.*\[y/N\]\s*\Z",
        settle_ms=1000,
    )
}


def default_agent() -> str:
    """The first engine that is installed, else our own loop."""
    return next(filter(shutil.which, ENGINE_NAMES), LOOP)
