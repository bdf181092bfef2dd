"""A session's start: introduce the project, or tell the person that guidance is off.

It comes once, so unlike the forwarder it may import what it likes. The plugin loads it outside its
package, on any Python from 3.8.
"""

from __future__ import annotations

import contextlib
import json
import queue
import re
import threading
from pathlib import Path

if __package__:
    from guidance_core.hook import forward, introduction, local_server
else:
    import forward  # type: ignore[no-redef, import-not-found]
    import introduction  # type: ignore[no-redef, import-not-found]
    import local_server  # type: ignore[no-redef, import-not-found]

# Longer than for other events: a wrong "guidance is off" costs more than the wait.
WAIT_SECONDS = 2
OFF = "Condensate: guidance is off. "


class _PortTaken(Exception):
    pass


def announce(engine: str, home: str, *, opens: bool) -> None:
    """With `opens`, any event carries the introduction. If it is not delivered, the answer has it.

    The client then gives it with its next try, which so reads no commit that the agent has made.
    """
    deadline = forward.Deadline()
    body = forward.read(deadline, -1)
    if forward.means_yes(forward.variable("CONDENSATE_OFF")):
        return
    deadline.at += introduction.MOST_SECONDS + local_server.START_SECONDS + 2 * WAIT_SECONDS
    event = json.loads(body)
    is_start = opens or event.get("hook_event_name") == "SessionStart"
    if is_start and introduction.FIELD not in event:
        event.update(introduction.field(str(event.get("cwd") or "."), home))
    delivery, body = forward.Delivery(engine, home, deadline), json.dumps(event).encode()
    if opens:
        delivery.acknowledge(body)
        delivery.look_at_tree(body, "open")
    outcome: bytes | Exception
    try:
        # An address that cannot be read is named below.
        with contextlib.suppress(OSError, ValueError):
            local_server.ensure_running(home)
            if local_server.is_a_stranger(home):
                raise _PortTaken
        outcome = _deliver(delivery, body)
    except (local_server.NotStarted, _PortTaken) as error:
        outcome = error
    if isinstance(outcome, bytes) and forward.is_object(outcome):
        delivery.show(outcome)
    elif is_start and event.get("source") != "compact":
        answer = {"systemMessage": OFF + _cause_and_cure(outcome, home)}
        if opens:
            answer[introduction.FIELD] = event[introduction.FIELD]
        delivery.show(json.dumps(answer).encode())


def _deliver(delivery: forward.Delivery, body: bytes) -> bytes | Exception:
    outcomes: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()

    def post() -> None:
        try:
            outcomes.put(delivery.send(body))
        except Exception as error:
            outcomes.put(error)

    threading.Thread(target=post, daemon=True).start()
    try:
        return outcomes.get(timeout=WAIT_SECONDS)
    except queue.Empty:
        return TimeoutError()


def _cause_and_cure(outcome: bytes | Exception, home: str) -> str:
    doctor = "Run `condensate doctor`."
    try:
        url = re.sub(r"(?<=//)[^/]*@|[^!-~]", "", forward.server_url(home))[:200]
        has_token = bool(forward.setting("token", home))
    except (OSError, ValueError):
        return f"Its address or token cannot be read. {doctor}"
    is_joined = Path(home, local_server.JOINED).is_dir()
    is_named = bool(forward.variable("CONDENSATE_URL"))
    if isinstance(outcome, local_server.NotStarted):
        return f"The server did not start. See {Path(home, local_server.LOG)}."
    if isinstance(outcome, _PortTaken):
        return (
            f"Another program holds the port of {url}. "
            "Run `condensate serve --port 0`, and then `condensate connect`."
        )
    if isinstance(outcome, forward.TokenRefused):
        cause = f"{url} refuses your token." if has_token else f"You have no token for {url}."
        if forward.variable("CONDENSATE_TOKEN"):
            return f"{cause} Correct or unset CONDENSATE_TOKEN."
        if is_joined or is_named:
            return f"{cause} Ask for a new one, and run `condensate connect --url {url}`."
        return f"{cause} {doctor}"
    if isinstance(outcome, ConnectionError) and not (is_joined or is_named):
        return f"No server answers at {url}. Run `condensate serve`."
    if isinstance(outcome, (ConnectionError, TimeoutError)):
        return f"The server at {url} does not answer. {doctor}"
    return f"The server at {url} did not take the event. {doctor}"
