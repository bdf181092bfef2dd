from tests.e2e.engines import FAKE_KEY, add_settings


def launch(home, project, model_url, prompt):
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
