"""The models' SDKs, which only the loop needs, come with the extra `loop`."""

import shlex
import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

from guidance_core.lib.errors import Refused

_SDKS = ("anthropic", "openai")
# `bin/condensate` keeps its own, which is not on PATH.
_CHECKOUTS_UV = Path(__file__).parents[2] / ".tools/uv"


def require() -> None:
    if not all(map(find_spec, _SDKS)):
        raise Refused(
            "The condensate loop needs the extra `loop`, which is not installed. "
            f"To add it, run:\n  {shlex.join(_install_words())}"
        )


def _install_words() -> list[str]:
    """It names the extra's packages, since no index has Condensate itself."""
    ours = distribution("condensate-guidance")
    requirements = (line.partition(";") for line in ours.requires or ())
    packages = [package.strip() for package, _, marker in requirements if "loop" in marker]
    # An environment that uv made has no pip.
    if (ours.read_text("INSTALLER") or "").strip() != "uv":
        return [sys.executable, "-m", "pip", "install", *packages]
    uv = str(_CHECKOUTS_UV) if _CHECKOUTS_UV.exists() else "uv"
    return [uv, "pip", "install", "--python", sys.executable, *packages]
