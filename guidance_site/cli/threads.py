import json
import shutil
import sys
from dataclasses import asdict
from typing import Any

import click

from guidance_core.client import ClientError, Rejected, Unreachable
from guidance_core.findings import STANDINGS, basis
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import both_ends, one_line, storable
from guidance_site.cli import _host
from host_app import terminal, threads
from host_app.running import choice, hub, losses, steering, worktrees
from host_app.status import State

_COLUMNS = ("thread", "state", "agent", "model", "profile", "proof", "project")
_PLACE_WIDTH = 40
_COLOURS = {State.BLOCKED: "yellow", State.FAILED: "red"}


@click.command()
@click.argument("thread_ids", metavar="[THREAD]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each thread.")
@click.option("--remove", is_flag=True, help="Remove these ended threads and their worktrees.")
@click.option(
    "--discard",
    multiple=True,
    metavar="CODE",
    help="With --remove and no terminal: accept the loss of what was listed with this code.",
)
@click.option(
    "--agent",
    is_flag=False,
    flag_value=_host.PICK,
    metavar="[NAME]",
    help="Choose the agent or preset for new threads. With no name, pick from a list.",
)
def command(
    thread_ids: tuple[str, ...],
    as_json: bool,
    remove: bool,
    discard: tuple[str, ...],
    agent: str | None,
) -> None:
    """List threads, those that need you first. With a THREAD, show its screen too."""
    if discard and not remove:
        raise click.UsageError("--discard goes with --remove.")
    if remove:
        if not thread_ids:
            raise click.UsageError("Name the threads to remove.")
        _host.for_each(
            thread_ids, lambda thread: _remove(thread, discard, len(discard) >= len(thread_ids))
        )
    with _host.hosting():
        config = _host.load_config()
        if agent:
            choice.remember(_host.choose(config, agent))
        if thread_ids:
            rows = [hub.ThreadRow(one, hub.status(one)) for one in map(threads.find, thread_ids)]
        else:
            rows, problems = hub.rows()
            rows = hub.without_expired(rows, config.cleanup_days)
            for problem in problems:
                _host.tell(problem)
        described = _describe(rows)
        if as_json:
            for row, fields in zip(rows, described, strict=True):
                screen = {"screen": terminal.screen(row.thread)} if thread_ids else {}
                work = worktrees.work(row.thread) if thread_ids else None
                click.echo(json.dumps(fields | screen | (asdict(work) if work else {})))
            return
        _print_table(described)
        if thread_ids:
            for row in rows:
                if note := row.status.delivery_note:
                    click.echo(f"\n{note}")
                _print_work(row.thread)
                click.echo(f"\n{_host.plain(terminal.screen(row.thread)).rstrip()}")
        else:
            click.echo(f"\nA new thread runs {choice.remembered(config)}.")


def _remove(thread: threads.Thread, confirmed: tuple[str, ...], was_listed: bool) -> str:
    while True:
        try:
            return hub.remove(thread, *confirmed)
        except losses.WouldLose as question:
            again = " It has changed since it was listed." if was_listed else ""
            _host.tell("\n  ".join([f"{thread.id}: {question}{again}", *question.lines]))
            if not sys.stdin.isatty():
                how = f"condensate threads --remove {thread.id} --discard {question.code}"
                raise Refused(f"Kept. To delete all of that: {how}") from None
            if not click.confirm("Delete all of that for good?", err=True):
                raise Refused("Kept.") from None
            confirmed, was_listed = (question.code,), True


def _print_work(thread: threads.Thread) -> None:
    if work := worktrees.work(thread):
        branch = work.branch or "no branch"
        heading = f"{thread.worktree} is on {branch}. Changed files: {len(work.changed)}"
        lines = (one_line(storable(line)) for line in (heading, *work.changed))
        click.echo("\n" + "\n  ".join(lines))


def _describe(rows: list[hub.ThreadRow]) -> list[dict[str, Any]]:
    described = []
    # Each is asked once, or a server that hangs would cost its timeout for every row.
    failed = set()
    newest: dict[tuple[str, str], dict[str, steering.Guidance]] = {}
    for row in rows:
        thread, guidance = row.thread, steering.Guidance()
        caller = (thread.url, thread.token)
        try:
            if caller not in failed:
                if caller not in newest:
                    # Not every session is a thread's. One that is left out is asked for below.
                    newest[caller] = steering.newest(thread, 2 * len(rows))
                guidance = newest[caller].get(thread.session) or steering.guidance(thread)
        except ClientError as error:
            is_bad_token = isinstance(error, Rejected) and error.status == 401
            if is_bad_token or isinstance(error, Unreachable):
                failed.add(caller)
                _host.tell(f"Profiles and proof are not known. {error}")
        own = {
            name: getattr(thread, name)
            for name in ("session", "agent", "model", "kind", "cwd", "worktree")
        }
        judged = asdict(guidance) | thread.place(guidance.project, guidance.branch)
        described.append({"id": thread.id, "title": row.title} | own | asdict(row.status) | judged)
    return described


def _print_table(described: list[dict[str, Any]]) -> None:
    if not described:
        click.echo('There are no threads. Start one: condensate run --type bug "what is wrong"')
        return
    table = [[name.upper() for name in (*_COLUMNS, "summary")], *map(_cells, described)]
    widths = [max(len(cells[column]) for cells in table) for column in range(len(_COLUMNS))]
    room = max(40, shutil.get_terminal_size((200, 0)).columns - sum(widths) - 2 * len(widths))
    colours = [None, *(_COLOURS.get(fields["state"]) for fields in described)]
    for cells, colour in zip(table, colours, strict=True):
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=False)]
        click.secho("  ".join([*padded, cells[-1][:room]]).rstrip(), fg=colour)


def _cells(fields: dict[str, Any]) -> list[str]:
    state = fields["state"]
    if fields["blocked_on"]:
        state += f": {fields['blocked_on']}"
    elif state == State.DONE:
        state += ": idle" if fields["ended_at"] is None else ": exited"
    elif state == State.FAILED and (fields["exit_code"] or 0) > 0:
        state += f": exit {fields['exit_code']}"
    if fields["delivery"] and fields["blocked_on"] != "delivery":
        state += f", text {fields['delivery']}"
    summary = fields["question"] or fields["error"] or fields["summary"] or fields["title"]
    place = both_ends(_host.place(fields["project"], fields["branch"]), _PLACE_WIDTH, "…")
    shown = fields | {"thread": fields["id"], "state": state, "project": place}
    if standing := fields["standing"]:
        kind = basis(standing, verified=fields["verified"])
        shown["proof"] = f"{STANDINGS[standing]}, {kind}" if kind else standing
    cells = [*(shown[name] or "-" for name in _COLUMNS), summary]
    return [" ".join(_host.plain(cell).split()) for cell in cells]
