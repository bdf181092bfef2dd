from guidance_core.engines.facts import Engine

ENGINE = Engine(
    title="Copilot CLI",
    commands=("copilot",),
    package="@github/copilot",
    marks=(
        "COPILOT_CLI",
        "COPILOT_AGENT_SESSION_ID",
        "COPILOT_CLI_BINARY_VERSION",
        "COPILOT_CLI_RESOLVED_DIST_DIR",
        "COPILOT_HOOK_DIR",
        "COPILOT_PROJECT_DIR",
    ),
)
