"""One module for each note. Each has a `RULE`, and needs no other registration."""

import importlib
import pkgutil

from guidance_core.judge.moment import NoteRule

NOTE_RULES: tuple[NoteRule, ...] = tuple(
    importlib.import_module(f"{__name__}.{module.name}").RULE
    for module in pkgutil.iter_modules(__path__)
)
