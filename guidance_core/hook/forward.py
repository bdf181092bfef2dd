"""The command hook: post the event on stdin to the server, and print its answer.

    python -I -S run_forward.py ENGINE [HOME [OCCASION]]
    python -I -S run_forward.py --headers [HOME]   print the request headers, for an MCP client

    start       a session's start: see that the server runs, and introduce the project
    prompt      start the server if it is down, and look at the work tree
    open        both, for a first prompt that no start came before
    look        look at the work tree. `look=A,B` does so only after those tools
    stop        look, and verify if the server asks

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
VERIFICATION_FIELD = "condensate_verification"
AGENT_FIELD = "condensate_agent"
REQUEST = b'{"condensate_verify"'
TOO_SLOW = b'{"obstacle": "The work tree took too long to read, so this rests on what was seen."}'
MISSED_KEPT_SECONDS = 86_400


class TokenRefused(OSError):
    pass


class Closed(ConnectionError):
    pass


class Deadline:
    """Ends the process from a thread: no socket timeout covers a name look-up or a trickle."""

    def __init__(self) -> None:
        self.at = time.monotonic() + DEADLINE_SECONDS
        self.undelivered = ""
        self.ending = _thread.allocate_lock()
        _thread.start_new_thread(self._watch, ())

    def _watch(self) -> None:
        # The deadline may be brought forward again.
        while (left := self.at - time.monotonic()) > 0:
            time.sleep(min(left, DEADLINE_SECONDS))
        with self.ending:
            try:
                leave_mark(self.undelivered)
            finally:
                _exit(0)


def mark_path(home: str, engine: str, body: bytes) -> str:
    """The empty file that says that an event of this body's session did not arrive."""
    _, found, rest = body[:4096].partition(b'"session_id"')
    key = variable("CONDENSATE_SESSION").encode(errors="surrogateescape")
    if not key and found:
        key = rest.partition(b'"')[2].partition(b'"')[0]
    # A session's start is no work, and Claude Code's later events do not come this way.
    if not home or not key or b'"SessionStart"' in body[:4096]:
        return ""
    return f"{home}/missed/{engine}-{key[-100:].hex()}"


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
    raise Closed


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
    """The engine's folder, if it has a `record.py`. Each function there is optional.

    facts(body)       a JSON object to add to the event
    is_aside(body)    whether the event gets no look at the work tree
    preface(answer)   what to print before the answer
    """
    folder = f"{__file__[: -len('forward.py')]}../engines/{engine}"
    return folder if access(f"{folder}/record.py", 0) else ""


def consult(reader: str, function: str, argument: bytes) -> "Any":
    if not reader:
        return b""
    try:
        sys.path.insert(0, reader)
        return getattr(__import__("record"), function)(argument)
    except Exception:
        return b""  # The event is still worth sending.
    finally:
        sys.path.remove(reader)


def with_fields(body: bytes, added: "dict[str, bytes]") -> "list[memoryview]":
    fields = b"".join(b', "%s": %s' % (name.encode(), one) for name, one in added.items() if one)
    if not fields:
        return [memoryview(body)]
    return [memoryview(body)[: body.rindex(b"}")], memoryview(fields + b"}")]


def read(deadline: Deadline, most: int = PIECE_BYTES) -> bytes:
    piece = sys.stdin.buffer.read(most)
    deadline.at += len(piece) / BYTES_PER_EXTRA_SECOND
    return piece


def chunks(piece: bytes, deadline: Deadline) -> "Iterator[bytes]":
    while piece:
        yield b"%x\r\n%s\r\n" % (len(piece), piece)
        piece = read(deadline)
    yield b"0\r\n\r\n"


def needs_tree(occasion: str, body: bytes) -> bool:
    kind, _, tools = occasion.partition("=")
    # Inside a string, the quotes of such a field would be escaped.
    tool = body.partition(b'"tool_name"')[2][:200].split(b'"')[1:2] if tools else []
    is_wanted = not tools or not set(tools.encode().split(b",")).isdisjoint(tool)
    return is_wanted and kind in ("prompt", "open", "look", "stop")


