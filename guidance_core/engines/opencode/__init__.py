from guidance_core.engines.facts import Engine

ENGINE = Engine(
    title="OpenCode",
    commands=("opencode", "opencode2"),
    package="opencode-ai",
    marks=("OPENCODE", "OPENCODE_PID"),
)
