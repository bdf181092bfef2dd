"""The command hook: post the event on stdin to the server, and print its answer.

    python -I -S run_forward.py ENGINE [HOME]      forward one event
    python -I -S run_forward.py ENGINE HOME start  the same, for a session's start
    python -I -S run_forward.py ENGINE HOME open   the same, for a first event that is no start
    python -I -S run_forward.py --headers [HOME]   print the request headers, for an MCP client

Whatever goes wrong, it exits 0, so that the agent goes on. Only a session's start says so.

Start-up is its whole cost. So it is imported outside its package, and even `os`, `socket` and
`json` stay off the usual path. Annotations are quoted for the plugin, which may get Python 3.8.
"""

import _socket
import _thread
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

if sys.platform == "win32":
    from os import _exit, access, environ, unlink

    def variable(name: str) -> str:
        return environ.get(name, "").strip()
else:
    from posix import _exit, access, environ, unlink

    def variable(name: str) -> str:
        return environ.get(name.encode(), b"").decode(errors="surrogateescape").strip()


DEFAULT_URL = "http://127.0.0.1:8765"
DEADLINE_SECONDS = 1.0
BYTES_PER_EXTRA_SECOND = 4_000_000
# A longer body is passed on as it arrives.
PIECE_BYTES = 1_000_000
HEADER_VARIABLES = {
    #: CONDENSATE_SESSION (the engine's session id): Names the agent's session. Use ASCII.
    "X-Condensate-Session": "CONDENSATE_SESSION",
    #: CONDENSATE_NEVER_CONTINUE (off): `1`: never send this agent back.
    "X-Condensate-Never-Continue": "CONDENSATE_NEVER_CONTINUE",
    #: CONDENSATE_OFF (off): `1`: do not judge or record this agent.
    "X-Condensate-Off": "CONDENSATE_OFF",
}
RECORD_FIELD = "condensate_record"
MISSED_KEPT_SECONDS = 86_400


class TokenRefused(OSError):
    pass


class Deadline:
    """Ends the process from a thread: no socket timeout covers a name look-up or a trickle."""

    def __init__(self) -> None:
        self.at = time.monotonic() + DEADLINE_SECONDS
        self.undelivered = ""
        self.ending = _thread.allocate_lock()
        _thread.start_new_thread(self._watch, ())

    def _watch(self) -> None:
        while (left := self.at - time.monotonic()) > 0:
            time.sleep(left)
        with self.ending:
            try:
                leave_mark(self.undelivered)
            finally:
                _exit(0)


def mark_path(home: str, body: bytes) -> str:
    """The empty file that says that an event of this body's session did not arrive."""
    _, found, rest = body[:4096].partition(b'"session_id"')
    key = variable("CONDENSATE_SESSION").encode(errors="surrogateescape")
    if not key and found:
        key = rest.partition(b'"')[2].partition(b'"')[0]
    # A session's start is no work, and Claude Code's later events do not come this way.
    if not home or not key or b'"SessionStart"' in body[:4096]:
        return ""
    return f"{home}/missed/{key[-100:].hex()}"


def leave_mark(path: str) -> None:
    if not path:
        return
    from pathlib import Path

    mark = Path(path)
    mark.parent.mkdir(mode=0o700, exist_ok=True)
    mark.touch()
    for other in mark.parent.iterdir():
        if other.stat().st_mtime < time.time() - MISSED_KEPT_SECONDS:
            other.unlink()


def means_yes(value: str) -> bool:
    return value.strip().lower() in ("1", "true", "yes", "on")


def setting(name: str, home: str) -> str:
    """CONDENSATE_<NAME> if it is set, else the file of that name in the home."""
    value = variable(f"CONDENSATE_{name.upper()}")
    if value or not home:
        return value
    try:
        with open(f"{home}/{name}", "rb") as file:  # noqa: PTH123
            return file.read().decode().strip()
    except FileNotFoundError:
        return ""


def server_url(home: str) -> str:
    return setting("url", home).rstrip("/") or DEFAULT_URL


def headers(home: str) -> "dict[str, str]":
    values = {header: variable(name) for header, name in HEADER_VARIABLES.items()}
    values["Authorization"] = f"Bearer {setting('token', home)}"
    return {
        header: value.replace("\r", "").replace("\n", "")
        for header, value in values.items()
        if value
    }


def connect(scheme: str, authority: str) -> _socket.socket:
    host, colon, port = authority.rpartition(":")
    if not colon or "]" in port:
        host, port = authority, ""
    host = host.strip("[]")
    default_port = {"http": 80, "https": 443}[scheme]
    if scheme == "https":
        import socket
        import ssl

        plain = socket.create_connection((host, int(port or default_port)))
        return ssl.create_default_context().wrap_socket(plain, server_hostname=host)
    # A host given as text would load the IDNA codec.
    found = _socket.getaddrinfo(host.encode(), int(port or default_port), 0, _socket.SOCK_STREAM)
    for family, kind, protocol, _, address in found:
        try:
            connection = _socket.socket(family, kind, protocol)
            connection.connect(address)
        except OSError:
            continue
        return connection
    raise ConnectionError


def unchunk(data: bytes) -> "bytes | None":
    body = b""
    while True:
        line, ended, data = data.partition(b"\r\n")
        if not ended:
            return None
        size = int(line.partition(b";")[0], 16)
        if size == 0:
            return body
        body, data = body + data[:size], data[size + 2 :]


