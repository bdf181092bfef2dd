"""Where the plugin is installed, and what it posts when Node plays OpenCode's part."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from guidance_core.engines import ADAPTERS
from guidance_core.hook import introduction
from guidance_core.judge.events import EditText
from guidance_core.wiring.spec import python
from guidance_site.cli.connect import command
from tests import needs

TOKEN = "token-that-must-stay-private"
PLUGIN = "user/.config/opencode/plugins/condensate.js"
PLAYER = """
import { Condensate } from "./plugin.mjs"
const promptAsync = async ({ body }) => console.log(body.parts[0].text)
const tui = { showToast: ({ body }) => process.env.TOASTS && console.log(body.message) }
const client = { session: { get: async () => ({ data: {} }), promptAsync }, tui }
const hooks = await Condensate({ client, directory: process.env.FOLDER ?? "/project" })
for (const [type, properties, output] of JSON.parse(process.argv[3]))
  if (output) await hooks[type]({ sessionID: "s", ...properties }, output)
  else await hooks.event?.({ event: { type, properties: { sessionID: "s", ...properties } } })
"""


@pytest.fixture(autouse=True)
def user(scratch_user, tmp_path):
    (tmp_path / "data/token").write_text(TOKEN + "\n")
    return scratch_user


def connect(*options):
    result = CliRunner().invoke(command, ["opencode", *options])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("options", "xdg", "place"),
    [
        pytest.param([], "", PLUGIN, id="user"),
        pytest.param([], "xdg", "xdg/opencode/plugins/condensate.js", id="xdg"),
        pytest.param(["--project"], "", "project/.opencode/plugins/condensate.js", id="project"),
    ],
)
def test_two_files_with_no_token_come_and_go(tmp_path, monkeypatch, options, xdg, place):
    monkeypatch.setenv("XDG_CONFIG_HOME", xdg and str(tmp_path / xdg))
    connect(*options)
    written = [path for path in tmp_path.rglob("*.js*") if tmp_path / "data" not in path.parents]
    assert set(written) == {tmp_path / place, (tmp_path / place).parent / "condensate-tui/tui.js"}
    assert TOKEN not in (tmp_path / place).read_text()
    connect(*options, "--remove")
    assert not (tmp_path / place).parent.exists()


@pytest.fixture
def play(tmp_path):
    """Plays events against a server that always sends back. Gives its posts, and the prompts."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"status": "ok", "version": "0.4.0"}')

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            posts.append((self.headers, json.loads(body)))
            self.send_response(200 if TOKEN in self.headers["Authorization"] else 401)
            self.end_headers()
            is_final = "X-Condensate-Never-Continue" in self.headers
            self.wfile.write(b"{}" if is_final else b'{"decision": "block", "reason": "Go on."}')

    def play(events, mode="serve", **variables):
        done = subprocess.run(
            [needs.program("node"), tmp_path / "player.mjs", mode, json.dumps(events)],
            env=variables,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return posts, done.stdout.splitlines()

    connect()
    (tmp_path / "plugin.mjs").write_text((tmp_path / PLUGIN).read_text())
    (tmp_path / "player.mjs").write_text(PLAYER)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        (tmp_path / "data/url").write_text(f"http://127.0.0.1:{server.server_port}/\n")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield play
        server.shutdown()


def reply(**info):
    part = {"id": "p", "messageID": "m", "type": "text", "text": "Done."}
    return [
        ("message.updated", {"info": {"id": "m", "role": "assistant", "finish": "stop", **info}}),
        ("message.part.updated", {"part": part}),
    ]


IDLE = ("session.idle", {})
ATTACHED = {"info": {"permission": [{"permission": "plan_exit", "action": "deny"}]}}


def test_a_stop_is_posted_once_with_its_reply_and_sent_back(play):
    ((headers, body),), prompts = play([*reply(), IDLE, IDLE], CONDENSATE_SESSION="one")
    assert headers["Authorization"] == f"Bearer {TOKEN}"
    assert headers["X-Condensate-Session"] == "one"
    assert "X-Condensate-Never-Continue" not in headers
    assert (body["reply"], body["cwd"], prompts) == ("Done.", "/project", ["Go on."])


@pytest.mark.parametrize(
    ("first", "options"),
    [
        pytest.param([], {"mode": "run"}, id="run"),
        pytest.param([], {"mode": "acp"}, id="acp"),
        pytest.param([("session.created", ATTACHED)], {}, id="run-attach"),
        pytest.param([], {"CONDENSATE_NEVER_CONTINUE": "1"}, id="asked"),
    ],
)
def test_it_asks_for_no_send_back_that_nobody_would_wait_for(play, first, options):
    ((headers, _),), _ = play([*first, *reply(), IDLE], **options)
    assert headers["X-Condensate-Never-Continue"] == "1"


@pytest.mark.parametrize(
    ("events", "variables"),
    [
        pytest.param(reply(error={"name": "MessageAbortedError"}), {}, id="abort"),
        pytest.param([*reply(), ("session.error", {})], {}, id="model-error"),
        pytest.param(reply(summary=True), {}, id="summary"),
        pytest.param(reply(finish="tool-calls"), {}, id="refused-tool"),
        pytest.param([("session.created", {"info": {"parentID": "t"}}), *reply()], {}, id="child"),
        pytest.param([("message.updated", {})], {}, id="unknown-shape"),
        pytest.param(reply(), {"CONDENSATE_OFF": "1"}, id="off"),
    ],
)
def test_idleness_that_is_no_stop_is_not_posted(play, events, variables):
    assert play([*events, IDLE], **variables) == ([], [])


def test_what_it_posts_holds_a_fork_an_edits_text_and_an_mcp_tools_work(play):
    def ended(tool, args, result):
        return ("tool.execute.after", {"tool": tool, "args": args}, result)

    failed = {"content": [{"type": "text", "text": "Exit code: 2"}, {"type": "image", "data": "x"}]}
    posts, _ = play(
        [
            ("session.created", {"info": {"title": "Sums (fork #1)"}}),
            ended("edit", {"filePath": "a.py", "oldString": "a", "newString": "b"}, {"output": ""}),
            ended("fs_write_file", {"path": "b.py", "content": "c"}, {"content": []}),
            ended("box_run_command", {"command": "make"}, failed),
        ]
    )
    start, edited, written, ran = (ADAPTERS["opencode"].parse(body).event for _, body in posts)
    assert start.source == "fork"
    assert edited.texts + written.texts == (EditText("a.py", "a", "b"), EditText("b.py", None, "c"))
    assert (ran.command, ran.exit_code) == ("make", 2)


PROMPT = ("chat.message", {}, {"message": {"sessionID": "s"}, "parts": []})


@pytest.mark.parametrize(
    ("content", "place"),
    [
        pytest.param('name = "café"\r\n'.encode("utf-8-sig"), "billing/src", id="subfolder"),
        pytest.param('name = "café"'.encode(), "linked", id="worktree"),
        pytest.param(b"#" * 16_385, "billing", id="too-large"),
    ],
)
def test_the_first_prompt_introduces_as_the_forwarder_does(play, tmp_path, content, place):
    repository = tmp_path / "billing"
    (repository / "src").mkdir(parents=True)
    (repository / ".condensate.toml").write_bytes(content)
    git = ["git", "-C", repository, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in ("init", "add .", "commit -m start", "worktree add ../linked"):
        subprocess.run([*git, *words.split()], check=True, capture_output=True)
    (repository / ".condensate.toml").write_text("edited")
    where = {"FOLDER": str(tmp_path / place), "PATH": os.environ["PATH"]}

    ((_, first), (_, second)), _ = play([PROMPT, PROMPT], **where)
    told = first[introduction.FIELD]
    assert told == introduction.gather(where["FOLDER"])
    assert (told["project"], len(told)) == ("billing", 4)
    assert introduction.FIELD not in second

    (tmp_path / "data" / introduction.WITHHELD).touch()
    assert play([PROMPT], **where)[0][-1][1][introduction.FIELD] == {}


def test_a_refused_token_is_told_once_and_the_introduction_is_tried_again(play):
    posts, (line,) = play([PROMPT, PROMPT], CONDENSATE_TOKEN="stale", TOASTS="1")
    assert line.startswith("Condensate: guidance is off.")
    assert line.endswith("refuses your token. Correct or unset CONDENSATE_TOKEN.")
    assert [body[introduction.FIELD] for _, body in posts] == [{}, {}]


def test_the_server_is_told_of_an_event_that_did_not_arrive(play):
    play([*reply(), IDLE], CONDENSATE_TOKEN="stale")
    posts, _ = play([*reply(), IDLE])
    assert [headers["X-Condensate-Missed"] for headers, _ in posts] == [None, "1"]


def test_it_stays_silent_once_condensate_is_uninstalled(play, tmp_path):
    plugin = tmp_path / "plugin.mjs"
    plugin.write_text(plugin.read_text().replace(python(), "/gone/python"))
    assert play([PROMPT, *reply(), IDLE], TOASTS="1") == ([], [])
