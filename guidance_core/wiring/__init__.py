"""What each engine's settings need to reach the server, and the editing of those files.

A module here that has an `ENGINE` is one that `condensate connect` knows, by the module's name.
"""

import importlib
import pkgutil

from guidance_core.wiring.spec import Engine

ENGINES: dict[str, Engine] = {
    name: module.ENGINE
    for _, name, _ in pkgutil.iter_modules(__path__)
    if hasattr(module := importlib.import_module(f"{__name__}.{name}"), "ENGINE")
}
