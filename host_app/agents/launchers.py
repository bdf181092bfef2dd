"""How each engine is started, resumed, read and wired for one run."""

from typing import Protocol

from guidance_core import engines
from host_app.threads import Thread


class Launcher(Protocol):
    """An engine's `launch.py`."""

    # What its screen shows while it works, and while it waits for an answer.
    WORKING: str
    WAITING: str

    def command(self, thread: Thread, env: dict[str, str], *, headless: bool) -> list[str]:
        """All but the task. It returns to the thread's conversation if there is one."""

    def task_arguments(self, task: str, *, headless: bool) -> list[str] | None:
        """None if the option parser would alter this task, which is then typed or piped."""

    def wire(self, argv: list[str], env: dict[str, str], thread: Thread) -> list[str]:
        """Add the hooks and the MCP server that its settings lack. It may add to `env`."""

    def last_reply(self, thread: Thread) -> str:
        """Empty if the thread has no conversation with this engine that can be read."""


def launchers() -> dict[str, Launcher]:
    """Loaded at first use, which on a server may never come."""
    return engines.parts("launch")


def last_reply(thread: Thread) -> str:
    """Each is asked, since an agent of the user's may run any engine under another name."""
    return next(filter(None, (each.last_reply(thread) for each in launchers().values())), "")
