"""What `connect --url` and `connect --leave` ask and say."""

import os
import sys

import click

from guidance_core.lib import home
from guidance_core.wiring import joining
from guidance_core.wiring.spec import Server


def join(typed_url: str) -> Server:
    url = joining.checked_url(typed_url)
    if joining.is_in_the_clear(url):
        _warn(f"{url} is plain http, so the network can read your token, prompts and code.")
    token = joining.checked_token(url, _ask_for_token(url))
    joining.join(url, token)
    click.echo(f"Joined {url}. To go back to your own server: condensate connect --leave")
    if os.environ.get("CONDENSATE_URL", "").strip().rstrip("/") not in ("", url):
        _warn("CONDENSATE_URL names another server, which would be sent this token. Unset it.")
    return Server(url, home.home(), token)


def leave() -> Server:
    if not (url := home.joined_url()):
        raise click.ClickException("This home has joined no server.")
    joining.leave()
    click.echo(f"Left {url}, and forgot its token.")
    return Server(home.server_url(), home.home(), home.client_token())


def _ask_for_token(url: str) -> str:
    if named := os.environ.get("CONDENSATE_TOKEN", "").strip():
        click.echo("Using the token in CONDENSATE_TOKEN.")
        return named
    if sys.stdin.isatty():
        return str(click.prompt(f"Your token for {url}", hide_input=True, err=True))
    return sys.stdin.buffer.readline(joining.MOST_TOKEN_LENGTH + 1).decode(errors="replace")


def _warn(text: str) -> None:
    click.secho(f"Warning: {text}", fg="yellow", err=True)
