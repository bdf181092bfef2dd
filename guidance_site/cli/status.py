import json
import os
import sys
from pathlib import Path
from urllib.parse import quote, urlencode

import click

from guidance_core.client import Client, ClientError, Json, Rejected
from guidance_core.hook.forward import means_yes
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import json_object, one_line, storable
from guidance_site.cli import _status_text

UNPROVEN, NEEDS_REVIEW = 3, 4
_LINE_SECONDS = 1


@click.command()
@click.argument("key", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the session as the API gives it.")
@click.option("--markdown", is_flag=True, help="Print it for a pull request or a job's summary.")
@click.option("--line", is_flag=True, help="Print one line, for Claude Code's status line.")
def command(key: str | None, as_json: bool, markdown: bool, line: bool) -> None:
    """Show how this project's latest session stands, or the session KEY. Exit 3 if unproven."""
    if as_json + markdown + line > 1:
        raise click.UsageError("Give only one of --json, --markdown and --line.")
    if key is not None and not key.strip():
        raise click.UsageError("KEY is empty.")
    key = key or os.environ.get("CONDENSATE_SESSION", "").strip()
    if line:
        click.echo(one_line(f"Condensate: {_line(key)}"))
        return
    try:
        session = _find(Client(), key)
    except ClientError as error:
        raise Refused(one_line(str(error))) from None
    if as_json:
        click.echo(json.dumps(session))
    else:
        click.echo((_status_text.markdown if markdown else _status_text.plain)(session))
    if session["proof"] == "unproven":
        raise SystemExit(NEEDS_REVIEW if session["standing"] == "needs-review" else UNPROVEN)


def _line(key: str) -> str:
    if means_yes(os.environ.get("CONDENSATE_OFF", "")):
        return "off (CONDENSATE_OFF)"
    if not key and not sys.stdin.isatty():
        told = json_object(sys.stdin.buffer.read().decode(errors="replace"))
        key = str(told.get("session_id") or "")
    try:
        return _status_text.line(_find(Client(timeout=_LINE_SECONDS), key))
    except _NoSession:
        return "no session yet"
    except (ClientError, Refused, OSError):
        return "off. `condensate doctor` says why."


class _NoSession(Refused):
    pass


def _find(client: Client, key: str) -> Json:
    key = storable(key) or _latest(client)
    try:
        return client.call(f"/api/sessions/{quote(key, safe='')}")
    except Rejected as error:
        if error.status != 404:
            raise
        raise _NoSession(f'{client.url} has no session "{one_line(key)}" of this token.') from None


def _latest(client: Client) -> str:
    project, branch = _here()
    for wanted in ({"project": project, "branch": branch}, {"project": project}):
        found = client.call(f"/api/sessions?{urlencode(wanted, errors='replace')}")["results"]
        if found:
            # One that was resumed may be later than a newer one.
            return str(max(found, key=_status_text.last_heard)["session"])
    raise _NoSession(
        f'{client.url} has no session of the project "{one_line(project)}" for this token. '
        "If an agent has worked here, `condensate doctor` says why it did not name its project."
    )


def _here() -> tuple[str, str]:
    """The project and branch that a session in this folder would have."""
    # Not at the top: the status line runs often, and needs neither.
    from guidance_core import project_file
    from guidance_core.hook.introduction import gather

    told = gather(str(Path.cwd()))
    try:
        name = project_file.parse(str(told.get("config", ""))).name
    except Refused:
        name = ""
    if not (project := name or told.get("project")):
        raise _NoSession("This folder is in no git repository. Name the session: status KEY.")
    return str(project), str(told.get("branch", ""))
