"""Whether the server answers, and accepts this user's token."""

import contextlib
import os
from dataclasses import dataclass, field
from datetime import datetime

from guidance_core.client import Client, ClientError, NotCondensate, Rejected, TimedOut, Unreachable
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
    if fault := _health_fault(client):
        report.faults.append(fault)
    else:
        report.facts.append(f"It answers at {client.url}.")
        _examine_token(client, report)
    if means_yes(os.environ.get("CONDENSATE_OFF", "")):
        report.faults.append(
            "CONDENSATE_OFF is set, so an agent started from this shell gets no guidance. "
            "Run: unset CONDENSATE_OFF"
        )
    return report


def _health_fault(client: Client) -> str:
    try:
        if Client(client.url, "", client.timeout).call("/healthz").get("status") != "ok":
            raise NotCondensate("/healthz gave another answer.")
    except TimedOut as error:
        return f"The server hangs: {error} Stop it, and run `condensate serve` again."
    except Unreachable as error:
        if os.environ.get("CONDENSATE_URL"):
            return f"{error} Start it with `condensate serve`, or correct CONDENSATE_URL."
        return f"{error} Run `condensate serve`, or `condensate service --install` to keep it up."
    except NotCondensate as error:
        return (
            f"Something other than Condensate answers at {client.url}: {error} "
            "Run `condensate serve --port PORT` on a free port, or correct CONDENSATE_URL."
        )
    except Rejected as error:
        return f"{error} Mend that, and restart the server."
    except ClientError as error:
        return str(error)
    return ""


def _examine_token(client: Client, report: ServerReport) -> None:
    if not client.token:
        report.faults.append(
            f"There is no token in CONDENSATE_TOKEN or {home.token_file()}. For a server on this "
            f"machine, {NEW_LOCAL_TOKEN}; for another, set CONDENSATE_TOKEN."
        )
        return
    is_named = bool(os.environ.get("CONDENSATE_TOKEN", "").strip())
    source = "CONDENSATE_TOKEN" if is_named else str(home.token_file())
    fix = (
        "Unset it, or set it to one from `condensate token create NAME`."
        if is_named
        else f"To get a new one, {NEW_LOCAL_TOKEN} and `condensate connect`."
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
