"""Record a verdict on a session."""

from urllib.parse import quote

import click

from guidance_core.client import Client, ClientError
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from guidance_core.verify import Verdict
from guidance_core.verify.verdict import Ruling

WAIT_SECONDS = 10


def record(verdict: Verdict, key: str, client: Client | None = None) -> None:
    """A failure is told, not raised: the verdict stands without a server."""
    path = f"/api/sessions/{quote(key, safe='', errors='surrogateescape')}/verification"
    try:
        answer = (client or Client(timeout=WAIT_SECONDS)).call(path, verdict.without_names())
    except (ClientError, Refused, OSError) as error:
        news = f"The verdict was not recorded on the session {key}. {error}"
    else:
        news = f"Recorded on the session {key}{_role(verdict, bool(answer.get('is_outcome')))}."
    click.echo(one_line(news), err=True)


def _role(verdict: Verdict, is_outcome: bool) -> str:
    if verdict.ruling in (Ruling.PROVEN, Ruling.UNPROVEN):
        return ", as its outcome" if is_outcome else ". Its posted outcome stands"
    return ", as neither a success nor a failure"
