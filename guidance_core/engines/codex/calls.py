"""The shapes that a tool call and its result have had in Codex's rollouts."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from guidance_core.engines.codex import record
from guidance_core.engines.codex.adapter import SCRIPT_TOOLS
from guidance_core.engines.fields import Json, seconds, table, text, texts, whole_number
from guidance_core.lib.text import json_object

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "container.exec")
_HEADER = re.compile(r"(?:Chunk ID|Exit code|Wall time): .{0,400}?^Output:\n?", re.S | re.M)
_EXIT_CODE = re.compile(r"(?:Process exited with code|Exit code:) (-?\d{1,10})")
_WALL_TIME = re.compile(r"Wall time: (\d{1,9}(?:\.\d+)?) seconds")
_PROCESS = re.compile(r"Process running with session ID (\d+)")
_NEVER_RAN = re.compile(r"aborted|(?:exec[ _]command )?(?:rejected|failed)|execution error", re.I)


@dataclass(frozen=True)
class Output:
    """What the model was told of a call."""

    text: str
    exit_code: int | None = None
    seconds: float | None = None
    # The number of a process that is still running.
    process: str = ""

    @classmethod
    def of(cls, item: Json) -> Self:
        whole = "\n".join(texts(item, "output")) or text(table(item, "output"), "content")
        if header := _HEADER.match(whole):
            code, time = _EXIT_CODE.search(header[0]), _WALL_TIME.search(header[0])
            process = _PROCESS.search(header[0])
            return cls(
                whole[header.end() :],
                int(code[1]) if code else None,
                float(time[1]) if time else None,
                process[1] if process else "",
            )
        wrapped = json_object(whole)
        if metadata := table(wrapped, "metadata"):
            # `seconds` takes its field for milliseconds.
            thousandths = seconds(metadata, "duration_seconds")
            took = None if thousandths is None else thousandths * 1000
            return cls(text(wrapped, "output"), whole_number(metadata, "exit_code"), took)
        return cls(whole)


def as_hook(item: Json) -> tuple[str, Json]:
    """The `tool_name` and `tool_input` that a hook gets for this call."""
    tool = text(item, "name")
    given = table(item, "action") or json_object(text(item, "arguments"))
    if tool == "apply_patch":
        return tool, {"command": text(item, "input") or text(given, "input")}
    if tool in _SHELL_TOOLS or text(item, "type") == "local_shell_call":
        given = shell_input(given)
        command = given["command"]
        is_patch = "*** Begin Patch" in command and command.startswith("apply_patch")
        return "apply_patch" if is_patch else "Bash", given
    if tool in SCRIPT_TOOLS:
        return tool, {"script": text(item, "input") or text(item, "arguments")}
    if namespace := text(item, "namespace"):
        tool = f"{namespace.removesuffix('__')}__{tool}"
    return tool, given


def shell_input(given: Json) -> Json:
    command = given.get("cmd") or given.get("command")
    if isinstance(command, list):
        words = [word for word in command if isinstance(word, str)]
        is_script = len(words) == 3 and words[1] in ("-c", "-lc") and words[0].endswith("sh")
        command = words[2] if is_script else shlex.join(words)
    return {
        "command": command if isinstance(command, str) else "",
        "workdir": text(given, "workdir") or text(given, "working_directory"),
    }


def patch_input(item: Json) -> Json:
    """The patch that would make the changes which Codex recorded."""
    changes = table(item, "changes")
    lines = (line for path in changes for line in _patch_lines(path, table(changes, path)))
    return {"command": "\n".join(lines)}


def _patch_lines(path: str, change: Json) -> Iterator[str]:
    match text(change, "type"):
        case "add":
            yield f"*** Add File: {path}"
            yield from (f"+{line}" for line in text(change, "content").splitlines())
        case "delete":
            yield f"*** Delete File: {path}"
        case _:
            yield f"*** Update File: {path}"
            if moved := text(change, "move_path"):
                yield f"*** Move to: {moved}"
            diff = text(change, "unified_diff")
            for line in diff[max(0, diff.find("@@ -")) :].splitlines():
                yield "@@" if line.startswith("@@") else line


def facts(item: Json, output: Output, given: Json, cwd: str) -> Json:
    """What the forwarder adds to a live hook. Older versions have it only in the call itself."""
    workdir = text(given, "workdir")
    found: Json = {
        "exit_code": output.exit_code,
        "duration_ms": None if output.seconds is None else output.seconds * 1000,
        "cwd": posixpath.join(cwd, workdir) if workdir else cwd,
    } | record.ending(item)
    if found["exit_code"] is None and _NEVER_RAN.match(output.text):
        found["status"] = "declined"
    return found
