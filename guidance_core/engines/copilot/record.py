"""What Copilot's hooks leave out of a stop, read from the session's record on this machine.

The forwarder loads this outside its package at each event, so only a stop imports anything slow.
"""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WAIT_SECONDS = 0.5
TAIL_BYTES = 2_000_000
_STOP = b'"hookType":"agentStop"'


def is_aside(body: bytes) -> bool:
    """A subagent has a session id of its own, and its work is the parent's."""
    return b'"parent_agent_id":' in body


def preface(answer: bytes) -> bytes:
    """Copilot shows no `systemMessage`, but does show a line of progress before the answer."""
    if b'"systemMessage"' not in answer:
        return b""
    import json

    line = {"type": "progress", "message": json.loads(answer)["systemMessage"]}
    return json.dumps(line).encode() + b"\n"


def facts(body: bytes) -> bytes:
    if b'"stop_reason":' not in body or is_aside(body):
        return b""
    import json

    event = json.loads(body)
    # It writes its record from another task, which is about 100 ms behind.
    give_up = time.monotonic() + WAIT_SECONDS
    while not _reaches(lines := _tail(event["transcript_path"]), event["timestamp"]):
        if time.monotonic() > give_up:
            return b""
        time.sleep(0.01)
    entries = [json.loads(line) for line in lines if not line.startswith(b'{"type":"hook.')]
    found = {"running": _running(entries)}
    for entry in entries:
        match entry:
            case {"type": "user.message", "data": data} if "agentId" not in entry:
                found |= {"reply": "", "mode": data.get("agentMode")}
            case _ if said := reply(entry):
                found["reply"] = said
    return json.dumps(found).encode()


def reply(entry: "dict[str, Any]") -> "Any":
    """The text of a message from the agent itself, or None for any other line."""
    match entry:
        case {"type": "assistant.message", "data": {"content": said}} if "agentId" not in entry:
            return said
    return None


def _tail(path: str) -> "list[bytes]":
    """Whole lines only."""
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            start = file.seek(max(0, file.seek(0, 2) - TAIL_BYTES))
            return file.read().split(b"\n")[bool(start) : -1]
    except FileNotFoundError:
        return []


def _reaches(lines: "list[bytes]", timestamp: str) -> bool:
    """Whether the record has come as far as the stop of this time."""
    stops = (line for line in reversed(lines) if _STOP in line and b'"hook.start"' in line)
    return next(stops, b"").rpartition(b'"timestamp":"')[2] >= timestamp.encode()


def _running(entries: "list[dict[str, Any]]") -> "Any":
    """The shells and subagents that have not ended. Copilot ends a turn to wait for them."""
    import re

    commands: dict[str, str] = {}
    running: dict[str, str] = {}
    for entry in entries:
        match entry.get("type"), entry.get("data"):
            case "session.start" | "session.resume", _:
                running = {}
            case "tool.execution_start", {"toolName": "bash", "arguments": {"command": command}}:
                commands[entry["data"]["toolCallId"]] = command
            case "tool.execution_complete", {"toolCallId": call, "result": {"content": str(said)}}:
                for shell in re.findall(r"(?m)^<shellId: (.+) completed with exit code", said):
                    running.pop(shell, None)
                going = re.search(r"(?m)^<command .*?with shellId: (.+?)(?: is still |>$)", said)
                if going and call in commands:
                    running[going[1]] = commands[call]
            case ("system.notification", {"kind": {"shellId": shell}}) | (
                "tool.execution_start",
                {"toolName": "stop_bash", "arguments": {"shellId": shell}},
            ):
                running.pop(shell, None)
            case "subagent.started", {"toolCallId": call}:
                running[call] = ""
            case "subagent.completed" | "subagent.failed", {"toolCallId": call}:
                running.pop(call, None)
    return [{"id": name, "command": command} for name, command in running.items()]
