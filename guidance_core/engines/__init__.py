"""One adapter for each engine: its payload becomes an event, and decisions become its answer.

A module here that has an `ADAPTER` serves `/hooks/<its name>`.
"""

import importlib
import pkgutil

from guidance_core.engines.base import Adapter, BadPayload, Hook

__all__ = ["ADAPTERS", "Adapter", "BadPayload", "Hook"]

ADAPTERS: dict[str, Adapter] = {
    name: module.ADAPTER
    for _, name, _ in pkgutil.iter_modules(__path__)
    if hasattr(module := importlib.import_module(f"{__name__}.{name}"), "ADAPTER")
}
