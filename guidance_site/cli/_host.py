"""What the host's commands share."""

import logging
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from host_app import agents, threads
from host_app.running import choice, hub
from host_app.threads import Thread

# What a bare --agent stands for. No agent can have this name.
PICK = "?"
# Not 1, on which a script might send the reply again.
UNSURE = 3


@contextmanager
def hosting() -> Iterator[None]:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("host_app").setLevel(logging.INFO)
    try:
        yield
    except BrokenPipeError:
        # As under `| head`. Click ends quietly on it.
        raise
    except (Refused, OSError) as error:
        raise click.ClickException(plain(str(error))) from None


def plain(text: str) -> str:
    """An agent's words must not steer the user's terminal."""
    return "\n".join(map(one_line, text.split("\n")))


def place(project: str, branch: str) -> str:
    return " · ".join(filter(None, (project, branch)))


def tell(text: str) -> None:
    """On stderr, so that stdout holds only the agent's output or the thread's id."""
    click.echo(plain(text).rstrip(), err=True)


def load_config() -> agents.Config:
    config = agents.load(str(Path.cwd()))
    for problem in config.problems:
        tell(problem)
    return config


def choose(config: agents.Config, name: str | None) -> str:
    """The agent or preset that was named or picked, else the remembered one."""
    if name != PICK:
        name = name or choice.remembered(config)
        config.resolve(name)
        return name
    names = list(dict.fromkeys([*config.agents, *config.presets]))
    if not sys.stdin.isatty():
        raise Refused(f"There is no terminal to pick in. Name one of: {', '.join(names)}.")
    for number, listed in enumerate(names, 1):
        entry = config.agents.get(listed)
        remark = (
            "preset" if not entry else "" if shutil.which(entry.command[0]) else "not installed"
        )
        tell(f"{number:3}  {listed}  {remark}".rstrip())
    remembered = choice.remembered(config)
    default = names.index(remembered) + 1 if remembered in names else None
    picked: int = click.prompt("Agent", default, type=click.IntRange(1, len(names)), err=True)
    return names[picked - 1]


def for_each(thread_ids: tuple[str, ...], act: Callable[[Thread], str]) -> None:
    """One thread's refusal does not keep the others from their turn."""
    failed = unsure = False
    with hosting():
        for thread_id in dict.fromkeys(thread_ids):
            try:
                done = act(threads.find(thread_id))
            except (Refused, OSError) as error:
                tell(f"{thread_id}: {error}")
                failed = True
            else:
                click.echo(f"{thread_id}: {done}")
                unsure |= done == hub.UNSURE
    sys.exit(1 if failed else UNSURE if unsure else 0)
