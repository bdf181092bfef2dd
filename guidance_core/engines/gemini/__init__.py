from guidance_core.engines.facts import Engine

ENGINE = Engine(
    title="Gemini CLI",
    commands=("gemini",),
    package="@google/gemini-cli",
    marks=("GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH"),
)
