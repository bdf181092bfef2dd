from guidance_core.engines.facts import Engine

ENGINE = Engine(
    title="Codex",
    commands=("codex",),
    package="@openai/codex",
    marks=("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI"),
)
