"""The introduction, and the line that says that guidance is off."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from guidance_core import project_file
from guidance_core.hook import introduction, local_server
from guidance_core.hook.introduction import FIELD, gather
from guidance_core.lib.errors import Refused
from guidance_core.wiring import joining
from guidance_core.wiring.known import WIRINGS
from guidance_core.wiring.spec import FORWARDER, Server
from tests.core.wiring.test_forward import ANSWER, OK, WHOLE, answering, printed_by, start

CONFIG = '[checks]\ntests = "pytest -q"  # café\n'
REFUSAL = b"HTTP/1.1 401 No\r\nContent-Length: 2\r\n\r\n{}"
REPOSITORY = Path(__file__).parents[3]
PATH = "/usr/bin:/bin:/usr/local/bin"


def git(folder, *words):
    who = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
    return subprocess.check_output(["git", *who, *words], cwd=folder, text=True).strip()


def commit(folder, content):
    (folder / ".condensate.toml").write_bytes(content)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")


@pytest.fixture
def billing(tmp_path):
    folder = tmp_path / "billing"
    (folder / "src").mkdir(parents=True)
    git(folder, "init", "-qb", "team/main")
    commit(folder, CONFIG.encode())
    return folder


def told(folder):
    head = git(folder, "rev-parse", "HEAD")
    return {"project": "billing", "branch": "team/main", "commit": head, "config": CONFIG}


def test_the_file_is_the_committed_one_from_any_subfolder(billing):
    (billing / ".condensate.toml").write_text("")
    assert gather(str(billing / "src")) == told(billing)


@pytest.mark.parametrize("bare", ["", "copy/billing.git", "copy/billing/.bare"])
def test_a_worktree_has_its_repositorys_name(billing, tmp_path, bare):
    if bare:
        git(tmp_path, "clone", "-q", "--bare", billing, bare)
    git(tmp_path / (bare or billing), "worktree", "add", "-q", "--detach", tmp_path / "t-1")
    expected = told(billing)
    del expected["branch"]
    assert gather(str(tmp_path / "t-1")) == expected


def test_a_folder_tells_only_what_it_has(tmp_path):
    assert gather(str(tmp_path)) == gather(str(tmp_path / "gone")) == gather("\0") == {}
    git(tmp_path, "init", "-qb", "main")
    assert gather(str(tmp_path)) == {"project": tmp_path.name, "branch": "main"}
    git(tmp_path, "commit", "-qm", "First", "--allow-empty")
    assert set(gather(str(tmp_path))) == {"project", "branch", "commit"}


def test_a_byte_order_mark_is_dropped_and_utf_16_is_named(billing):
    commit(billing, CONFIG.encode("utf-8-sig"))
    assert gather(str(billing))["config"] == CONFIG
    commit(billing, CONFIG.encode("utf-16"))
    with pytest.raises(Refused, match="Save the file as UTF-8"):
        project_file.parse(gather(str(billing))["config"])


def test_a_file_that_git_does_not_give_is_reported(tmp_path):
    (tmp_path / ".condensate.toml").write_text(CONFIG)
    assert gather(str(tmp_path)) == {"config_unread": True}
    git(tmp_path, "init", "-qb", "main")
    git(tmp_path, "commit", "-qm", "First", "--allow-empty")
    assert gather(str(tmp_path))["config_unread"] is True


def test_a_file_past_the_limit_is_not_sent(billing):
    commit(billing, b"#" * project_file.MOST_BYTES)
    assert len(gather(str(billing))["config"]) == project_file.MOST_BYTES
    commit(billing, b"#" * (project_file.MOST_BYTES + 1))
    found = gather(str(billing))
    assert found["config_too_large"] is True
    assert "config" not in found


@pytest.mark.parametrize(("target", "config"), [("real", CONFIG), ("../private", None)])
def test_a_link_is_followed_only_inside_the_commit(billing, target, config):
    (billing.parent / "private").write_text("private")
    (billing / ".condensate.toml").rename(billing / "real")
    (billing / ".condensate.toml").symlink_to(target)
    git(billing, "add", "-A")
    git(billing, "commit", "-qm", "Link")
    assert gather(str(billing)).get("config") == config


def test_no_program_in_the_repositorys_settings_is_run(billing, tmp_path):
    git(billing, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-qn", "--filter=blob:none", billing.as_uri(), "partial")
    partial, ran = tmp_path / "partial", tmp_path / "ran"
    for key in ("remote.origin.uploadpack", "core.fsmonitor", "core.pager"):
        git(partial, "config", key, f"touch {ran}; false")
    assert "commit" in gather(str(partial))
    assert not ran.exists()
    subprocess.run(["git", "show", "HEAD:.condensate.toml"], cwd=partial, capture_output=True)
    assert ran.exists()


def test_a_git_that_hangs_is_given_up(billing, tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\nexec /bin/sleep 600\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(introduction, "MOST_SECONDS", 0.1)
    assert gather(str(billing)) == {"config_unread": True}


def event(folder, **fields):
    payload = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(folder)}
    return json.dumps(payload | fields).encode()


def handler(engine, home):
    if engine == "plugin":
        hooks = json.loads((REPOSITORY / "plugin/hooks/hooks.json").read_text())["hooks"]
        return hooks["SessionStart"][0]["hooks"][0]
    file = WIRINGS[engine].project_files(Server("", home), home)[0]
    return dict(file.handlers)["SessionStart"]


def begin(url, home, body, engine="claude", **variables):
    variables |= {
        "PATH": f"{Path(sys.executable).parent}:{PATH}",
        "CLAUDE_PLUGIN_ROOT": str(REPOSITORY / "plugin"),
        "CONDENSATE_HOME": str(home),
    }
    command = handler(engine, home)["command"]
    return printed_by(["/bin/sh", "-c"], url, command, body=body, **variables)


@pytest.mark.parametrize("engine", ["claude", "codex", "gemini", "plugin"])
def test_a_start_carries_the_introduction_unless_it_is_withheld(billing, tmp_path, engine):
    with answering([WHOLE]) as (url, requests):
        assert begin(url, tmp_path, event(billing), engine) == ANSWER
        (tmp_path / introduction.WITHHELD).touch()
        begin(url, tmp_path, event(billing), engine)
    plain = json.loads(event(billing))
    sent = [json.loads(body) for _, _, body in requests]
    assert sent == [plain | {FIELD: told(billing)}, plain | {FIELD: {}}]


def test_an_opening_event_that_is_not_delivered_hands_its_introduction_back(billing, tmp_path):
    def open_with(url, **fields):
        body = event(billing, hook_event_name="UserPromptSubmit", **fields)
        program = [sys.executable, "-I", "-S", FORWARDER]
        return printed_by(program, url, "condensate", tmp_path, "open", body=body, PATH=PATH)

    with answering([REFUSAL]) as (url, _):
        assert json.loads(open_with(url))[FIELD] == told(billing)
    with answering([WHOLE]) as (url, requests):
        assert open_with(url, **{FIELD: {"commit": "earlier"}}) == ANSWER
    assert json.loads(requests[0][2])[FIELD] == {"commit": "earlier"}


def test_other_events_load_none_of_this():
    with answering([WHOLE]) as (url, _):
        loaded = start([sys.executable, "-v", "-I", "-S", FORWARDER], url).stderr
    assert b"import 'forward'" in loaded
    assert b"session_start" not in loaded
    assert b"introduction" not in loaded


def line_of(printed):
    answer = json.loads(printed)
    assert list(answer) == ["systemMessage"]
    assert "\n" not in answer["systemMessage"]
    assert answer["systemMessage"].startswith("Condensate: guidance is off. ")
    return answer["systemMessage"]


def test_with_the_server_down_only_a_start_says_so(tmp_path):
    with answering([]) as (url, _):
        (tmp_path / "url").write_text(url)
    with local_server.serving(str(tmp_path), tmp_path, is_shared=True):
        pass
    assert "Run `condensate serve`" in line_of(begin("", tmp_path, event(tmp_path)))
    assert begin("", tmp_path, event(tmp_path, source="compact")) == b""
    assert begin("", tmp_path, event(tmp_path, hook_event_name="Stop")) == b""
    assert begin("", tmp_path, event(tmp_path), CONDENSATE_OFF="1") == b""
    assert begin("", tmp_path, b"{not json") == b""


def test_a_server_that_hangs_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"{url} does not answer" in line_of(begin(url, tmp_path, event(tmp_path)))


def test_a_web_page_is_not_taken_for_the_server(tmp_path):
    with answering([OK + b"\r\n<html>Sign in</html>"]) as (url, _):
        assert "did not take the event" in line_of(begin(url, tmp_path, event(tmp_path)))


def test_a_refused_token_gets_the_cure_for_its_source(tmp_path, monkeypatch):
    def line(token=""):
        return line_of(begin("", tmp_path, event(tmp_path), CONDENSATE_TOKEN=token))

    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path))
    ours = local_server.serving(str(tmp_path), tmp_path, is_shared=False)
    with answering([REFUSAL]) as (url, _), ours:
        (tmp_path / "url").write_text(url)
        assert line().endswith(f"You have no token for {url}. Run `condensate doctor`.")
        assert line("stale").endswith("refuses your token. Correct or unset CONDENSATE_TOKEN.")
        joining.join(url, "stale")
        assert line().endswith(f"run `condensate connect --url {url}`.")
