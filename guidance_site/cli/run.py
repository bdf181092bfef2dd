import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import click

from guidance_core import findings, project_file
from guidance_core.client import ClientError
from guidance_core.hook import introduction, local_server
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.project_checks import EXEMPT
from guidance_core.lib.errors import Refused
from guidance_core.lib.home import home, server_url
from guidance_core.verify import Verdict, report, verify
from guidance_core.verify.verdict import EXIT_STATUSES, Ruling
from guidance_site.cli import _host, _recording
from guidance_site.cli._host import tell
from host_app import terminal, threads
from host_app.agents import environment
from host_app.running import choice, foreground, hub, starting, steering, verifying
from host_app.status import State, Status
from host_app.threads import Thread

UNPROVEN = 3
POLL_SECONDS = 0.5


@click.command()
@click.argument("brief")
@click.option("--kind", help="The guidance profile: review, build, bugfix, explore or your own.")
@click.option(
    "--type",
    "thread_type",
    type=click.Choice(list(steering.KIND_OF_TYPE)),
    help="The thread's type, from which the kind follows.",
)
@click.option(
    "--agent",
    is_flag=False,
    flag_value=_host.PICK,
    metavar="[NAME]",
    help="An agent or a preset, remembered for next time. With no name, pick from a list.",
)
@click.option("--model", default="", help="The agent's model.")
@click.option("--thinking", default="", help="The agent's level of thinking.")
@click.option("--worktree", is_flag=True, help="Work in a new git worktree.")
@click.option(
    "--verify",
    "verifies",
    is_flag=True,
    help="Verify its change at each stop, as `allow` would have it, and exit by that verdict.",
)
@click.option("--detach", is_flag=True, help="Print the thread's id, and leave the agent running.")
@click.option("--headless", is_flag=True, help="Do not attach, even in a terminal.")
@click.option("--yes", is_flag=True, help="Let the condensate loop run commands without asking.")
def command(
    brief: str,
    kind: str | None,
    thread_type: str | None,
    agent: str | None,
    model: str,
    thinking: str,
    worktree: bool,
    verifies: bool,
    detach: bool,
    headless: bool,
    yes: bool,
) -> None:
    """Start an agent on BRIEF, under the profile for its kind of task.

    Exits 0 when the work is proven or has nothing to prove, 3 when its checklist or the project's
    checks are not met, 4 when it needs review, and 1 when the agent failed.
    With --verify, that verdict decides, and 1 can also mean no verdict.
    Put -- before a BRIEF that starts with -, or give - to read it from stdin.
    """
    if verifies and detach:
        raise click.UsageError("--verify waits for the agent, so it cannot go with --detach.")
    attaches = sys.stdin.isatty() and sys.stdout.isatty() and not (headless or detach)
    with _host.hosting(), ExitStack() as run:
        config = _host.load_config()
        name = _host.choose(config, agent)
        order = starting.Order(
            brief=os.fsdecode(sys.stdin.buffer.read()) if brief == "-" else brief,
            cwd=str(Path.cwd()),
            session_name=_session_name(),
            kind=kind or "",
            type=thread_type or "",
            agent=name,
            model=model,
            thinking=thinking,
            worktree=worktree,
            unattended=yes,
            verifies=verifies,
            url=os.environ.get("CONDENSATE_URL", "").rstrip("/"),
            token=os.environ.get("CONDENSATE_TOKEN", "").strip(),
        )
        _start_server()
        entry = config.agents[config.resolve(name).agent]
        if entry.ready_made and not (detach or attaches):
            ready = starting.prepared(order, os.environ, steering.within_the_wait, headless=True)
            with ready as (thread, launch):
                run.enter_context(verifying.with_leave(thread))
                _announce(thread, agent and name)
                status = foreground.run(thread, launch)
        else:
            thread = starting.start(order, os.environ)
            run.enter_context(verifying.with_leave(thread))
            _announce(thread, agent and name)
            if detach:
                click.echo(thread.id)
                return
            status = _attach(thread) if attaches else _wait(thread)
        if _has_failed(status):
            sys.exit(1)
        sys.exit(_verify(thread, attaches=attaches) if verifies else _exit_by_proof(thread))


def _start_server() -> None:
    """The agent starts either way."""
    try:
        if local_server.ensure_running(str(home())):
            tell(f"Started the server on {server_url()}. To end it: condensate serve --stop")
    except local_server.NotStarted:
        log = home() / local_server.LOG
        tell(f"The server did not start, so this run has no guidance. See {log}.")


def _session_name() -> str:
    """The user's name for the session. An agent that runs this command hands down its own."""
    name = os.environ.get("CONDENSATE_SESSION", "").strip()
    if not name or name in threads.ids():
        return ""
    if not (name.isascii() and name.isprintable()):
        raise Refused("CONDENSATE_SESSION must be one line of ASCII.")
    if environment.is_inside_an_agent(os.environ) or hub.live_with_session(name):
        tell(f"The session {name} is another agent's, so this one is named by its thread.")
        return ""
    return name


