"""How to start each agent CLI, headless, against the scripted model.

A module's `launch` takes the scratch home, the project, the model's URL and the prompt, and returns
the CLI's arguments and variables. Nothing here names Condensate's hooks or its MCP server: only
`condensate connect` wires those.
"""

import json

FAKE_KEY = "not-a-real-key"


def add_settings(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))