class Delivery:
    """One event, with all that the hook adds to it."""

    def __init__(self, engine: str, home: str, deadline: Deadline) -> None:
        self.engine, self.home, self.deadline = engine, home, deadline
        self.reader = record_reader(engine)
        self.fields: dict[str, str] = {}
        self.added: dict[str, bytes] = {}
        self.look: Any = None

    def acknowledge(self, body: bytes) -> None:
        """A prompt of a thread's agent shows the host that what it typed has arrived."""
        session = variable("CONDENSATE_SESSION")
        if session[:2] == "t-" and session[2:].isalnum():
            sibling("receipt").give(f"{self.home}/threads/{session}", body)

    def look_at_tree(self, body: bytes, occasion: str) -> None:
        tree = sibling("tree")
        self.deadline.at += (spare := 3 * tree.FIRST_SECONDS)
        started, self.look, self.added[tree.FIELD] = time.monotonic(), None, b""
        try:
            event = tree.parse(body)
            if self.home and (root := tree.root_of(event.get("cwd") or "")):
                session = event["session_id"]
                look = tree.Look(root, self.home, session, self.engine, lambda: sibling("pinning"))
                look.take(is_stop=occasion == "stop")
                self.look, look.facts["verifies"] = look, occasion == "stop"
                self.added[tree.FIELD] = tree.dump(look.facts).encode()
        except (tree.TooSlow, TimeoutError):
            self.added[VERIFICATION_FIELD] = TOO_SLOW if occasion == "stop" else b""
        except Exception:
            self.look = None  # The event is still worth sending.
        self.deadline.at -= spare - (time.monotonic() - started)

    def send(self, body: "bytes | Iterable[bytes]") -> bytes:
        pieces = with_fields(body, self.added) if isinstance(body, bytes) else body
        url = f"{server_url(self.home)}/hooks/{self.engine}"
        answer = post(url, {**headers(self.home), **self.fields}, pieces).strip()
        if answer and self.look:
            self.look.settle()
        return answer

    def send_to_a_started_server(self, body: bytes) -> bytes:
        local_server = sibling("local_server")
        self.deadline.at += local_server.START_SECONDS
        local_server.ensure_running(self.home)
        self.deadline.at = time.monotonic() + 2 * DEADLINE_SECONDS
        return self.send(body)

    def send_verified(self, body: bytes, request: bytes) -> bytes:
        stopping, tree = sibling("stopping"), sibling("tree")
        self.deadline.at += stopping.MOST_SECONDS + DEADLINE_SECONDS
        session = variable("CONDENSATE_SESSION") or tree.parse(body)["session_id"]
        told = stopping.verify(request, self.home, self.look.root, self.look.folder, session)
        self.deadline.at, self.fields = time.monotonic() + 2 * DEADLINE_SECONDS, {}
        self.look_at_tree(body, "stop")
        self.added[VERIFICATION_FIELD] = tree.dump({**told, "mention": ""}).encode()
        answer = self.send(body)
        stopping.note_mention(told, answer)
        return answer

    def show(self, answer: bytes) -> None:
        whole = consult(self.reader, "preface", answer) + answer
        self.deadline.ending.acquire()  # Half an answer is worse than none.
        sys.stdout.buffer.write(whole)
        sys.stdout.flush()


def forward(engine: str, home: str, occasion: str = "") -> None:
    deadline = Deadline()
    delivery = Delivery(engine, home, deadline)
    try:
        if means_yes(variable("CONDENSATE_OFF")):
            return
        body, reader = read(deadline), delivery.reader
        looks = needs_tree(occasion, body) and not consult(reader, "is_aside", body)
        is_whole = len(body) < PIECE_BYTES
        # A reader gets the event whole, since a call's id may come after its output.
        if (reader or looks) and not is_whole:
            body, is_whole = body + read(deadline, -1), True
        mark = deadline.undelivered = mark_path(home, engine, body)
        if has_missed := bool(mark) and access(mark, 0):
            delivery.fields["X-Condensate-Missed"] = "1"
        if occasion == "prompt":
            delivery.acknowledge(body)
        if looks:
            delivery.look_at_tree(body, occasion)
        if occasion == "stop":
            # An engine may name its version here, and its version may decide the answer's form.
            delivery.added[AGENT_FIELD] = sibling("tree").dump(variable("AI_AGENT")).encode()
        delivery.added[RECORD_FIELD] = consult(reader, "facts", body)
        try:
            answer = delivery.send(body if is_whole else chunks(body, deadline))
        except Closed:
            if occasion != "prompt":
                raise
            answer = delivery.send_to_a_started_server(body)
        if answer:
            deadline.undelivered = ""
        if answer.startswith(REQUEST):
            answer = delivery.send_verified(body, answer) if occasion == "stop" else b"{}"
    finally:
        # Whatever became of the event, or the engine's write would meet a closed pipe.
        while read(deadline):
            pass
        leave_mark(deadline.undelivered)
    if is_object(answer):
        delivery.show(answer)
    if answer and has_missed:
        unlink(mark)


def is_object(answer: bytes) -> bool:
    """An engine hands plain text to the model, so a proxy's HTML page must not get through."""
    return answer.startswith(b"{") and answer.endswith(b"}")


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
        forward(engine, home, occasion)
    sys.stdout.flush()


def run(arguments: "list[str]") -> None:
    try:
        main(*arguments)
    finally:
        _exit(0)
