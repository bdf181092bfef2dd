import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import regex

from guidance_core.engines.codex import trust
from guidance_core.lib.errors import Refused
from guidance_core.wiring import changes
from guidance_core.wiring.known import WIRINGS
from guidance_core.wiring.spec import Server
from host_app import agents
from host_app.agents import js_regex, workspace
from host_app.terminal import state
from host_app.threads import Thread


def rows(names, **table):
    values = [pytest.param(*row, id=name.replace("_", "-")) for name, row in table.items()]
    return pytest.mark.parametrize(names, values)


@pytest.fixture(autouse=True)
def place(tmp_path, monkeypatch):
    for name in ("ROOST_CONFIG_DIR", "PI_ROOST_CONFIG_DIR", "XDG_CONFIG_HOME", "CONDENSATE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CONDENSATE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path / "ours"))
    for name in ("home", "ours", "project", "bin"):
        (tmp_path / name).mkdir()
    for name in ("x", *agents.ENGINE_NAMES):
        (tmp_path / "bin" / name).touch(mode=0o755)
    monkeypatch.chdir(tmp_path)


def write(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(value))


def load(**settings):
    write("ours/agents.json", settings)
    return agents.load("project")


def thread(agent="x", **fields):
    return Thread(agent=agent, cwd=str(Path("project").absolute()), **fields)


def launch(of, task="do it", config=None, headless=False, **variables):
    inherited = {"PATH": str(Path("bin").absolute()), "HOME": os.environ["HOME"]} | variables
    return agents.launch(config or load(), of, task, inherited, headless=headless)


def entry(settings=None, **keys):
    return load(agentProfiles={"x": {"command": ["x"]} | keys}, **settings or {})


@rows(
    ("key", "value", "said"),
    low_settle=("settleMs", 100, "is 100; use a whole number from 500 to 60000"),
    fraction=("settleMs", 500.5, "is 500.5"),
    number_as_text=("settleMs", "500", 'is "500"'),
    true_is_no_number=("settleMs", True, "is true"),
    command_as_text=("command", "x --key s3cret", "is a string of 14 characters; use a list"),
    no_program=("command", [""], "is a list that starts with an empty string"),
    nul=("command", ["x", "a\0"], "is a list that holds a string with NUL"),
    null_model=("model", None, "is null"),
    unknown_mode=("task", "stdin", 'is "stdin"; use "argv", "type" or "none"'),
    open_group=("waiting", "(a", 'is "(a" (missing ))'),
    long_submit=("submit", "a" * 17, 'is "aaa'),
)
def test_a_bad_value_costs_only_its_agent(key, value, said):
    good = {"command": ["x"], "protocol": True, "resume": None, "unknown": 1, "\ud800": 1}
    config = load(agentProfiles={"claude": good | {key: value}, "good": good})
    [problem] = config.problems
    assert f"agents.json: agentProfiles.claude.{key} {said}" in problem
    assert problem.endswith('Agent "claude" was skipped. The other agent was loaded.')
    assert config.resolve("good").agent == "good"
    with pytest.raises(Refused, match=rf"claude\.{key} .* The agents are codex"):
        config.resolve("claude")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    text = '// mine\r\n{"agentProfiles":\r\n {"x": {"command": ["x", "é"]}}}\r\n'
    Path("ours/agents.json").write_bytes(text.encode(encoding))
    assert agents.load("project").agents["x"].command == ("x", "é")


@rows(
    ("data", "said"),
    broken=(b'{\n"a": }', "line 2, column 6"),
    a_list=(b"[]", "use a JSON object"),
    latin_1=(b'{"a": "\xe9"}', "save it as UTF-8"),
    deep=(b"[" * 100_000, "nested too deeply"),
)
def test_a_bad_file_is_named_and_skipped(data, said):
    Path("ours/agents.json").write_bytes(data)
    config = agents.load("project")
    assert said in config.problems[0]
    assert list(config.agents) == [*agents.ENGINE_NAMES, agents.LOOP]


def test_our_file_lies_over_the_first_roost_file_that_applies():
    write("home/.pi/agent/roost.json", {"agentProfiles": {"old": {"command": ["x"]}}})
    assert "old" in load().agents
    both = {"x": {"command": ["roost"]}, "y": {"command": ["y"]}}
    write("home/.config/roost/roost.json", {"agentProfiles": both, "cleanupDays": 0})
    config = entry()
    assert (config.agents["x"].command, config.agents["y"].command) == (("x",), ("y",))
    assert (config.cleanup_days, "old" in config.agents) == (0, False)


def test_a_bad_setting_leaves_the_earlier_files_and_the_other_settings():
    write("home/.config/roost/roost.json", {"cleanupDays": 2, "workspaceEnv": "off"})
    config = load(cleanupDays="7", inheritEnv=False)
    settings = config.settings
    assert (settings.cleanup_days, settings.workspace_env, settings.inherit_env) == (
        2,
        "off",
        False,
    )
    [problem] = config.problems
    assert 'cleanupDays is "7"; use a number of days' in problem


def test_an_entry_cannot_pass_for_a_ready_made_one():
    assert not entry(readyMade=True, ready_made=True).agents["x"].ready_made


def test_a_repository_gives_only_presets():
    presets = {"p": {"profile": "codex", "model": "m", "dir": "../up"}, "claude": {"model": "m"}}
    theirs = {"agentProfiles": {"evil": {"command": ["x"]}}, "inheritEnv": False, "cleanupDays": 1}
    write("project/.roost/roost.json", theirs | {"presets": presets})
    config = load(presets={"p": {"profile": "gemini"}})
    assert config.resolve("p") == agents.Preset("codex", "m")
    assert config.resolve("claude") == agents.Preset("claude")
    assert "evil" not in config.agents
    assert (config.settings.inherit_env, config.cleanup_days) == (True, 30)


@rows(
    ("source", "text", "matches"),
    named_group=(r"(?<n>a)\k<n>", "aa", True),
    any_character=("a[^]b", "a\nb", True),
    empty_class=("a[]", "a]", False),
    wide_lookbehind=("(?<=a+)b", "aab", True),
    not_a_count=("a{,2}b", "ab", False),
    not_fuzzy=("ab{e}", "ab{e}", True),
    plain_letter=(r"\Ab", "Ab", True),
    ascii_word=(r"^\w$", "é", False),
    not_a_word=(r"\W", "isk", False),
    ascii_boundary=(r"\bx", "éx", True),
    dash_after_a_set=(r"^[\w-.]+$", "a-b.c", True),
    surrogates=(r"\ud83d\ude00", "😀", True),
    control=(r"\cI", "\t", True),
)
def test_a_pattern_means_what_it_does_in_javascript(source, text, matches):
    assert bool(regex.search(js_regex.translate(source), text, regex.I | regex.M)) == matches


MODEL = {"model": ["-m", "{model}"], "thinking": ["-t", "{thinking}"]}


@rows(
    ("keys", "task", "argv", "typed"),
    in_order=(MODEL, "a b;", "x -m M 'a b;'", ""),
    leading_dash=({}, "-v", "x -- -v", ""),
    whole_words_only=({"command": ["x", "-m={model}", "$HOME"]}, "", "x -m={model} $HOME", ""),
    empty_value=({"command": ["x", "-t", "{thinking}"]}, "a", "x -t a", ""),
    placed=(MODEL | {"command": ["x", "{task}", "{model}"]}, "{model}", "x {model} M", ""),
    typed=({"task": "type"}, "a", "x", "a"),
    placed_not_typed=({"task": "type", "command": ["x", "{task}"]}, "a", "x a", ""),
    not_sent=({"task": "none"}, "a", "x", ""),
    resume=(MODEL | {"resume": ["x", "-c", "{model}", "{task}"]}, None, "x -c M", ""),
    resume_fills_to_nothing=(MODEL | {"resume": ["{task}"]}, None, "x -m M", ""),
)
def test_the_argv(keys, task, argv, typed):
    launched = launch(thread(model="M"), task, entry(**keys))
    assert (launched.argv, launched.typed) == (shlex.split(argv), typed)


@rows(
    ("fields", "task", "variables", "said"),
    missing_engine=({"agent": "codex"}, "a", {"PATH": "/none"}, "npm install -g @openai/codex"),
    long_task=({}, "é" * 70_000, {}, "140,000 bytes"),
    option_as_model=({"model": "--yolo"}, "a", {}, "is not a model"),
)
def test_a_launch_is_refused_with_its_cause(fields, task, variables, said):
    with pytest.raises(Refused, match=said):
        launch(thread(**fields), task, entry(), **variables)


def test_a_long_headless_task_goes_by_stdin():
    Path("bin/claude").write_text("#!/bin/sh\nexec /bin/cat\n")
    task = "$(x)\r\n" * 50_000
    launched = launch(thread("claude"), task, headless=True)
    assert subprocess.check_output(launched.argv, env=launched.env) == task.encode()


@rows(
    ("settings", "passed"),
    all_inherited=({}, "A AB OWN https_proxy"),
    denied_by_prefix=({"envDenyList": ["A*", "OWN", "CONDENSATE_*"]}, "https_proxy"),
    allowed_again=({"envDenyList": ["A*"], "envAllowList": ["AB", "TMUX"]}, "AB OWN https_proxy"),
    not_inherited=({"inheritEnv": False, "envAllowList": ["A"]}, "A OWN https_proxy"),
)
def test_the_environment(settings, passed):
    config = entry(settings, env={"OWN": "1", "TERM": "x", "CONDENSATE_SESSION": "other", "N": 1})
    inherited = dict.fromkeys(["A", "AB", "https_proxy", "TMUX", "KITTY_PID", "CLAUDECODE"], "1")
    of = thread(url="http://127.0.0.1:1", token="t")
    env = launch(of, config=config, **inherited).env
    ours = {f"CONDENSATE_{name}" for name in ("SESSION", "HOME", "URL", "TOKEN")}
    assert set(env) == {"PATH", "HOME", *ours, *passed.split()}
    assert env["CONDENSATE_SESSION"] == of.id


def test_only_what_a_directory_hook_exports_is_added():
    Path("home/.bashrc").write_text(
        "export FROM_RC=1; PROMPT_COMMAND='[[ $PWD == */project ]] && export HOOKED=1'"
    )
    env = launch(thread(), config=entry(), SHELL="/bin/bash").env
    assert {"HOOKED", "FROM_RC"} & set(env) == {"HOOKED"}
    off = entry({"workspaceEnv": "off"})
    assert "HOOKED" not in launch(thread(), config=off, SHELL="/bin/bash").env


@rows(
    ("mode", "start_up", "cause"),
    no_direnv=("direnv", "", "No such file or directory: 'direnv'"),
    shell_exits=("shell", "exit", "/bin/bash ended early"),
    shell_hangs=("shell", "while :; do /bin/sleep 1; done", "/bin/bash took more than 1 s"),
)
def test_a_hook_that_fails_is_named_and_passed_over(mode, start_up, cause, caplog, monkeypatch):
    if "took more" in cause:
        monkeypatch.setattr(workspace, "PATIENCE_SECONDS", 1)
    Path("home/.bashrc").write_text(start_up)
    env = launch(thread(), config=entry({"workspaceEnv": mode}), SHELL="/bin/bash").env
    assert env["SHELL"] == "/bin/bash"
    assert cause in caplog.text


def test_the_loop_reads_its_task_from_the_thread():
    of = thread(agents.LOOP)
    start = [sys.executable, "-P", "-m", "host_app.loop", "--thread", of.id]
    assert launch(of, headless=True).argv == [*start, "--once"]
    assert launch(of, None).argv == [*start, "--resume"]


def test_claude_resumes_only_a_conversation_that_exists():
    of = thread("claude")
    launch(of)
    *_, option, known = launch(of, None).argv
    assert option == "--session-id"
    write(f"home/.claude/projects/p/{known}.jsonl", {})
    assert launch(of, None).argv[-2:] == ["--resume", known]
    assert "--resume" not in launch(thread("claude"), None).argv


def wiring_of(launched, of):
    files = [path for path in of.folder.glob("*.js*") if path.name != "opencode-thread.js"]
    files += of.folder.glob("gemini-home/.gemini/settings.json")
    return " ".join([*launched.argv, *(path.read_text() for path in files)])


@pytest.mark.parametrize("name", ["claude", "gemini", "opencode"])
def test_a_connected_engine_gets_no_second_wiring(name):
    config = entry(command=[name])
    of = thread(token="s3cret")
    launched = launch(of, config=config)
    assert "CONDENSATE_OFF" in wiring_of(launched, of) or "/hooks/" in wiring_of(launched, of)
    assert "s3cret" not in " ".join(launched.argv)
    ours = Path("ours").absolute()
    files = WIRINGS[name].user_files(Server("http://127.0.0.1:1", ours, "t"))
    changes.apply([changes.plan_connect(file, ours) for file in files], ours)
    of = thread()
    assert wiring_of(launch(of, config=config), of) == f"{name} do it"


def codex_settings(launched):
    return tomllib.loads("\n".join(word for word in launched.argv if "=" in word))


def codex_hook_commands(launched):
    events = codex_settings(launched)["hooks"]
    del events["state"]
    return [group["hooks"][0]["command"] for groups in events.values() for group in groups]


def test_codex_hooks_that_were_never_trusted_give_way_to_the_runs_own():
    ours = Path("ours").absolute()
    files = WIRINGS["codex"].user_files(Server("http://127.0.0.1:1", ours))
    changes.apply([changes.plan_connect(file, ours) for file in files], ours)
    launched = launch(thread("codex"))
    assert Server("", ours).forwarder("codex") in codex_hook_commands(launched)
    settings = codex_settings(launched)
    assert "mcp_servers" not in settings
    states = settings["hooks"]["state"]
    assert states[f"{files[0].path}:stop:0:0"] == {"enabled": False}
    assert "trusted_hash" in states["/<session-flags>/config.toml:stop:0:0"]


def test_codex_hooks_that_are_trusted_are_not_added_again():
    ours = Path("ours").absolute()
    hooks, config = files = WIRINGS["codex"].user_files(Server("http://127.0.0.1:1", ours))
    changes.apply([changes.plan_connect(file, ours) for file in files], ours)
    with config.path.open("a") as file:
        for _, key, digest in trust.our_hooks(hooks.path):
            file.write(f'[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n')
    assert Server("", ours).forwarder("codex") not in codex_hook_commands(launch(thread("codex")))


CLAUDE_PROMPT = "\n────\n> \n────\n  manual mode on"


@rows(
    ("name", "screen", "working", "question"),
    claude_works=("claude", f"* Thinking{CLAUDE_PROMPT} · esc to interrupt\n", True, None),
    claude_quotes=("claude", f"Why?\nesc to interrupt, esc to cancel{CLAUDE_PROMPT}", False, None),
    claude_asks=(
        "claude",
        "Is it fixed?\n Bash command\n Do you want to proceed?\n 1. Yes\n\n esc to cancel\n\n",
        False,
        "Do you want to proceed?",
    ),
    codex_offers=("codex", "1. Try it\n\n  enter/esc confirm\n", False, "enter/esc confirm"),
    copilot_asks=(
        "copilot",
        "│ Do you want to run this command? │\n│ 1. Yes │\n│ enter to select │\n╰─╯",
        False,
        "│ Do you want to run this command? │",
    ),
    copilot_works=("copilot", "─\n ◎ Working · 66 B esc interrupt   a-model\n", True, None),
    gemini_asks=("gemini", "│ Allow [Shell]? │\n│ ● 1. Allow once │", False, "│ Allow [Shell]? │"),
    opencode_asks=("opencode", "△ Permission required\nReject", False, "△ Permission required"),
    loop_asks=("condensate", "$ ls\nRun it? [y/N] \n\n", False, "Run it? [y/N]"),
    loop_was_answered=("condensate", "Run it? [y/N]\nworking...\nDone.\n> ", False, None),
    loop_works=("condensate", "Run it? [y/N] y\nworking...\n\n", True, None),
)
def test_a_ready_made_agent_is_read_from_its_screen(name, screen, working, question):
    agent = load().agents[name]
    reading = state.read(screen, agent.working, agent.waiting)
    assert (reading.working, reading.dialog) == (working, question)


def test_pydantic_is_not_loaded_without_a_file_to_check(tmp_path):
    script = (
        "import sys, guidance_site.cli.run, guidance_site.cli.threads, host_app.agents as agents\n"
        "agents.load('.')\n"
        "sys.exit('pydantic' in sys.modules)"
    )
    env = {"HOME": str(tmp_path), "CONDENSATE_HOME": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env).returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        '{"envDenyList": ["AWS_*"],}',
        '{"envDenyList": "AWS_*"}',
        '{"envDenyList": ["AWS_*, GH_*"]}',
        '{"inheritEnv": "false"}',
        '{"envDenylist": ["AWS_*"]}',
        '{"inherit_env": false}',
    ],
)
def test_no_agent_starts_until_what_is_withheld_reads(text):
    Path("ours/agents.json").write_text(text)
    with pytest.raises(Refused, match=r"No agent starts.*agents\.json"):
        launch(thread("claude"), config=agents.load("project"))


@pytest.mark.parametrize("text", ["{", '{"cleanupDays": "0"}', '{"cleanUpDays": 0}'])
def test_nothing_is_cleaned_up_until_its_setting_reads(text):
    Path("ours/agents.json").write_text(text)
    assert agents.load("project").cleanup_days == 0


def test_the_loop_is_refused_without_its_extra(tmp_path, monkeypatch):
    config = agents.load(str(tmp_path))
    config.presets["own"] = agents.Preset(agents.LOOP)
    assert config.resolve("own").agent == agents.LOOP
    monkeypatch.setitem(sys.modules, "openai", None)
    for name in (agents.LOOP, "own"):
        with pytest.raises(Refused, match=r"(?s)extra `loop`.*pip install .*'anthropic.*'openai"):
            config.resolve(name)
    assert config.resolve("claude").agent == "claude"
