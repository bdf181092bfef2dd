"""One adapter for each engine: its payload becomes an event, and decisions become its answer."""

from profiles_app.engines.base import Adapter, BadPayload, Hook
from profiles_app.engines.claude import Claude
from profiles_app.engines.condensate import Condensate

__all__ = ["ADAPTERS", "Adapter", "BadPayload", "Hook"]

ADAPTERS: dict[str, Adapter] = {"claude": Claude(), "condensate": Condensate()}
