"""One folder for each engine, found by looking. Each part is optional, and loaded when asked for.

__init__.py     `ENGINE`: the facts of an agent CLI
adapter.py      `ADAPTER`: serves `/hooks/NAME`. A payload becomes an event, decisions an answer
wiring.py       `WIRING`: what `connect` writes (`wiring.spec.Wiring`)
doctor.py       why the engine would skip that wiring (`doctor.engine.Checks`)
launch.py       how `run` starts it (`host_app.agents.launchers.Launcher`)
transcript.py   how `replay` reads its past sessions (`replay.transcripts.EngineReader`)
record.py       what the forwarder does for it on the agent's machine (`hook.forward.record_reader`)
"""

import importlib
import pkgutil
from functools import cache
from typing import TYPE_CHECKING, Any

from guidance_core.engines.facts import Engine

if TYPE_CHECKING:
    from guidance_core.engines.base import Adapter, BadPayload, Hook

    ADAPTERS: dict[str, Adapter]

__all__ = ["ADAPTERS", "ENGINES", "Adapter", "BadPayload", "Hook", "parts"]

_FOLDERS = {
    found.name: importlib.import_module(f"{__name__}.{found.name}")
    for found in pkgutil.iter_modules(__path__)
    if found.ispkg
}
ENGINES: dict[str, Engine] = {
    name: folder.ENGINE for name, folder in _FOLDERS.items() if hasattr(folder, "ENGINE")
}


@cache
def parts(part: str) -> dict[str, Any]:
    """The module of this name, from each engine that has one."""
    return {
        name: importlib.import_module(f"{folder.__name__}.{part}")
        for name, folder in _FOLDERS.items()
        if any(found.name == part for found in pkgutil.iter_modules(folder.__path__))
    }


@cache
def _adapters() -> "dict[str, Adapter]":
    return {name: module.ADAPTER for name, module in parts("adapter").items()}


if not TYPE_CHECKING:

    def __getattr__(name):
        """These load the judge, which `connect`, `doctor` and `run` have no use for."""
        if name == "ADAPTERS":
            return _adapters()
        if name in ("Adapter", "BadPayload", "Hook"):
            return getattr(importlib.import_module(f"{__name__}.base"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
