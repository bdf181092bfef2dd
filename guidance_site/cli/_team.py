"""Whether this machine's agents use a team's server, whose database is not the one here."""

import os
from urllib.parse import urlsplit

import click

from guidance_core.lib import home
from guidance_core.lib.addresses import is_loopback, is_web_address


def server() -> str:
    """Its address, or empty. A server's own machine may name it in CONDENSATE_URL too."""
    url = _other_address()
    if not url or os.environ.get("DATABASE_URL"):
        return ""
    if url == home.joined_url().rstrip("/") or home.client_token() != home.saved_token():
        return url
    return "" if home.saved_token() or _on_this_machine(url) else url


def say_if_not_its_database() -> None:
    """For a command that is about to open the database."""
    if url := _other_address():
        whose = "DATABASE_URL" if os.environ.get("DATABASE_URL") else str(home.home())
        click.echo(
            f"This uses the database of {whose}. Agents here use {url}, "
            "and unless that server has this database, run the command there.",
            err=True,
        )


def _other_address() -> str:
    url = home.server_url()
    if url == home.joined_url().rstrip("/"):
        return url
    own = home.saved_url() or f"http://{home.DEFAULT_HOST}:{home.DEFAULT_PORT}"
    if _on_this_machine(url) and _on_this_machine(own):
        return "" if urlsplit(url).port == urlsplit(own).port else url
    return "" if url == own.rstrip("/") else url


def _on_this_machine(url: str) -> bool:
    return is_web_address(url) and is_loopback(urlsplit(url).hostname or "")
