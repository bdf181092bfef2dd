"""A scripted stand-in for a model API: Anthropic Messages, OpenAI Responses and Gemini.

A script is a list of steps, one for each model turn; after the last, the model says "Done.".
A `say` ends the agent's turn, so the steps after it play only if the agent is sent back.

    {"say": TEXT}                        {"shell": COMMAND}
    {"write": {"path", "content"}}       {"edit": {"path", "old", "new"}}
    {"todo": {TASK: STATUS}}             {"mcp": {"name", "input"}}

A function among the steps is no turn: it is called while the agent waits for the next one.
"""

import json
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass
class Turn:
    """One model turn: a tool call when `tool` is set, otherwise plain text."""

    tool: str = ""
    args: Json = field(default_factory=dict)
    text: str = ""


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def claude_turn(step: Json, cwd: Path) -> Turn:
    match step:
        case {"shell": command}:
            return Turn("Bash", {"command": command})
        case {"write": {"path": path, "content": content}}:
            return Turn("Write", {"file_path": str(cwd / path), "content": content})
        case {"edit": {"path": path, "old": old, "new": new}}:
            return Turn(
                "Edit", {"file_path": str(cwd / path), "old_string": old, "new_string": new}
            )
        case {"todo": items}:
            todos = [{"content": t, "activeForm": t, "status": s} for t, s in items.items()]
            return Turn("TodoWrite", {"todos": todos})
    raise ValueError(f"claude cannot play {step}")


def codex_turn(step: Json, cwd: Path) -> Turn:
    def marked(mark: str, text: str) -> str:
        return "".join(f"{mark}{line}\n" for line in text.splitlines())

    def patch(body: str) -> Turn:
        return Turn("apply_patch", text=f"*** Begin Patch\n{body}*** End Patch\n")

    match step:
        case {"shell": command}:
            return Turn("exec_command", {"cmd": command, "yield_time_ms": 30_000})
        case {"write": {"path": path, "content": content}}:
            return patch(f"*** Add File: {path}\n{marked('+', content)}")
        case {"edit": {"path": path, "old": old, "new": new}}:
            return patch(f"*** Update File: {path}\n@@\n{marked('-', old)}{marked('+', new)}")
        case {"todo": items}:
            return Turn(
                "update_plan", {"plan": [{"step": t, "status": s} for t, s in items.items()]}
            )
    raise ValueError(f"codex cannot play {step}")


def gemini_turn(step: Json, cwd: Path) -> Turn:
    match step:
        case {"shell": command}:
            return Turn("run_shell_command", {"command": command})
        case {"write": {"path": path, "content": content}}:
            return Turn("write_file", {"file_path": str(cwd / path), "content": content})
        case {"edit": {"path": path, "old": old, "new": new}}:
            args = {"file_path": str(cwd / path), "old_string": old, "new_string": new}
            return Turn("replace", {**args, "instruction": "Apply the edit."})
        case {"todo": items}:
            todos = [{"description": t, "status": s} for t, s in items.items()]
            return Turn("write_todos", {"todos": todos})
    raise ValueError(f"gemini cannot play {step}")


def copilot_turn(step: Json, cwd: Path) -> Turn:
    match step:
        case {"shell": command, **more}:
            return Turn("bash", {"command": command, "description": "Run it", **more})
        case {"write": {"path": path, "content": content}} if (cwd / path).exists():
            old = (cwd / path).read_text()
            return Turn("edit", {"path": str(cwd / path), "old_str": old, "new_str": content})
        case {"write": {"path": path, "content": content}}:
            return Turn("create", {"path": str(cwd / path), "file_text": content})
        case {"edit": {"path": path, "old": old, "new": new}}:
            return Turn("edit", {"path": str(cwd / path), "old_str": old, "new_str": new})
        case {"task": prompt}:
            helper = {"description": "Help", "name": "helper", "agent_type": "general-purpose"}
            return Turn("task", {"prompt": prompt, **helper})
    raise ValueError(f"copilot cannot play {step}")


def opencode_turn(step: Json, cwd: Path) -> Turn:
    match step:
        case {"shell": command, **more}:
            return Turn("bash", {"command": command, "description": "Run it", **more})
        case {"write": {"path": path, "content": content}}:
            return Turn("write", {"filePath": str(cwd / path), "content": content})
        case {"edit": {"path": path, "old": old, "new": new}}:
            return Turn("edit", {"filePath": str(cwd / path), "oldString": old, "newString": new})
        case {"patch": edit}:
            return Turn("apply_patch", {"patchText": codex_turn(edit, cwd).text})
        case {"todo": items}:
            todos = [{"content": t, "status": s, "priority": "medium"} for t, s in items.items()]
            return Turn("todowrite", {"todos": todos})
        case {"task": prompt}:  # the steps up to the next `say` are the subagent's
            return Turn(
                "task", {"description": "Help", "prompt": prompt, "subagent_type": "general"}
            )
    raise ValueError(f"opencode cannot play {step}")


