import json
import secrets
import textwrap
import urllib.error
import urllib.request
from collections.abc import Callable
from functools import partial
from http.client import HTTPException
from typing import Any

import click

from guidance_site.cli import _site
from guidance_site.cli._stories import STORIES, Story
from profiles_app import home

Json = dict[str, Any]
# Takes a path, and a body to POST or None to GET.
Call = Callable[[str, Json | None], Json]

# The token must not travel through a proxy that the environment happens to name.
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@click.command()
def command() -> None:
    """Play bug fixes and a review, and leave a change waiting. No model key is needed."""
    url = home.server_url()
    if _answers(url):
        _play_all(partial(_over_http, url))
        click.echo(f"See them at {url}/admin/ (`condensate login` prints a sign-in link).")
        return
    with _site.opened():
        _site.prepare_to_serve()
        _play_all(_in_process)
    click.echo(
        f"No server answered at {url}, so these went straight into the database. "
        "Run `condensate serve` and open its link to see them."
    )


def _answers(url: str) -> bool:
    try:
        with _DIRECT.open(f"{url}/healthz", timeout=3):
            return True
    except urllib.error.HTTPError as error:
        raise click.ClickException(f"{url}/healthz answered {error.code}, not 200.") from None
    except (OSError, HTTPException):
        return False
    except ValueError:
        raise click.ClickException(f"CONDENSATE_URL is {url!r}; use http://HOST:PORT.") from None


def _authorization() -> dict[str, str]:
    return {"Authorization": f"Bearer {home.client_token()}"}


def _over_http(url: str, path: str, body: Json | None) -> Json:
    data = None if body is None else json.dumps(body).encode()
    headers = _authorization() | {"Content-Type": "application/json"}
    try:
        with _DIRECT.open(urllib.request.Request(url + path, data, headers), timeout=30) as answer:
            return _decode(path, answer.status, answer.read())
    except urllib.error.HTTPError as error:
        return _decode(path, error.code, error.read())
    except (OSError, HTTPException) as error:
        raise click.ClickException(f"The server at {url} stopped answering: {error}") from None


def _in_process(path: str, body: Json | None) -> Json:
    from django.test import Client

    client = Client(headers=_authorization() | {"Host": f"{home.DEFAULT_HOST}:{home.DEFAULT_PORT}"})
    answer = client.get(path) if body is None else client.post(path, body, "application/json")
    return _decode(path, answer.status_code, answer.content)


def _decode(path: str, status: int, content: bytes) -> Json:
    try:
        answer: Json = json.loads(content)
    except ValueError:
        raise click.ClickException(f"{path} answered {status}, and not in JSON.") from None
    if status >= 400:
        raise click.ClickException(f"{path} answered {status}: {answer.get('error')}")
    return answer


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
