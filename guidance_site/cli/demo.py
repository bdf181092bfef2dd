import secrets
import textwrap
from collections.abc import Callable

import click

from guidance_core.client import Client, ClientError, Json, Unreachable, decode
from guidance_core.lib import home
from guidance_site.cli._stories import STORIES, Story
from guidance_site.upkeep import start_up

# Takes a path, and a body to POST or None to GET.
Call = Callable[[str, Json | None], Json]


@click.command()
def command() -> None:
    """Play bug fixes and a review, and leave a change waiting. No model key is needed."""
    url = home.server_url()
    try:
        if _answers(url):
            _play_all(Client(url).call)
            click.echo(f"See them at {url}/admin/ (`condensate login` prints a sign-in link).")
            return
        with start_up.opened():
            start_up.prepare_to_serve()
            _play_all(_in_process)
    except ClientError as error:
        raise click.ClickException(str(error)) from None
    click.echo(
        f"No server answered at {url}, so these went straight into the database. "
        "Run `condensate serve` and open its link to see them."
    )


def _answers(url: str) -> bool:
    try:
        Client(url, token="", timeout=3).call("/healthz")
    except Unreachable:
        return False
    return True


def _in_process(path: str, body: Json | None) -> Json:
    from django import test

    host = f"{home.DEFAULT_HOST}:{home.DEFAULT_PORT}"
    client = test.Client(headers={"Authorization": f"Bearer {home.saved_token()}", "Host": host})
    answer = client.get(path) if body is None else client.post(path, body, "application/json")
    return decode(path, answer.status_code, answer.content)


def _play_all(call: Call) -> None:
    suffix = secrets.token_hex(3)
    for story in STORIES:
        _play(call, story, f"demo-{story.name}-{suffix}")


def _play(call: Call, story: Story, key: str) -> None:
    click.secho(f"{story.title} (session {key})", bold=True)
    _set_mode(call, key, story.profile, story.reason)
    for step in story.steps:
        _show(step.caption)
        answer = call("/hooks/condensate", step.event | {"session_id": key, "cwd": "/srv/shop"})
        if note := answer.get("hookSpecificOutput", {}).get("additionalContext"):
            _show(f"note: {note}", colour="cyan")
        if answer.get("decision") == "block":
            _show(f"sent back: {answer['reason']}", colour="yellow")
    if story.asks_for:
        _set_mode(call, key, *story.asks_for)
    proof = call(f"/api/sessions/{key}", None)["proof"]
    _show(f"proof: {proof}", colour="green" if proof == "proven" else "red")
    click.echo()


def _set_mode(call: Call, key: str, profile: str, reason: str) -> None:
    answer = call("/api/set_mode", {"session": key, "profile": profile, "reason": reason})
    _show(f"set_mode {profile}: {answer['status']} {answer.get('url', '')}")


def _show(text: str, colour: str | None = None) -> None:
    indent = "  "
    for line in filter(None, text.splitlines()):
        wrapped = textwrap.fill(
            line, 100, initial_indent=indent, subsequent_indent="    ", break_on_hyphens=False
        )
        click.secho(wrapped, fg=colour)
        indent = "    "
