"""How to start each agent CLI, headless, against the scripted model.

Nothing here names Condensate's hooks or its MCP server: only `condensate connect` wires those.
"""

import json

FAKE_KEY = "not-a-real-key"


def add_settings(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def claude(home, project, model_url, prompt):
    # What a user's answers to the dialogs on trust and on a project's MCP server leave behind.
    answers = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["condensate"]}
    add_settings(home / ".claude.json", {"projects": {str(project): answers}})
    arguments = ["--permission-mode", "default"]
    arguments += ["--allowedTools", "Bash,Read,Write,Edit,mcp__condensate"]
    return [*arguments, "-p", "--", prompt], {
        "ANTHROPIC_BASE_URL": model_url,
        "ANTHROPIC_API_KEY": FAKE_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        "CLAUDE_CODE_ENABLE_TASKS": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }


# Each entry takes the scratch home, the project, the model's URL and the prompt, and returns the
# CLI's arguments and variables. Every story runs on every entry.
LAUNCHERS = {"claude": claude}