def receive(connection: _socket.socket) -> bytes:
    """The body of a whole 200 response, or nothing."""
    response = b""
    while True:
        more = connection.recv(65536)
        response += more
        head, ended, body = response.partition(b"\r\n\r\n")
        if ended:
            status, *lines = head.lower().split(b"\r\n")
            if (code := status.split()[1]) != b"200":
                if code == b"401":
                    raise TokenRefused
                return b""
            fields = dict(line.split(b":", 1) for line in lines)
            if b"chunked" in fields.get(b"transfer-encoding", b""):
                if (whole := unchunk(body)) is not None:
                    return whole
            elif b"content-length" in fields:
                if len(body) >= int(fields[b"content-length"]):
                    return body
            elif not more:
                return body
        if not more:
            return b""


def post(url: str, fields: "dict[str, str]", body: "Iterable[bytes | memoryview]") -> bytes:
    """A list is sent with its length. Any other body must come as HTTP chunks."""
    framing = "Transfer-Encoding: chunked"
    if isinstance(body, list):
        framing = f"Content-Length: {sum(map(len, body))}"
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    head = (
        f"POST /{path} HTTP/1.1\r\nHost: {authority}\r\nConnection: close\r\n"
        f"Content-Type: application/json\r\n{framing}\r\n"
    ) + "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    connection = connect(scheme.lower(), authority)
    connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    # Piece by piece, so that a large body is never copied.
    connection.sendall(head.encode(errors="surrogateescape") + b"\r\n")
    for piece in body:
        connection.sendall(piece)
    return receive(connection)


def sibling(name: str) -> "Any":
    """Loaded only when needed. Under a launcher there is no package, and it is on the path."""
    return __import__(name, globals(), level=1 if __package__ else 0)


def record_reader(engine: str) -> str:
    """The engine's folder, if it has a `record.py`. Its `facts(body)` is JSON to add, or empty."""
    folder = f"{__file__[: -len('forward.py')]}../engines/{engine}"
    return folder if access(f"{folder}/record.py", 0) else ""


def with_record(reader: str, body: bytes) -> "list[memoryview]":
    try:
        sys.path.insert(0, reader)
        facts = __import__("record").facts(body)
    except Exception:
        facts = b""  # The event is still worth sending.
    finally:
        sys.path.remove(reader)
    if not facts:
        return [memoryview(body)]
    added = b', "%s": %s}' % (RECORD_FIELD.encode(), facts)
    return [memoryview(body)[: body.rindex(b"}")], memoryview(added)]


def read(deadline: Deadline, most: int = PIECE_BYTES) -> bytes:
    piece = sys.stdin.buffer.read(most)
    deadline.at += len(piece) / BYTES_PER_EXTRA_SECOND
    return piece


def chunks(piece: bytes, deadline: Deadline) -> "Iterator[bytes]":
    while piece:
        yield b"%x\r\n%s\r\n" % (len(piece), piece)
        piece = read(deadline)
    yield b"0\r\n\r\n"


def event_body(reader: str, first: bytes, deadline: Deadline) -> "Iterable[bytes | memoryview]":
    if reader:
        return with_record(reader, first)
    return [first] if len(first) < PIECE_BYTES else chunks(first, deadline)


def forward(engine: str, home: str) -> None:
    deadline = Deadline()
    try:
        if means_yes(variable("CONDENSATE_OFF")):
            return
        url = f"{server_url(home)}/hooks/{engine}"
        reader = record_reader(engine)
        # A reader gets the event whole, since a call's id may come after its output.
        first = read(deadline, -1 if reader else PIECE_BYTES)
        mark = deadline.undelivered = mark_path(home, first)
        fields, has_missed = headers(home), bool(mark) and access(mark, 0)
        if has_missed:
            fields["X-Condensate-Missed"] = "1"
        if answer := post(url, fields, event_body(reader, first, deadline)).strip():
            deadline.undelivered = ""
    finally:
        # Whatever became of the event, or the engine's write would meet a closed pipe.
        while read(deadline):
            pass
        leave_mark(deadline.undelivered)
    if is_object(answer):
        show(answer, deadline)
    if answer and has_missed:
        unlink(mark)


def is_object(answer: bytes) -> bool:
    """An engine hands plain text to the model, so a proxy's HTML page must not get through."""
    return answer.startswith(b"{") and answer.endswith(b"}")


def show(answer: bytes, deadline: Deadline) -> None:
    deadline.ending.acquire()  # Half an answer is worse than none.
    sys.stdout.buffer.write(answer)
    sys.stdout.flush()


def main(engine: str, home: str = "", occasion: str = "") -> None:
    home = variable("CONDENSATE_HOME") or home
    if home.startswith("~"):
        from pathlib import Path

        home = str(Path(home).expanduser())
    if engine == "--headers":
        import json

        print(json.dumps(headers(home)))
    elif occasion in ("start", "open"):
        sibling("session_start").announce(engine, home, opens=occasion == "open")
    else:
        forward(engine, home)
    sys.stdout.flush()


def run(arguments: "list[str]") -> None:
    try:
        main(*arguments)
    finally:
        _exit(0)
