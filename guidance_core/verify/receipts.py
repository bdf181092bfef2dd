"""The verdicts that a project's trees have had, so that a stop need not get one again.

They lie beside the copy, where an agent's sandbox can write. They hold no output and no code.
"""

import json
import time
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from guidance_core.findings import Finding
from guidance_core.lib.private_files import write_private
from guidance_core.verify import scratch
from guidance_core.verify.verdict import SuiteCounts, TriedPlace, Verdict

# What is installed may change under the same tree.
_KEPT_SECONDS = 24 * 3600


def folder_of(root: Path) -> Path:
    return scratch.beside_the_copy(root, "receipts")


def any_for(root: Path) -> bool:
    return any(map(_is_fresh, folder_of(root).glob("*.json")))


def keep(root: Path, base: str, tree: str, verdict: Verdict) -> None:
    folder = folder_of(root)
    suites = [
        replace(suite, error=suite.error and "It could not be judged.") for suite in verdict.suites
    ]
    kept = asdict(replace(verdict, failures={}, code={}, suites=suites))
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        write_private(folder / f"{base}-{tree}.json", json.dumps(kept))
        for other in folder.parent.glob("*.receipts/*"):
            if not _is_fresh(other):
                other.unlink()


def find(root: Path, base: str, tree: str) -> Verdict | None:
    path = folder_of(root) / f"{base}-{tree}.json"
    try:
        kept = json.loads(path.read_bytes())
        kept["tests"] = {kind: kept["tests"][kind] for kind in Finding}
        kept["suites"] = [SuiteCounts(**suite) for suite in kept["suites"]]
        kept["places"] = [TriedPlace(**place) for place in kept["places"]]
        return Verdict(**kept) if _is_fresh(path) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _is_fresh(path: Path) -> bool:
    return path.stat().st_mtime > time.time() - _KEPT_SECONDS
