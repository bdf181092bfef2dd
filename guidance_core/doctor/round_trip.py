"""Send an event through a handler as its engine would. Each function gives the failure, or "".

The judge does not know the event, so it leaves no session and no row.
"""

import contextlib
import json
import os
import re
import signal
import subprocess

from guidance_core.client import Client, ClientError, Json, Rejected
from guidance_core.hook.forward import HEADER_VARIABLES

PATIENCE_SECONDS = 10
# In the hook format, and in OpenCode's.
EVENT = {
    "hook_event_name": "CondensateDoctor",
    "session_id": "doctor",
    "hook": "condensate.doctor",
    "input": {"sessionID": "doctor"},
}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
PONG = {"jsonrpc": "2.0", "id": 1, "result": {}}


def over_http(url: str, headers: Json, body: Json = EVENT) -> str:
    # As for an agent with none of our variables set.
    filled = {name: re.sub(r"\$\{.*?}", "", str(value)) for name, value in headers.items()}
    try:
        Client(url, token="", timeout=PATIENCE_SECONDS).call("", body, filled)
    except Rejected as error:
        is_stale = error.status == 401
        return "holds a stale token, which the server refuses" if is_stale else str(error).strip()
    except ClientError as error:
        return f"failed: {str(error).strip().rstrip('.')}"
    return ""


def by_command(command: str, **variables: str) -> str:
    return _run(["sh", "-c", command], json.dumps(EVENT), {}, **variables)


def by_mcp_relay(words: list[str]) -> str:
    return _run(words, json.dumps(PING) + "\n", PONG)


def _run(words: list[str], given: str, expected: Json, **variables: str) -> str:
    kept = {k: v for k, v in os.environ.items() if k not in HEADER_VARIABLES.values()}
    try:
        process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=kept | variables,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return f"could not be run: {error}"
    with process:
        try:
            answer = process.communicate(given.encode(), PATIENCE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return f"did not end within {PATIENCE_SECONDS} s"
    # A handler prints the server's answer only after a 200.
    with contextlib.suppress(ValueError):
        if json.loads(answer) == expected:
            return ""
    return "ran, but brought no answer from the server"
