import secrets
import textwrap
from collections.abc import Callable, Iterable, Iterator

import click

from guidance_core.client import Client, ClientError, Json, Unreachable, decode
from guidance_core.engines.base import INTRODUCTION_FIELD, SIGNATURE
from guidance_core.findings import STANDINGS, basis
from guidance_core.lib import home
from guidance_site.cli._stories import STORIES, Story
from guidance_site.upkeep import start_up

# Takes a path, and a body to POST or None to GET.
Call = Callable[[str, Json | None], Json]
# A label, and its text.
Line = tuple[str, str]

WIDTH = 92
MARGIN = len("agent edits: ")
COLOURS = {"note": "cyan", "sent back": "yellow", "pending": "yellow", "Condensate": "magenta"}


@click.command()
def command() -> None:
    """Play bug fixes and a review, and leave a change waiting. No model key is needed.

    The user, the agent and the tests' results are scripted. Each note, send-back and verdict is
    the server's answer.
    """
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
        f"No server answered at {url}, so these went straight into the database.\n"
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
        key = f"demo-{story.name}-{suffix}"
        click.echo(click.style(story.title, bold=True) + f" (session {key})")
        lines = _play(call, story, key)
        for label, text in lines if story.is_told_in_full else _gist(call, lines, key):
            _show(label, text)
        click.echo()


def _play(call: Call, story: Story, key: str) -> Iterator[Line]:
    def send(event: Json) -> Iterator[Line]:
        origin = {"session_id": key, "cwd": f"/srv/{story.project}"}
        return _said(call("/hooks/condensate", event | origin))

    place = {"project": story.project, "branch": story.branch}
    yield from send({"hook_event_name": "SessionStart", INTRODUCTION_FIELD: place})
    prompt = f"profile: {story.profile}\n{story.brief}"
    yield "user", prompt
    yield from send({"hook_event_name": "UserPromptSubmit", "prompt": prompt})
    for step in story.steps:
        yield step.label, step.caption
        yield from send(step.event)
    if story.asks_for:
        profile, reason = story.asks_for
        yield "agent asks", f'for the profile {profile}: "{reason}"'
        answer = call("/api/set_mode", {"session": key, "profile": profile, "reason": reason})
        yield answer["status"], answer.get("url", "")


def _said(answer: Json) -> Iterator[Line]:
    if note := answer.get("hookSpecificOutput", {}).get("additionalContext"):
        yield "note", note
    if answer.get("decision") == "block":
        yield "sent back", answer["reason"]
    if notice := answer.get("systemMessage"):
        yield "Condensate", notice.removeprefix(SIGNATURE)


def _gist(call: Call, lines: Iterable[Line], key: str) -> Iterator[Line]:
    for label, text in lines:
        if label == "sent back":
            first, more, _ = text.partition("\n")
            yield label, f"{first} ..." if more else first
        elif label in ("agent asks", "pending"):
            yield label, text
    session = call(f"/api/sessions/{key}", None)
    kind = basis(session["standing"], verified=session["verified"])
    yield "proof", f"{STANDINGS[session['standing']]}, {kind}"


def _show(label: str, text: str) -> None:
    wrapper = textwrap.TextWrapper(WIDTH - MARGIN, break_on_hyphens=False, break_long_words=False)
    rows = [row for line in text.splitlines() for row in wrapper.wrap(line)]
    body = ("\n" + " " * MARGIN).join(rows)
    click.secho(f"{label}: ".rjust(MARGIN) + body, fg=COLOURS.get(label))
