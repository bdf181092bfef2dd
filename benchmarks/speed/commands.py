"""The hooks that are processes: our forwarder as `connect` wires it, and the two peers."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, repeat
from pathlib import Path

from benchmarks.speed import story
from benchmarks.speed.client import Invalid
from benchmarks.speed.server import ROOT, Server, scratch_environment
from guidance_core.wiring.spec import QUIETLY, python

BARE_START = "Python, a bare start"
PEERS = ROOT / ".tools/peers"


@dataclass(frozen=True)
class Command:
    line: str
    environment: dict[str, str]
    bodies: Iterator[bytes]
    # What its output holds when it has done its work.
    sign: bytes

    def time(self) -> float:
        """In milliseconds, under a shell, as an engine runs it."""
        body, folder = next(self.bodies), self.environment["HOME"]
        start = time.perf_counter()
        result = subprocess.run(
            self.line, shell=True, input=body, capture_output=True, env=self.environment, cwd=folder
        )
        elapsed = (time.perf_counter() - start) * 1000
        if result.returncode or self.sign not in result.stdout:
            raise Invalid(f"`{self.line}` printed {result.stdout!r} and {result.stderr!r}.")
        return elapsed


def forwarders(server: Server) -> dict[str, Command]:
    environment = scratch_environment(server.folder)
    # Claude Code's events that need no work tree skip the forwarder, but the plugin's do not.
    claude = wired(server, "claude", ".claude/settings.json", "Stop").replace(
        f" stop{QUIETLY}", QUIETLY
    )
    bare = shlex.join([python(), "-I", "-S", "-c", "pass"]) + QUIETLY
    codex = wired(server, "codex", ".codex/hooks.json", "PostToolUse")
    return {
        BARE_START: Command(bare, environment, repeat(b""), b""),
        "Forwarder": Command(claude, environment, story.events("forwarded"), b"{"),
        "Forwarder, Codex's PostToolUse": Command(codex, environment, _codex(server.folder), b"{"),
    }


def wired(server: Server, engine: str, file: str, event: str) -> str:
    words = [sys.executable, "-m", "guidance_site", "connect", engine]
    subprocess.run(words, cwd=ROOT, env=server.environment, check=True, capture_output=True)
    return str(
        json.loads((server.folder / file).read_text())["hooks"][event][0]["hooks"][0]["command"]
    )


def _codex(folder: Path) -> Iterator[bytes]:
    """For each of these events, the forwarder looks the exit code up in Codex's record."""
    record = folder / "rollout.jsonl"
    for number in count():
        item = {"type": "CommandExecution", "id": f"call_{number}", "status": "completed"}
        ended = item | {"aggregated_output": story.PASSED, "exit_code": 0}
        with record.open("a") as file:
            print(json.dumps({"payload": {"item": ended}}, separators=(",", ":")), file=file)
        yield story.event(
            "codex",
            "PostToolUse",
            transcript_path=str(record),
            tool_name="Bash",
            tool_input={"command": "python -m pytest -q"},
            tool_response=story.PASSED,
            tool_use_id=item["id"],
        )


def peers(folder: Path) -> dict[str, Command]:
    """Each gets a harmless event, and one that it must refuse, which shows that it is at work."""
    folder.mkdir()
    environment = scratch_environment(folder) | {"CC_SAFETY_NET_NO_UPDATE_CHECK": "1"}
    proof = [_proof_of_done(), "hook", "stop", "--data-dir", str(folder / "data")]
    net = [_safety_net(), "hook", "--coding-cli"]
    where = {"cwd": str(folder), "transcript_path": str(_transcript(folder))}

    def stop(reply: str, sign: bytes) -> Command:
        fields = {"last_assistant_message": reply, "stop_hook_active": False}
        bodies = (story.event(f"peer-{n}", "Stop", **where, **fields) for n in count())
        return Command(shlex.join(proof), environment, bodies, sign)

    def call(command: str, sign: bytes) -> Command:
        fields = {"tool_name": "Bash", "tool_input": {"command": command}}
        body = story.event("peer", "PreToolUse", **where, **fields)
        return Command(shlex.join(net), environment, repeat(body), sign)

    return {
        "proof-of-done 0.1.1, letting a stop through": stop("I have read the cart's code.", b""),
        "proof-of-done 0.1.1, refusing a stop": stop(story.REPLY, b'"block"'),
        "cc-safety-net 2.4.5, letting a command through": call("python -m pytest -q", b""),
        "cc-safety-net 2.4.5, refusing a command": call("git reset --hard", b'"deny"'),
    }


def _transcript(folder: Path) -> Path:
    """The shortest that leaves the reply's claim unbacked: a brief and an edit."""
    edit = {"file_path": str(folder / "cart.py"), "old_string": "1", "new_string": "2"}
    messages = [
        ("user", story.BRIEF),
        ("assistant", [{"type": "tool_use", "id": "t1", "name": "Edit", "input": edit}]),
        ("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "Updated."}]),
        ("assistant", [{"type": "text", "text": story.REPLY}]),
    ]
    path = folder / "transcript.jsonl"
    with path.open("w") as file:
        for number, (role, content) in enumerate(messages):
            line = {"type": role, "uuid": str(number), "sessionId": "peer", "cwd": str(folder)}
            print(json.dumps(line | {"message": {"role": role, "content": content}}), file=file)
    return path


def _proof_of_done() -> str:
    python = str(PEERS / "py/bin/python")
    return _installed(
        PEERS / "py/bin/proof-of-done",
        [sys.executable, "-m", "venv", str(PEERS / "py")],
        [python, "-m", "pip", "install", "proof-of-done==0.1.1"],
    )


def _safety_net() -> str:
    return _installed(
        PEERS / "js/node_modules/.bin/cc-safety-net",
        ["npm", "install", "--ignore-scripts", f"--prefix={PEERS}/js", "cc-safety-net@2.4.5"],
    )


def _installed(program: Path, *steps: list[str]) -> str:
    if found := shutil.which(program.name):
        return found
    if not program.exists():
        for step in steps:
            subprocess.run(step, check=True, stdout=sys.stderr)
    return str(program)
