"""Every engine's wiring."""

from guidance_core import engines
from guidance_core.wiring.spec import Wiring

WIRINGS: dict[str, Wiring] = {
    name: module.WIRING for name, module in engines.parts("wiring").items()
}
# A hook writes no bytecode, so `connect` must leave it for every module that a hook loads.
engines.parts("record")