def opencode2_turn(step: Json, cwd: Path) -> Turn:
    match step:
        case {"shell": command, **more}:
            return Turn("shell", {"command": command, **more})
        case {"edit": {"path": path, "old": old, "new": new}}:
            return Turn("edit", {"path": path, "oldString": old, "newString": new})
        case {"patch": edit}:
            return Turn("patch", {"patchText": codex_turn(edit, cwd).text})
        case {"task": prompt}:
            return Turn("subagent", {"description": "Help", "prompt": prompt, "agent": "general"})
    raise ValueError(f"opencode2 cannot play {step}")


def claude_events(turn: Turn, request: Json) -> Iterator[Json]:
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": []}
    yield {
        "type": "message_start",
        "message": {**message, "model": request["model"], "usage": usage},
    }
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": turn.text}
    if turn.tool:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.args)}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if turn.tool else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def codex_events(turn: Turn, request: Json) -> Iterator[Json]:
    namespace, _, name = turn.tool.rpartition(".")
    call = {
        "call_id": new_id("call"),
        "name": name,
        **({"namespace": namespace} if namespace else {}),
    }
    item: Json
    if not turn.tool:
        content = [{"type": "output_text", "text": turn.text}]
        item = {"type": "message", "role": "assistant", "id": new_id("msg"), "content": content}
    elif turn.text:
        item = {"type": "custom_tool_call", **call, "input": turn.text}
    else:
        item = {"type": "function_call", **call, "arguments": json.dumps(turn.args)}
    response = {"id": new_id("resp")}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def gemini_events(turn: Turn, request: Json) -> Iterator[Json]:
    part = (
        {"functionCall": {"name": turn.tool, "args": turn.args}}
        if turn.tool
        else {"text": turn.text}
    )
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 10,
            "candidatesTokenCount": 10,
            "totalTokenCount": 20,
        },
    }


MCP_PREFIXES = {
    "claude": "mcp__condensate__",
    "codex": "mcp__condensate.",
    "copilot": "condensate-",
    "gemini": "mcp_condensate_",
    "opencode": "condensate_",
    "opencode2": "condensate_",
}
TURNS = {
    "claude": claude_turn,
    "codex": codex_turn,
    "copilot": copilot_turn,
    "gemini": gemini_turn,
    "opencode": opencode_turn,
    "opencode2": opencode2_turn,
}
EVENTS = {
    "claude": claude_events,
    "codex": codex_events,
    "copilot": claude_events,
    "gemini": gemini_events,
    "opencode": claude_events,
    "opencode2": claude_events,
}


class Model:
    """Plays the steps in order, one for each request that offers tools."""

    def __init__(self, engine: str, steps: list[Json], cwd: Path) -> None:
        self.engine, self.cwd = engine, cwd
        self.requests: list[Json] = []
        self.headers = ""
        self.turns = self._plan(steps)

    def _plan(self, steps: list[Json]) -> deque[Turn | Callable[[], None]]:
        turns: deque[Turn | Callable[[], None]] = deque()
        for step in steps:
            match step:
                case Callable():
                    turns.append(step)
                case {"say": text}:
                    turns.append(Turn(text=text))
                case {"mcp": {"name": name, "input": args}}:
                    turns.append(Turn(MCP_PREFIXES[self.engine] + name, args))
                case _:
                    turns.append(TURNS[self.engine](step, self.cwd))
        return turns

    def _next(self, request: Json) -> Turn:
        if not any(tool != {"functionDeclarations": []} for tool in request.get("tools") or []):
            return Turn(text="OK")  # titles, summaries and other side requests use no step
        self.requests.append(request)
        while self.turns and callable(self.turns[0]):
            self.turns.popleft()()
        return self.turns.popleft() if self.turns else Turn(text="Done.")

    def reply(self, path: str, request: Json) -> tuple[str, str]:
        """Return the content type and body that answer one POST."""
        route = path.partition("?")[0]
        if route.endswith(("count_tokens", "countTokens")):
            return "application/json", json.dumps({"input_tokens": 10, "totalTokens": 10})
        if route.endswith(":generateContent"):
            return "application/json", json.dumps(next(gemini_events(Turn(text="{}"), request)))
        if not route.endswith(("/messages", "/responses", ":streamGenerateContent")):
            return "application/json", "{}"
        frames = (
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in EVENTS[self.engine](self._next(request), request)
        )
        return "text/event-stream", "".join(frames)


@contextmanager
def serving(model: Model) -> Iterator[str]:
    """Serve the model on a free loopback port, and yield its base URL."""
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            with lock:
                model.headers += str(self.headers)
                content_type, text = model.reply(self.path, request)
            body = text.encode()
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
