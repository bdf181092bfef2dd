"""A stand-in agent: it shows its task, asks a question, and echoes what it is told."""

import json
import os
import signal
import sys
from pathlib import Path

QUESTION = "Which <b>branch</b>?"
MENU = "Trust this folder?"


def configure(home):
    """Write the agents.json that runs this file."""
    command = [sys.executable, __file__]
    asker = {"command": command, "model": ["{model}"], "settleMs": 500, "waiting": MENU[:-1]}
    config = {
        "agentProfiles": {"asker": asker, "broken": {"command": command, "settleMs": 1}},
        "presets": {"quick": {"profile": "asker", "model": "small-1"}},
    }
    home.mkdir(mode=0o700, exist_ok=True)
    (home / "agents.json").write_text(json.dumps(config))


def _report(*names):
    sys.path.insert(0, str(Path(__file__).parents[2]))
    from guidance_core.client import Client
    from guidance_core.lib import home
    from tests.profiles.api import events

    client = Client(home.server_url(), home.client_token(), 30)
    for name in names:
        event = events.prompt() if name == "PROMPT" else getattr(events, name)
        client.call("/hooks/condensate", event | {"session_id": os.environ["CONDENSATE_SESSION"]})


if __name__ == "__main__":
    task = " ".join(sys.argv[1:])
    print(f"Task: {task}")
    if "prove" in task:
        _report("PROMPT", "RED", "EDIT", "GREEN")
    if "menu" in task:
        print(f"{MENU}\n> No, exit\n  Yes", flush=True)
    else:
        print(f"{QUESTION}\x1b]9;{QUESTION}\x07", flush=True)
    if "deaf" in task:
        signal.pause()
    for line in sys.stdin:
        print(f"Heard: {line.strip()}", flush=True)
