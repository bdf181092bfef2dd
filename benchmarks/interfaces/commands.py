"""Time each command, the status line, the forwarder and the MCP bridge, beside a real server."""

import json
import resource
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import psutil

from benchmarks.interfaces.cost import Cost
from benchmarks.speed import story

CONDENSATE = Path(sys.executable).with_name("condensate")
_FILES_PER_UNIT, _TURNS_PER_UNIT, _OUTPUTS_PER_UNIT = 20, 2, 10
_REPOSITORY = """git init -qb main; git add .; git commit -qm Start; git checkout -qb fix
echo 'def total(): return 0' > cart.py
echo 'import cart; assert not cart.total()' > test_cart.py"""
# Each round runs them in this order, in a shell, in the project.
COMMANDS = {
    "--version": "condensate --version",
    "--help": "condensate --help",
    "status": "condensate status long",
    "status, of this project": "condensate status",
    "status --line": "condensate status --line < ../line.json",
    "explain": "condensate explain 'pytest | tail'",
    "explain --reply": "condensate explain --reply 'All tests pass.'",
    "replay": "condensate replay ../transcript.jsonl",
    "init": "condensate init && rm .condensate.toml",
    "verify": "condensate verify --budget 0 -- python -B test_cart.py",
    "connect": "condensate connect claude",
    "doctor": "condensate doctor",
    "connect --remove": "condensate connect claude --remove",
    "service": "condensate service",
    "threads": "condensate threads",
    "stop": "condensate stop $THREAD",
    "reply, refused": "! condensate reply $THREAD '!'",
    "attach, refused": "! condensate attach $THREAD",
    "run": "condensate run --agent echo --headless Hello",
    "profile list": "condensate profile list",
    "profile export": "condensate profile export > ../profiles.json",
    "profile import": "condensate profile import ../profiles.json",
    "token create": "condensate token create ci",
    "token revoke": "condensate token revoke ci",
    "login": "condensate login",
    "rekey": "condensate rekey",
    "backup": "condensate backup ../backup",
    "restore": "DATABASE_URL= CONDENSATE_HOME=$(mktemp -d ../XXXX) condensate restore ../backup",
    "demo": "condensate demo",
}
# For `unproven` and `needs review`.
_VERDICTS = (0, 3, 4)


def _transcript(turns: int) -> Iterator[dict[str, object]]:
    """The story, as Claude Code would have recorded it."""
    for event in map(json.loads, islice(story.events("past"), turns * story.EVENTS_PER_TURN)):
        name, call = event["hook_event_name"], event.get("tool_use_id")
        content: object
        if name == "UserPromptSubmit":
            role, content = "user", event["prompt"]
        elif name == "Stop":
            role, content = "assistant", [{"type": "text", "text": story.REPLY}]
        elif name == "PreToolUse":
            use = {"id": call, "name": event["tool_name"], "input": event["tool_input"]}
            role, content = "assistant", [{"type": "tool_use"} | use]
        else:
            text = event.get("error") or event["tool_response"].get("stdout", "")
            result = {"tool_use_id": call, "content": text, "is_error": "error" in event}
            role, content = "user", [{"type": "tool_result"} | result]
        message = {"role": role, "content": content}
        yield {"type": role, "sessionId": "past", "cwd": story.PROJECT, "message": message}


@dataclass(frozen=True)
class Machine:
    """A user's folder, which is also the server's home."""

    folder: Path
    env: dict[str, str]

    def run(self, line: str) -> None:
        where = self.folder / "project"
        done = subprocess.run(
            ["sh", "-c", line], cwd=where, env=self.env, input=b"", capture_output=True
        )
        if done.returncode not in _VERDICTS:
            sys.exit(f"`{line}` failed:\n{(done.stdout + done.stderr).decode()}")

    def prepare(self, size: int) -> dict[str, str]:
        """Write the inputs, and return the command lines by name."""
        for number in range(size * _FILES_PER_UNIT):
            path = self.folder / f"project/part{number // 50}/module{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(story.SOURCE)
        tool, given, result = story.shell("pytest", story.PASSED * size * _OUTPUTS_PER_UNIT)
        event = story.event("other", "PostToolUse", tool_name=tool, tool_input=given, **result)
        get_mode = {"name": "harness__get_mode", "arguments": {"session": "long"}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": get_mode}
        start = {"session_id": "here", "hook_event_name": "SessionStart", "source": "startup"}
        files = {
            "project/cart.py": "def total(): return 1\n",
            ".gitconfig": "[user]\nname = Dev\nemail = dev@example.com\n",
            "agents.json": '{"agentProfiles": {"echo": {"command": ["echo", "{task}"]}}}',
            "line.json": '{"session_id": "long"}',
            "start.json": json.dumps(start | {"cwd": str(self.folder / "project")}),
            "event.json": event.decode(),
            "call.json": json.dumps(call) + "\n",
            "transcript.jsonl": "\n".join(map(json.dumps, _transcript(size * _TURNS_PER_UNIT))),
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self.run(_REPOSITORY)
        self.run("condensate connect gemini")
        wired = json.loads((self.folder / ".gemini/settings.json").read_text())
        hook = wired["hooks"]["AfterTool"][0]["hooks"][0]["command"].replace("gemini", "claude")
        bridge = wired["mcpServers"]["condensate"]
        # It introduces a session of this project.
        self.run(f"({wired['hooks']['SessionStart'][0]['hooks'][0]['command']}) < ../start.json")
        thread = next(self.folder.glob("threads/t-*")).name
        return {
            f"condensate {name}": line.replace("$THREAD", thread) for name, line in COMMANDS.items()
        } | {
            "Forwarder": f"({hook}) < ../event.json",
            "MCP bridge": f"{shlex.join([bridge['command'], *bridge['args']])} < ../call.json",
        }

    @contextmanager
    def serving(self) -> Iterator[psutil.Process]:
        serve = [str(CONDENSATE), "serve", "--port", "0"]
        with subprocess.Popen(serve, env=self.env, stdout=subprocess.DEVNULL) as server:
            try:
                while not (self.folder / "url").exists():
                    if server.poll() is not None:
                        sys.exit("The server did not start.")
                    time.sleep(0.05)
                yield psutil.Process(server.pid)
            finally:
                server.terminate()

    def cost_of(self, line: str, server: psutil.Process) -> Cost:
        """With the server's share of the CPU time."""
        cpu, wall = _cpu_seconds(server), time.perf_counter()
        self.run(line)
        wall = time.perf_counter() - wall
        return Cost(1000 * (_cpu_seconds(server) - cpu), 1000 * wall)


def _cpu_seconds(server: psutil.Process) -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    serving = (sum(one.cpu_times()[:4]) for one in (server, *server.children(recursive=True)))
    return ended.ru_utime + ended.ru_stime + sum(serving)