def _announce(thread: Thread, chosen: str | None) -> None:
    if chosen:
        choice.remember(chosen)
    place = f" on {_host.place(thread.project, thread.branch)}" if thread.project else ""
    folder = f" in {thread.cwd}" if thread.worktree else ""
    tell(f"Thread {thread.id} runs {thread.agent}{place}{folder}.")


def _attach(thread: Thread) -> Status:
    try:
        argv, env = terminal.attach_command(thread)
        subprocess.run(argv, env=env)
    except Refused:
        # It may have ended before there was time to attach.
        if terminal.status(thread).ended_at is None:
            raise
    status = terminal.status(thread)
    if status.ended_at is None and thread.base:
        tell("Waiting for the agent to finish its turn, to verify its change.")
        return _wait(thread)
    if status.ended_at is None:
        tell(f"It is still running. To go back: condensate attach {thread.id}")
        sys.exit(0)
    if status.state is State.FAILED:
        click.echo(_host.plain(terminal.screen(thread)).strip())
    return status


def _wait(thread: Thread) -> Status:
    running = f"It is still running: condensate attach {thread.id}, or condensate stop {thread.id}"
    try:
        while (status := terminal.status(thread)).state is State.WORKING:
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        # Ctrl-C does not reach an agent in tmux.
        tell(running)
        raise
    click.echo(_host.plain(terminal.screen(thread)).strip())
    if status.ended_at is None:
        tell(running)
    return status


def _has_failed(status: Status) -> bool:
    if status.state is State.BLOCKED:
        tell(f"The agent waits for a person. {status.question}")
    elif status.state is not State.DONE:
        code = "" if status.exit_code is None else f" (exit status {status.exit_code})"
        tell(f"The agent {status.state}{code}. {status.error}")
    return status.state is not State.DONE


def _verify(thread: Thread, *, attaches: bool) -> int:
    verdict = _recorded_verdict(thread)
    if verdict.ruling is not Ruling.UNPROVEN or verifying.was_sent_back(thread):
        return verdict.exit_status
    tell("Handing that back to the agent, once.")
    try:
        status = hub.hand_back(thread, verifying.hand_back(verdict), os.environ)
    except Refused as error:
        tell(f"It could not be handed back. {error}")
        return UNPROVEN
    if _has_failed(status or (_attach(thread) if attaches else _wait(thread))):
        return 1
    return _recorded_verdict(thread).exit_status


def _recorded_verdict(thread: Thread) -> Verdict:
    try:
        verdict = verify(Path(thread.cwd), base=thread.base, reuses=True, progress=tell)
    except Refused as error:
        again = (
            f"condensate verify --base {thread.base[:12]} --session {shlex.quote(thread.session)}"
        )
        raise Refused(
            f"The change could not be judged. {error}\nTo try again, in {thread.cwd}: {again}"
        ) from None
    tell(report.text(verdict))
    _recording.record(verdict, thread.session, thread.client(_recording.WAIT_SECONDS))
    return verdict


def _exit_by_proof(thread: Thread) -> int:
    try:
        guidance, cause = steering.guidance(thread), "It did not run under its profile."
    except ClientError as error:
        guidance, cause = steering.Guidance(), str(error)
    if guidance.ruling == findings.Ruling.NEEDS_REVIEW:
        tell("Needs review. `condensate verify` lists what a person must read.")
        return EXIT_STATUSES[Ruling.NEEDS_REVIEW]
    if guidance.proof == "unproven":
        tell(f"Unproven. Missing: {', '.join(findings.lacking(guidance.missing))}.")
        return UNPROVEN
    if not guidance.project and _owes_checks(thread):
        if guidance.proof:
            cause = "The agent's wiring did not send them. Run: condensate connect"
        tell(f"Unproven: the project's checks were not judged. {cause}")
        return UNPROVEN
    if guidance.proof == "proven":
        tell("Proven.")
    elif thread.kind and thread.kind != guidance.profile and _may_have_checklist(thread.kind):
        tell(f"Unproven: the proof for {thread.kind} is not known. {cause}")
        return UNPROVEN
    return 0


def _owes_checks(thread: Thread) -> bool:
    told = introduction.field(thread.cwd, str(home()))[introduction.FIELD]
    try:
        project = project_file.parse(str(told.get("config", "")))
    except Refused:
        return False
    return bool(project.checks) and (thread.kind or project.profile) not in EXEMPT


def _may_have_checklist(kind: str) -> bool:
    return kind not in BUILTIN_PROFILES or BUILTIN_PROFILES[kind].checklist is not None
