"""Put a thread's session under its profile before the first prompt, and read back its proof."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

from guidance_core.client import ClientError, Json, TimedOut
from guidance_core.lib.text import one_line
from host_app.loop.limits import within
from host_app.threads import Thread

logger = logging.getLogger(__name__)

WAIT_SECONDS = 3
KIND_OF_TYPE = {
    "pull-request": "review",
    "bug": "bugfix",
    "feature": "build",
    "question": "explore",
}
REASON = "The kind of its thread."
# Takes a thread, and returns what `harness__set_mode` returns.
SetMode = Callable[[Thread], Json]


def over_mcp(thread: Thread) -> Json:
    arguments = {"session": thread.session, "profile": thread.kind, "reason": REASON}
    call = {"name": "harness__set_mode", "arguments": arguments}
    headers = {"Accept": "application/json, text/event-stream"}
    if thread.can_verify:
        headers["X-Condensate-Can-Verify"] = "1"
    answer = thread.client(WAIT_SECONDS).call(
        "/mcp",
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers,
    )
    match answer:
        case {"result": {"structuredContent": dict(result)}}:
            return result
        case {"error": {"message": message}}:
            return {"status": "error", "error": message}
    return {"status": "error", "error": "The answer holds no result."}


def within_the_wait(thread: Thread) -> Json:
    """A socket's timeout starts again at each byte, so a server that trickles would outlast it."""
    try:
        return within(WAIT_SECONDS, lambda: over_mcp(thread))
    except TimeoutError:
        raise TimedOut(f"No answer within {WAIT_SECONDS} s.") from None


def steer(thread: Thread, set_mode: SetMode = within_the_wait) -> str:
    """Call it whenever the thread's session is created. Returns the server's or client's words."""
    if thread.assigned or not thread.kind:
        return ""
    try:
        answer = set_mode(thread)
    except ClientError as error:
        outcome, detail = "timeout" if isinstance(error, TimedOut) else "error", str(error)
    else:
        thread.assigned = answer.get("status") in ("applied", "pending")
        outcome = answer["status"] if thread.assigned else "refused"
        detail = str(answer.get("url") or answer.get("error") or "-")
        thread.save()
    detail = one_line(detail[:500])
    line = (
        f"steer_profile key={thread.session} kind={thread.kind} outcome={outcome} detail={detail}"
    )
    logger.log(logging.INFO if outcome == "applied" else logging.WARNING, line)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    thread.write("host.log", f"{thread.read('host.log')}{now} {line}\n")
    return detail


@dataclass(frozen=True)
class Guidance:
    # The one that the proof came under, whatever the next event would be judged under.
    profile: str = ""
    # Empty when the server could not be asked, or has not heard of the session.
    proof: str = ""
    ruling: str = ""
    standing: str = ""
    verified: bool = False
    missing: tuple[str, ...] = ()
    # Empty unless the agent's wiring introduced the project.
    project: str = ""
    branch: str = ""


def guidance(thread: Thread) -> Guidance:
    """Raises ClientError."""
    path = f"/api/sessions/{quote(thread.session, safe='')}"
    return _guidance(thread.client(WAIT_SECONDS).call(path))


def newest(thread: Thread, count: int) -> dict[str, Guidance]:
    """That of its caller's newest sessions, by name, in one request. Raises ClientError."""
    page = thread.client(WAIT_SECONDS).call(f"/api/sessions?limit={count}")
    return {session["session"]: _guidance(session) for session in page["results"]}


def _guidance(session: Json) -> Guidance:
    return Guidance(
        profile=session["task_profile"],
        proof=session["proof"],
        ruling=session["ruling"],
        standing=session["standing"],
        verified=session["verified"],
        missing=tuple(session["missing"]),
        project=session["project"] or "",
        branch=session["branch"] or "",
    )
