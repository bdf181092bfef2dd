"""Build the command line that starts or restarts a thread's agent."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from guidance_core.engines import ENGINES
from guidance_core.lib.errors import Refused
from host_app.agents import environment
from host_app.agents.config import LOOP, Config
from host_app.agents.entries import Agent
from host_app.agents.launchers import launchers
from host_app.status import Launch, can_run
from host_app.threads import Thread

# Linux's limit for one argument, without its closing NUL.
MAX_ARGUMENT_BYTES = 128 * 1024 - 1
_TASK = "task.txt"


def launch(
    config: Config,
    thread: Thread,
    task: str | None,
    inherited: Mapping[str, str],
    *,
    headless: bool,
    follows_up: bool = False,
) -> Launch:
    """`task` is None for a restart, and empty for a start without one.

    With `follows_up`, it is the next message of a ready-made agent's conversation.
    """
    config.check_withholding()
    agent = config.agents[config.resolve(thread.agent).agent]
    _check(thread, task)
    env = environment.build(config.settings, agent, thread, inherited, headless=headless)
    # The task, if it is not among the arguments and must still be delivered.
    aside = ""
    if not agent.ready_made:
        argv = _from_templates(agent, thread, task)
        if agent.task == "type" and "{task}" not in agent.command:
            aside = task or ""
    elif thread.agent == LOOP:
        argv = [*agent.command, "--thread", thread.id]
        argv += ["--once"] * headless + ["--resume"] * (task is None)
        argv += [f"--follow-up={task}"] * follows_up
    else:
        argv, aside = _for_engine(thread, task, env, headless=headless)
    _check_argv(argv, thread, env)
    if engine := launchers().get(Path(argv[0]).name):
        argv = engine.wire(argv, env, thread)
    if headless and aside:
        thread.write(_TASK, aside)
        argv, aside = ["/bin/sh", "-c", 'exec "$@" < "$0"', str(thread.folder / _TASK), *argv], ""
    sends_the_task = agent.task != "none" or "{task}" in agent.command
    return Launch(
        argv=argv,
        env=env,
        cwd=thread.cwd,
        typed=aside,
        has_task=task is None or bool(aside or (task and sends_the_task)),
        working=agent.working,
        waiting=agent.waiting,
        submit=agent.submit,
        settle_ms=int(agent.settle_ms),
    )


def _for_engine(
    thread: Thread, task: str | None, env: dict[str, str], *, headless: bool
) -> tuple[list[str], str]:
    engine = launchers()[thread.agent]
    if headless and not (task and task.strip()):
        raise Refused(f"The brief is empty, and {thread.agent} needs one to run headless.")
    argv = engine.command(thread, env, headless=headless)
    if not task:
        return argv, ""
    words = engine.task_arguments(task, headless=headless)
    if words is None or (headless and any(map(_is_too_long, words))):
        return argv, task
    return argv + words, ""


def _from_templates(agent: Agent, thread: Thread, task: str | None) -> list[str]:
    values = {"{task}": task or "", "{model}": thread.model, "{thinking}": thread.thinking}

    def fill(template: Iterable[str]) -> list[str]:
        return [values.get(word, word) for word in template if values.get(word) != ""]

    if task is None and (argv := fill(agent.resume)):
        return argv
    templates = [*agent.command]
    for placeholder, addition in (("{model}", agent.model), ("{thinking}", agent.thinking)):
        if values[placeholder] and placeholder not in agent.command:
            templates += addition
    argv = fill(templates)
    if task and agent.task == "argv" and "{task}" not in templates:
        argv += ["--", task] if task.startswith("-") and "--" not in argv else [task]
    return argv


def _check(thread: Thread, task: str | None) -> None:
    if "\0" in (task or ""):
        raise Refused("The brief holds a NUL, which no program can take as an argument.")
    for label, value in (("model", thread.model), ("level of thinking", thread.thinking)):
        if value.startswith("-") or not value.isprintable():
            raise Refused(f"{value[:40]!r} is not a {label}. Give a name that has no leading -.")
    if not Path(thread.cwd).is_dir():
        raise Refused(f"The thread's folder {thread.cwd} is gone. Restore it, or start a new one.")


def _is_too_long(word: str) -> bool:
    return len(os.fsencode(word)) > MAX_ARGUMENT_BYTES


def _check_argv(argv: list[str], thread: Thread, env: dict[str, str]) -> None:
    if not argv:
        raise Refused(f"The command of agent {thread.agent!r} is empty without its placeholders.")
    if too_long := next(filter(_is_too_long, argv), None):
        raise Refused(
            f"The brief has {len(os.fsencode(too_long)):,} bytes, and an argument holds at most "
            f"{MAX_ARGUMENT_BYTES:,}. Save it in a file, and name that file in a short brief."
        )
    program = argv[0]
    if not can_run(program, thread.cwd, env):
        engine = ENGINES.get(program)
        remedy = (
            f"Install it with: npm install -g {engine.package}"
            if engine
            else "Install it, or mend the agent's command."
        )
        fault = "is not a program that can be run" if "/" in program else "is not on PATH"
        raise Refused(f"Agent {thread.agent!r} needs {program}, which {fault}. {remedy}")
