"""What Codex's hooks leave out, read from the session's record, which only this machine has.

The forwarder loads this outside its package at each event, so it imports nothing slow.
"""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WAIT_SECONDS = 0.2
# How far back to look in the record. One line can hold a megabyte of output, escaped.
TAIL_BYTES = (128_000, 8_000_000)


def facts(body: bytes) -> bytes:
    """A JSON object to add to this event, or nothing."""
    name = first_string(body, b"hook_event_name")
    if name == b"PostToolUse" and first_string(body, b"tool_name") == b"Bash":
        return command(body)
    return mode(body) if name in (b"UserPromptSubmit", b"Stop") else b""


def ending(item: "dict[str, Any]") -> "dict[str, str | int]":
    """How a recorded command ended. What is missing, or of the wrong type, is left out."""
    kinds = {"exit_code": int, "status": str, "cwd": str}
    found = {
        key: item[key] for key in kinds if type(item.get(key)) is kinds[key] and item[key] != ""
    }
    match item.get("duration"):
        case {"secs": int(seconds), "nanos": int(nanos)}:
            found["duration_ms"] = seconds * 1000 + nanos // 1_000_000
    return found


def reply(line: "dict[str, Any]") -> object:
    """The content of a message from the agent, or None for any other line."""
    match line:
        case {"payload": {"role": "assistant", "content": content}}:
            return content
    return None


def first_string(source: bytes, key: bytes) -> bytes:
    """The source of the first JSON string under this key. Text inside a string cannot match."""
    at = source.find(b'"%s":' % key)
    return source[at : at + 4096].split(b'"')[3] if at >= 0 else b""


def last_line(path: str, mark: bytes) -> bytes:
    """The last whole line near the file's end that has the mark, or nothing."""
    with open(path, "rb") as file:  # noqa: PTH123
        size = file.seek(0, 2)
        for length in TAIL_BYTES:
            file.seek(max(0, size - length))
            tail = file.read(length)
            at = tail.rfind(mark, 0, tail.rfind(b"\n") + 1)
            start = tail.rfind(b"\n", 0, max(at, 0)) + 1
            if at >= 0 and (start or size <= length):
                return tail[start : tail.index(b"\n", at)]
    return b""


class Decoding:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


def command(body: bytes) -> bytes:
    # The core of `json`, without the `re` and `enum` that would add half to the whole run.
    import _json

    quote, scan = _json.encode_basestring_ascii, _json.make_scanner(Decoding)  # type: ignore[arg-type]
    event = scan(body.decode().lstrip(), 0)[0]
    mark = b'"type":"CommandExecution","id":%s' % quote(event["tool_use_id"]).encode()
    # Codex writes its record from another task, which may be behind.
    give_up = time.monotonic() + WAIT_SECONDS
    while not (line := last_line(event["transcript_path"], mark)):
        if time.monotonic() > give_up:
            return b""
        time.sleep(0.01)
    members = [
        f'"{key}": {quote(value) if isinstance(value, str) else value}'
        for key, value in ending(scan(line.decode(), 0)[0]["payload"]["item"]).items()
    ]
    return b"{%s}" % ", ".join(members).encode()


def mode(body: bytes) -> bytes:
    path = first_string(body, b"transcript_path").replace(b"\\\\", b"\\").decode()
    key = b"collaboration_mode_kind"
    turn_start = last_line(path, b'"%s":' % key)
    return b'{"plan_mode": true}' if first_string(turn_start, key) == b"plan" else b""
