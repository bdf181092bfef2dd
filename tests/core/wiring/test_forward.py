import contextlib
import json
import socket
import ssl
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from guidance_core.engines.codex import record as codex_record
from guidance_core.hook import forward
from guidance_core.lib import home
from guidance_core.wiring.spec import FORWARDER, MCP_BRIDGE, Server
from tests import needs

PYTHON = [sys.executable, "-I", "-S", FORWARDER]
EVENT = b'{"hook_event_name": "Stop"}'
ANSWER = b'{"decision": "block"}'
OK = b"HTTP/1.1 200 OK\r\n"
WHOLE = OK + b"Content-Length: %d\r\n\r\n%s" % (len(ANSWER), ANSWER)
CHUNKED = OK + b'Transfer-Encoding: chunked\r\n\r\nb\r\n{"decision"\r\na\r\n: "block"}\r\n'


@contextlib.contextmanager
def answering(pieces, tls=None):
    """A server that sends these bytes as its response. Yields its URL and the requests it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers["Transfer-Encoding"] == "chunked":
                while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                    body += chunk
            requests.append((self.path, dict(self.headers), body))
            with contextlib.suppress(OSError):
                for piece in pieces:
                    self.wfile.write(piece)

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def start(program, url, *arguments, body=EVENT, **variables):
    return subprocess.run(
        [*program, *(arguments or ["claude"])],
        input=body,
        env={"CONDENSATE_URL": url, "CONDENSATE_TOKEN": "secret", **variables},
        capture_output=True,
        timeout=60,
    )


def printed_by(program, *arguments, **options):
    """It must always exit 0, with nothing on stderr."""
    result = start(program, *arguments, **options)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


run = partial(printed_by, PYTHON)


def run_as_wired(url, home="/nowhere", engine="claude", **options):
    hook = Server(url, Path(home)).forwarder(engine)
    return printed_by(["/bin/sh", "-c"], url, hook, **options)


@pytest.mark.parametrize(
    ("response", "printed"),
    [
        pytest.param(WHOLE, ANSWER, id="content-length"),
        pytest.param(CHUNKED + b"0\r\n\r\n", ANSWER, id="chunked"),
        pytest.param(OK + b"\r\n" + ANSWER, ANSWER, id="ended-by-close"),
        pytest.param(WHOLE.replace(b"200 OK", b"401 No"), b"", id="refused"),
        pytest.param(OK + b"Content-Length: 99\r\n\r\n{}", b"", id="cut-short"),
        pytest.param(CHUNKED, b"", id="chunks-cut-short"),
        pytest.param(OK + b"\r\n<html>Sign in</html>", b"", id="a-web-page"),
        pytest.param(b"nonsense\r\n\r\n", b"", id="not-http"),
        pytest.param(b"", b"", id="hangs-up"),
    ],
)
def test_it_prints_only_a_whole_200_answer(response, printed):
    with answering([response]) as (url, requests):
        assert run(url) == printed
    assert [(path, body) for path, _, body in requests] == [("/hooks/claude", EVENT)]


def test_the_address_and_token_come_from_the_home(tmp_path):
    with answering([WHOLE]) as (url, requests):
        (tmp_path / "url").write_text(f"{url}/behind/proxy/\n")
        (tmp_path / "token").write_text("from-file\n")
        run("", "claude", tmp_path, CONDENSATE_TOKEN="")
        run(url, "claude", tmp_path, CONDENSATE_TOKEN="from-variable")
    assert [(path, headers["Authorization"]) for path, headers, _ in requests] == [
        ("/behind/proxy/hooks/claude", "Bearer from-file"),
        ("/hooks/claude", "Bearer from-variable"),
    ]


def test_its_default_address_is_the_servers():
    assert f"http://{home.DEFAULT_HOST}:{home.DEFAULT_PORT}" == forward.DEFAULT_URL


def test_a_session_name_stays_one_header():
    with answering([WHOLE]) as (url, requests):
        run(url, CONDENSATE_SESSION="one\r\nX-Two: 2", CONDENSATE_NEVER_CONTINUE="1")
    ours = {name: value for name, value in requests[0][1].items() if name.startswith("X-")}
    assert ours == {"X-Condensate-Session": "oneX-Two: 2", "X-Condensate-Never-Continue": "1"}


def test_it_prints_the_headers_for_an_mcp_client():
    printed = printed_by(PYTHON, "", "--headers", CONDENSATE_TOKEN="t", CONDENSATE_SESSION='a"b')
    assert json.loads(printed) == {"Authorization": "Bearer t", "X-Condensate-Session": 'a"b'}


def test_a_large_body_arrives_whole():
    body = b'{"output": "%s"}' % (b"x" * 14_000_000)
    with answering([WHOLE]) as (url, requests):
        assert run(url, body=body) == ANSWER
    assert requests[0][2] == body


def test_switched_off_it_sends_nothing():
    with answering([WHOLE]) as (url, requests):
        assert run(url, CONDENSATE_OFF="1") == b""
    assert requests == []


def test_it_gives_up_on_a_trickle():
    def trickle():
        yield OK
        while True:
            time.sleep(0.05)
            yield b"X-More: 1\r\n"

    with answering(trickle()) as (url, _):
        assert run(url) == b""


@pytest.mark.parametrize("listening", [False, True], ids=["refuses", "never-answers"])
def test_it_gives_up_on_a_dead_server(listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        assert run_as_wired(f"http://127.0.0.1:{port.getsockname()[1]}") == b""


def test_https_needs_a_trusted_certificate(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [needs.program("openssl"), *options.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with answering([WHOLE], tls) as (url, requests):
        assert run_as_wired(url) == b""
        assert requests == []
        assert run_as_wired(url, SSL_CERT_FILE=str(certificate)) == ANSWER


def line(**payload):
    return json.dumps({"payload": payload}, separators=(",", ":")) + "\n"


def ended(call="call_1", exit_code=3, output=""):
    item = {"type": "CommandExecution", "id": call, "cwd": "file:///p", "status": "failed"}
    item |= {"aggregated_output": output, "exit_code": exit_code}
    return line(item=item | {"duration": {"secs": 61, "nanos": 500_000_000}})


def codex_event(record, name="PostToolUse"):
    event = {"transcript_path": record and str(record), "hook_event_name": name}
    event |= {"tool_name": "Bash", "tool_use_id": "call_1"}
    return json.dumps(event, ensure_ascii=False).encode()


def added_for_codex(body):
    with answering([WHOLE]) as (url, requests):
        assert run(url, "codex", body=body + b"\n") == ANSWER
    sent = json.loads(requests[0][2])
    facts = sent.pop(forward.RECORD_FIELD, None)
    assert sent == json.loads(body)
    return facts


FACTS = {"exit_code": 3, "status": "failed", "cwd": "file:///p", "duration_ms": 61_500}


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        pytest.param(ended(), FACTS, id="last-line"),
        pytest.param(ended() + ended("call_12", 0), FACTS, id="parallel-call"),
        pytest.param(ended() + ended("call_2", 0, ended(exit_code=0)), FACTS, id="quoted-later"),
        pytest.param("\n" + ended(output="x" * 1_000_000), FACTS, id="long-line"),
        pytest.param(ended() + ended("call_2")[:60], FACTS, id="next-line-half-written"),
        pytest.param(ended(output='"exit_code":0,"cwd":"/"'), FACTS, id="keys-in-its-output"),
        pytest.param(ended(exit_code=-1), FACTS | {"exit_code": -1}, id="killed"),
        pytest.param("", None, id="empty"),
        pytest.param(ended()[:-30], None, id="half-written"),
        pytest.param(ended("call_2"), None, id="never-written"),
        pytest.param(ended()[:-30] + "\n", None, id="corrupt"),
        pytest.param(None, None, id="no-file"),
    ],
)
def test_it_adds_how_a_codex_command_ended(tmp_path, text, facts):
    record = tmp_path / 'séance "1" \\.jsonl'
    if text is not None:
        record.write_text(text)
    assert added_for_codex(codex_event(record)) == facts


@pytest.mark.parametrize("name", ["PostToolUse", "Stop"])
def test_a_codex_session_may_have_no_record(name):
    assert added_for_codex(codex_event(None, name)) is None


def test_only_the_end_of_a_huge_record_is_read(tmp_path):
    with (tmp_path / "record").open("wb") as record:
        record.seek(100 * 2**30)
        record.write(b"\n" + ended().encode())
    assert added_for_codex(codex_event(tmp_path / "record")) == FACTS
    (tmp_path / "record").unlink()


def test_it_waits_for_a_late_record(tmp_path, monkeypatch):
    record = tmp_path / "record"
    record.touch()
    monkeypatch.setattr(codex_record, "WAIT_SECONDS", 60)
    monkeypatch.setattr(codex_record.time, "sleep", lambda _: record.write_text(ended()))
    assert json.loads(codex_record.facts(codex_event(record))) == FACTS


@pytest.mark.parametrize(
    ("modes", "facts"), [(["default", "plan"], {"plan_mode": True}), (["plan", "default"], None)]
)
def test_it_adds_whether_the_latest_codex_turn_is_a_plan(tmp_path, modes, facts):
    record = tmp_path / "record"
    record.write_text("".join(line(collaboration_mode_kind=mode) for mode in modes))
    assert added_for_codex(codex_event(record, "Stop")) == facts


@pytest.mark.parametrize(
    ("size", "is_streamed"),
    [(forward.PIECE_BYTES - 1, False), (forward.PIECE_BYTES, True), (2_500_000, True)],
)
def test_it_streams_a_long_body(size, is_streamed):
    with answering([WHOLE]) as (url, requests):
        assert printed_by(PYTHON, url, body=b"x" * size) == ANSWER
    _, fields, body = requests[0]
    assert (body, "Transfer-Encoding" in fields) == (b"x" * size, is_streamed)


@pytest.mark.parametrize("engine", ["claude", "codex"])
def test_the_usual_path_loads_no_slow_module(engine, tmp_path):
    (tmp_path / "record").write_text(ended())
    with answering([WHOLE]) as (url, _):
        result = subprocess.run(
            [sys.executable, "-I", "-S", "-X", "importtime", FORWARDER, engine],
            input=codex_event(tmp_path / "record"),
            env={"CONDENSATE_URL": url},
            capture_output=True,
        )
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert result.stdout == ANSWER
    assert "_socket" in loaded
    assert ("record" in loaded) == (engine == "codex")
    assert not loaded & {"os", "json", "re", "socket", "enum", "typing", "encodings.idna"}


@pytest.mark.parametrize("response", [WHOLE, b""], ids=["answered", "hangs-up"])
def test_as_wired_an_event_is_sent_once(response):
    with answering([response]) as (url, requests):
        hook = Server(url, Path("/nowhere")).forwarder("claude")
        assert printed_by(["/bin/sh", "-c"], url, hook) == (response and ANSWER)
    assert [body for _, _, body in requests] == [EVENT]


@pytest.mark.parametrize("options", [["-I", "-S"], []], ids=["isolated", "plain"])
def test_the_launcher_forwards_with_codexs_record(options, tmp_path):
    (tmp_path / "record").write_text(ended())
    program = [sys.executable, *options, FORWARDER]
    with answering([WHOLE]) as (url, requests):
        assert printed_by(program, url, "codex", body=codex_event(tmp_path / "record")) == ANSWER
    assert json.loads(requests[0][2])[forward.RECORD_FIELD] == FACTS


def test_the_bridges_launcher_relays_a_request():
    program, ping = [sys.executable, "-I", "-S", MCP_BRIDGE], b'{"id": 1, "method": "ping"}\n'
    with answering([WHOLE]) as (url, requests):
        assert printed_by(program, url, "/nowhere", body=ping) == ANSWER + b"\n"
    assert [(path, body) for path, _, body in requests] == [("/mcp", ping)]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_bytes_pass_unchanged_whatever_the_users_settings(locale):
    body = '{"text": "à…"}'.encode() + b"\xff\0\r\n"
    answer = '{"reason": "à"}'.encode()
    with answering([OK + b"\r\n" + answer]) as (url, requests):
        assert run(url, body=body, CONDENSATE_SESSION="voilà", LC_ALL=locale) == answer
    assert requests[0][2] == body
    assert requests[0][1]["X-Condensate-Session"].encode("latin-1") == "voilà".encode()


def test_the_plugin_finds_the_usual_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CONDENSATE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    home.home().mkdir(parents=True)
    with answering([WHOLE]) as (url, _):
        home.url_file().write_text(url)
        launcher = [*PYTHON[:-1], FORWARDER.parents[1] / "plugin/launch.py"]
        assert printed_by(launcher, "", "hook", HOME=str(tmp_path)) == ANSWER
