from guidance_core.engines.facts import Engine

ENGINE = Engine(
    title="Claude Code",
    commands=("claude",),
    package="@anthropic-ai/claude-code",
    marks=(
        "CLAUDECODE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_MESSAGING_*",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_ENV_FILE",
    ),
    editor_marks=("CLAUDE_CODE_SSE_PORT",),
)
