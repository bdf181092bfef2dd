"""Which agent or preset runs a thread that names none."""

from guidance_core.lib.private_files import write_private
from host_app import agents, threads


def remembered(config: agents.Config) -> str:
    """The last one chosen, else the first engine that is installed, else our own loop."""
    path = threads.root() / "choice"
    name = path.read_text().strip() if path.exists() else ""
    # One whose entry has a fault is still the choice: another agent must not get its task.
    if name in config.agents or name in config.presets or name in config.skipped:
        return name
    return agents.default_agent()


def remember(name: str) -> None:
    threads.root().mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(threads.root() / "choice", name)
