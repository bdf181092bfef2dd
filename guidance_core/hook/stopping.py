"""Run `verify` for a stop, in a process that ends when this one does.

The plugin loads this outside its package, on any Python from 3.8.
"""

from __future__ import annotations

import json
import os
import select
import subprocess
import time
from pathlib import Path
from typing import Any

if __package__:
    from guidance_core.hook import installation
else:
    import installation  # type: ignore[no-redef, import-not-found]

# Only a backstop: that process keeps to the project's own limit.
MOST_SECONDS = 560
_FAILED = {"obstacle": "Nothing was verified: `verify` ended with no answer."}


def verify(request: bytes, home: str, root: str, folder: str, session: str) -> dict[str, Any]:
    """What to tell the server. Raises KeyboardInterrupt once the engine no longer waits."""
    if not (python := installation.python(home)):
        return {"lacks_leave": True}
    entries = [str(int(entry)) for entry in json.loads(request)["condensate_verify"]]
    words = [
        python,
        *installation.FLAGS,
        "guidance_core.verify.at_stop",
        home,
        root,
        folder,
        session,
    ]
    # It takes the end of its input for our death.
    child = subprocess.Popen([*words, *entries], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdin and child.stdout
    waiting, parent = select.poll(), os.getppid()
    waiting.register(child.stdout, select.POLLIN)
    # With no events asked for, only a reader that has gone is reported.
    waiting.register(1, 0)
    give_up = time.monotonic() + MOST_SECONDS
    while child.stdout.fileno() not in (ready := dict(waiting.poll(100))):
        if ready or os.getppid() != parent:
            raise KeyboardInterrupt
        if time.monotonic() > give_up:
            return _FAILED
    try:
        return dict(json.loads(child.stdout.readline()))
    except ValueError:
        return _FAILED


def note_mention(told: dict[str, Any], answer: bytes) -> None:
    """A stop that is sent back shows no verdict line, so the person has yet to hear of `allow`."""
    if told.get("mention") and b"condensate allow" in answer:
        Path(told["mention"]).parent.mkdir(mode=0o700, exist_ok=True)
        Path(told["mention"]).touch()
