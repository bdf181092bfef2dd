"""Time the console, the API and MCP inside Django, where queries can be counted.

`python -m benchmarks.interfaces.requests SIZE ROUNDS PATTERN FILE` writes the costs to FILE.
"""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.interfaces.cost import Cost
from benchmarks.speed import story
from guidance_core import documents
from guidance_core.lib import home
from guidance_site.upkeep import start_up
from host_app.threads import BRIEF, Thread

LONG = "long"
LEDGER = "ledger_app/intervention/"
SESSIONS = "profiles_app/session/"
OLD_DAY = datetime.now(UTC).date() - timedelta(days=10)
OLD_RANGE = f"since={OLD_DAY - timedelta(days=6)}&until={OLD_DAY}"
PAGES = {
    "Overview": "",
    "Pending changes": "profiles_app/pendingchange/",
    "Sessions": SESSIONS,
    "Sessions, filtered": f"{SESSIONS}?proof=unproven&engine=claude",
    "Sessions, a search with no match": f"{SESSIONS}?q=absent",
    "Sessions, a profile with no match": f"{SESSIONS}?profile=explore",
    "Sessions, a large project": f"{SESSIONS}?project=billing",
    "Sessions, a large project, no match": f"{SESSIONS}?project=billing&branch=absent",
    "Sessions, a search for an old project": f"{SESSIONS}?q=retired",
    "Sessions, a non-ASCII search with no match": f"{SESSIONS}?q=%C3%89chec",
    "Sessions, ended without proof": f"{SESSIONS}?proof=ended&active=week&project=storefront",
    "Sessions, an old range of dates": f"{SESSIONS}?{OLD_RANGE}",
    "One session": f"{SESSIONS}50/change/",
    "Ledger": LEDGER,
    "Ledger, an old page": f"{LEDGER}?before=500",
    "Ledger, one filter": f"{LEDGER}?signal=claim_check",
    "Ledger, last 7 days": f"{LEDGER}?time=week",
    "Ledger, marked wrong": f"{LEDGER}?marked=wrong&engine=claude",
    "Ledger, a search with no match": f"{LEDGER}?q=absent",
    "Ledger, a non-ASCII search with no match": f"{LEDGER}?q=%C3%89chec",
    "Ledger, a large project": f"{LEDGER}?project=billing",
    "Ledger, an old project": f"{LEDGER}?project=retired",
    "Ledger, an old range of dates": f"{LEDGER}?{OLD_RANGE}",
    "Ledger, two filters with no common row": f"{LEDGER}?caller=team-1&reason=hold-out",
    "One ledger row": f"{LEDGER}500/change/",
    "Effect": "profiles_app/effect/",
    "Profiles": "profiles_app/profile/",
    "One profile": "profiles_app/profile/bugfix/change/",
    "Callers": "profiles_app/caller/",
    "One caller": "profiles_app/caller/2/change/",
    "Operators": "auth/user/",
    "Threads": "host_app/thread/",
}
# What "Include the older rows" costs. These read everything.
ON_REQUEST = {
    "Overview, over everything": "?all=1",
    "Sessions, a search of everything": f"{SESSIONS}?q=absent&all=1",
    "Ledger, a search of everything": f"{LEDGER}?q=absent&all=1",
    "Effect, over everything": "profiles_app/effect/?all=1",
}


API = {
    "Sessions": "sessions",
    "Sessions, 1,000 a page": "sessions?limit=1000",
    "Sessions, of a project": "sessions?project=billing&branch=main",
    "Sessions, of a commit": "sessions?commit=abc123",
    "A long session": f"sessions/{LONG}",
    "A long session's ledger rows": f"sessions/{LONG}/interventions?limit=1000",
    "Engines": "engines",
    "Profiles": "profiles?limit=1000",
    "Pending changes": "pending?limit=1000",
    "Schema": "schema",
}
MCP: dict[str, tuple[str, dict[str, Any]]] = {
    "tools/list": ("tools/list", {}),
    "get_mode": ("tools/call", {"name": "harness__get_mode", "arguments": {"session": LONG}}),
    "set_mode": (
        "tools/call",
        {"name": "harness__set_mode", "arguments": {"session": "other", "profile": "build"}},
    ),
}


def _post(client: Client, path: str, body: object) -> Any:
    return client.post(path, body, content_type="application/json")


def crowd(agent: Client, size: int) -> None:
    """`size` each of custom profiles, waiting changes, threads, and tasks of one session."""
    from profiles_app.services import catalog

    turn = list(islice(story.events(LONG), story.EVENTS_PER_TURN))
    for number in range(size):
        checklist = [{"id": f"item-{n}", "label": "It starts (needs a run)"} for n in range(6)]
        notes = [{"id": "force", "on": "command", "pattern": f"push.*{number}", "text": "Do not."}]
        catalog.save(
            documents.parse({"id": f"own-{number}", "checklist": checklist, "notes": notes})
        )
        for event in turn:
            _post(agent, "/hooks/claude", event.replace(b"toolu_0", b"toolu_%d" % number))

        thread = Thread(agent="claude", cwd=str(home.home()))
        thread.save()
        thread.write(BRIEF, story.BRIEF)
        ended = {"state": "done", "ended_at": time.time(), "exit_code": 0}
        thread.write("ended.json", json.dumps({"status": ended}))
        for event in islice(story.events(thread.session), 3):
            _post(agent, "/hooks/claude", event)
        _post(agent, "/api/set_mode", {"session": thread.session, "profile": "build"})


def requests(agent: Client, operator: Client) -> Iterator[tuple[str, Callable[[], Any]]]:
    from profiles_app.models import Session

    long_session = {"A long session": f"{SESSIONS}{Session.objects.get(key=LONG).pk}/change/"}
    for name, page in (PAGES | long_session | ON_REQUEST).items():
        yield f"Console: {name}", partial(operator.get, f"/admin/{page}")
    for name, path in API.items():
        yield f"API: {name}", partial(operator.get, f"/api/{path}")
    yield "API: Metrics", partial(operator.get, "/metrics")
    for name, (method, params) in MCP.items():
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        yield f"MCP: {name}", partial(_post, agent, "/mcp", call)


def cost_of(name: str, request: Callable[[], Any]) -> Cost:
    connection.queries_log.clear()
    with CaptureQueriesContext(connection) as queries:
        cpu, wall = time.process_time(), time.perf_counter()
        answer = request()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    if answer.status_code != 200 or b'"isError":true' in answer.content:
        sys.exit(f"{name} answered {answer.status_code}: {answer.content[:300]!r}")
    return Cost(1000 * cpu, 1000 * wall, len(queries))


def clients() -> tuple[Client, Client]:
    """An agent's and an operator's."""
    start_up.prepare_to_serve()
    # Else there is no Threads page.
    settings.CONDENSATE_SHARED = ""
    token = {"Authorization": f"Bearer {home.saved_token()}"}
    agent, operator = (Client(headers={"Host": "localhost"} | own) for own in (token, {}))
    operator.get(start_up.sign_in_link(""))
    return agent, operator


def main(size: str, rounds: str, pattern: str, file: str) -> None:
    with start_up.opened():
        agent, operator = clients()
        crowd(agent, int(size))
        costs = {
            name: asdict(Cost.median_of([cost_of(name, request) for _ in range(int(rounds))]))
            for name, request in requests(agent, operator)
            if re.search(pattern, name)
        }
    Path(file).write_text(json.dumps(costs))


if __name__ == "__main__":
    main(*sys.argv[1:])
