"""Whether the server answers, and accepts this user's token."""

import contextlib
import os
from dataclasses import dataclass, field
from datetime import datetime

from guidance_core.client import Client, ClientError, NotCondensate, Rejected, TimedOut, Unreachable
from guidance_core.doctor import versions
from guidance_core.hook import installation, local_server
from guidance_core.hook.forward import means_yes
from guidance_core.lib import home

NEW_LOCAL_TOKEN = "run `condensate token revoke local`, then `condensate token create local`"


@dataclass
class Report:
    facts: list[str] = field(default_factory=list)
    # Each is a cause and then its fix.
    faults: list[str] = field(default_factory=list)


@dataclass
class ServerReport(Report):
    # When each engine was last heard from; None unless the server accepted the token.
    heard: dict[str, datetime | None] | None = None


def examine_server(client: Client) -> ServerReport:
    report = ServerReport()
    folder = str(home.home())
    try:
        # An address that cannot be used is named below.
        with contextlib.suppress(OSError, ValueError):
            if installation.is_remembered(folder) and local_server.ensure_running(folder):
                report.facts.append("The server was started, as a session would start it.")
    except local_server.NotStarted:
        report.facts.append(f"The server did not start. See {home.home() / local_server.LOG}.")
    if fault := _health_fault(client, report):
        report.faults.append(fault)
    else:
        _examine_token(client, report)
    if means_yes(os.environ.get("CONDENSATE_OFF", "")):
        report.faults.append(
            "CONDENSATE_OFF is set, so an agent started from this shell gets no guidance. "
            "Run: unset CONDENSATE_OFF"
        )
    return report


def _is_joined(client: Client) -> bool:
    return client.url == home.joined_url().rstrip("/")


def _health_fault(client: Client, report: ServerReport) -> str:
    try:
        health = Client(client.url, "", client.timeout).call("/healthz")
        if health.get("status") != "ok":
            raise NotCondensate("/healthz gave another answer.")
    except ClientError as error:
        if _is_joined(client):
            return (
                f"{error} You joined this server: tell whoever runs it, "
                "or join another with `condensate connect --url URL`."
            )
        return _local_fault(error, client)
    _examine_version(str(health.get("version", "")), client, report)
    return ""


def _examine_version(theirs: str, client: Client, report: ServerReport) -> None:
    joined = ", which you joined" if _is_joined(client) else ""
    report.facts.append(f"Version {theirs or 'unknown'} answers at {client.url}{joined}.")
    server, own = versions.numbers(theirs)[:2], versions.numbers(versions.own())[:2]
    if server < own:
        fix = "Ask whoever runs it to upgrade it." if joined else "Upgrade it, and restart it."
        report.faults.append(f"The server is older than this installation, {versions.own()}. {fix}")
    elif server > own:
        report.facts.append(f"This installation is {versions.own()}. Upgrade it.")


def _local_fault(error: ClientError, client: Client) -> str:
    if isinstance(error, TimedOut):
        return f"The server hangs: {error} Stop it, and run `condensate serve` again."
    if isinstance(error, Unreachable):
        if os.environ.get("CONDENSATE_URL"):
            return f"{error} Start it with `condensate serve`, or correct CONDENSATE_URL."
        return f"{error} Run `condensate serve`, or `condensate service --install` to keep it up."
    if isinstance(error, NotCondensate):
        return (
            f"Something other than Condensate answers at {client.url}: {error} "
            "Run `condensate serve --port PORT` on a free port, or correct CONDENSATE_URL."
        )
    if isinstance(error, Rejected):
        return f"{error} Mend that, and restart the server."
    return str(error)


def _examine_token(client: Client, report: ServerReport) -> None:
    saved = home.home() / "token"
    renew = (
        f"ask whoever runs the server, then run `condensate connect --url {client.url}`"
        if home.joined_url()
        else f"{NEW_LOCAL_TOKEN} and `condensate connect`"
    )
    if not client.token:
        report.faults.append(
            f"There is no token in CONDENSATE_TOKEN or {saved}. To get one, {renew}."
        )
        return
    is_named = bool(os.environ.get("CONDENSATE_TOKEN", "").strip())
    source = "CONDENSATE_TOKEN" if is_named else str(saved)
    fix = (
        "Unset it, or set it to one from `condensate token create NAME`."
        if is_named
        else f"To get a new one, {renew}."
    )
    try:
        rows = client.call("/api/engines").get("results")
    except Rejected as error:
        if error.status == 401:
            report.faults.append(f"The token in {source} is wrong or revoked. {fix}")
        else:
            report.faults.append(f"{error} Restart the server, which may be an older version.")
        return
    except ClientError as error:
        report.faults.append(f"The token in {source} could not be tried: {error} {fix}")
        return
    with contextlib.suppress(TypeError, KeyError, ValueError):
        times = {row["engine"]: row["last_heard_at"] for row in rows or ()}
        report.heard = {name: at and datetime.fromisoformat(at) for name, at in times.items()}
    if report.heard:
        report.facts.append(f"It accepts the token in {source}.")
    else:
        report.faults.append(f"Something other than Condensate is at {client.url}. Stop it.")
