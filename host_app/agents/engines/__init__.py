"""How each engine is started, resumed, read from its screen and wired for one run."""

from typing import Protocol

from host_app.agents.engines import claude, codex, gemini, opencode
from host_app.threads import Thread


class Engine(Protocol):
    """What each module here provides."""

    # On npm.
    PACKAGE: str
    WORKING: str
    WAITING: str

    def command(self, thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
        """All but the task. It returns to the thread's conversation if there is one."""

    def task_arguments(self, task: str, *, headless: bool) -> list[str] | None:
        """None if the option parser would alter this task, which is then typed or piped."""

    def wire(self, argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
        """Add the hooks and the MCP server that its settings lack. It may add to `env`."""


ENGINES: dict[str, Engine] = {
    "claude": claude,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
}
