"""Which folders and hooks the user has told Codex to trust. This only reads.

The user's `config.toml` has a table `hooks.state."FILE:EVENT:GROUP:HANDLER"` for each hook that was
reviewed, with a digest of the hook as it was then.
"""

import hashlib
import json
import os
import re
import tomllib
from pathlib import Path

from guidance_core.wiring import merge
from guidance_core.wiring.jsonc import read_document, value_at
from guidance_core.wiring.spec import Json

_DEFAULT_TIMEOUT_SECONDS = 600


def codex_home() -> Path:
    named = os.environ.get("CODEX_HOME")
    return Path(named).resolve() if named else Path.home() / ".codex"


def our_hooks(path: Path) -> list[tuple[str, str, str]]:
    """The event of each, and the key and digest by which Codex knows it."""
    document = read_document(path)
    if not (document and value_at(document.value, "hooks")):
        return []
    hooks = []
    for location, handler in merge.our_entries(document):
        match location:
            case ("hooks", str(event), int(group), "hooks", int(index)):
                label = event_label(event)
                identity = document.value["hooks"][event][group] | {
                    "event_name": label,
                    "hooks": [{"async": False, "timeout": _DEFAULT_TIMEOUT_SECONDS} | handler],
                }
                hooks.append((event, f"{path}:{label}:{group}:{index}", hook_digest(identity)))
    return hooks


def event_label(event: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()


def hook_digest(identity: Json) -> str:
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def is_trusted(folder: Path, user: Json) -> bool:
    """The folder's own entry decides, else its repository's, else its main worktree's."""
    candidates = [folder, folder.resolve()]
    if root := next((up for up in (folder, *folder.parents) if (up / ".git").exists()), None):
        candidates.append(root)
        if (root / ".git").is_file():
            pointer = (root / ".git").read_text(errors="replace").removeprefix("gitdir:").strip()
            candidates.append(Path(pointer.partition("/.git/worktrees/")[0]))
    levels = (value_at(user, "projects", str(path), "trust_level") for path in candidates)
    return next(filter(None, levels), None) == "trusted"


def read_config(folder: Path) -> Json:
    try:
        return tomllib.loads((folder / "config.toml").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        # A file that does not parse is a fault of the wiring, and is reported as one.
        return {}
