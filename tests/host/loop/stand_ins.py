"""Scripted servers on loopback: a model behind either API, and a middleware."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server:
    def __init__(self, answer):
        self.requests, self.headers = [], []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.headers.append(self.headers)
                server.requests.append(request)
                status, answered = answer(self.path, request)
                body = json.dumps(answered).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.send_header("Retry-After-Ms", "1")
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        # The loop hangs up on an answer that is late.
        self.http.handle_error = lambda *arguments: None
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.http.shutdown()
        self.http.server_close()


@dataclass
class Turn:
    text: str = ""
    # (tool, arguments). Every call gets the same id, as some local models give it.
    calls: list = field(default_factory=list)
    cut: bool = False
    thinking: str = ""


@dataclass
class Fault:
    status: int
    message: str
    once: bool = False


def bash(*commands, **more):
    return Turn(calls=[("bash", {"command": command}) for command in commands], **more)


class Model(Server):
    """Plays a turn for each request, then says "Done.". It refuses what the real APIs refuse."""

    def __init__(self, *script):
        self.script = [Turn(turn) if isinstance(turn, str) else turn for turn in script]
        super().__init__(self.answer)

    def env(self, provider):
        if provider == "anthropic":
            return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "fake-anthropic-key"}
        return {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "fake-openai-key"}

    def answer(self, path, request):
        asked, answered = [], []
        for part in parts(request):
            asked += [call["id"] for call in part.get("tool_calls", [])]
            asked += [part["id"]] if part.get("type") == "tool_use" else []
            answered += [part[key] for key in ("tool_use_id", "tool_call_id") if key in part]
        if asked != answered or len(set(asked)) < len(asked):
            return 400, {"error": {"message": "Each call needs an id of its own and a result."}}
        if any(part.get("text") == "" for part in parts(request)):
            return 400, {"error": {"message": "A text block is empty."}}
        turn = self.script[0] if self.script else Turn("Done.")
        if not isinstance(turn, Fault) or turn.once:
            del self.script[:1]
        if isinstance(turn, Fault):
            return turn.status, {"error": {"message": turn.message}}
        return 200, {"/v1/messages": message, "/v1/chat/completions": completion}[path](turn)

    def results(self):
        return [
            part["content"]
            for part in parts(self.requests[-1])
            if "tool_use_id" in part or "tool_call_id" in part
        ]

    def last_heard(self, index=-1):
        part = parts(self.requests[index])[-1]
        return part.get("text") or part["content"]


def parts(request):
    return [
        part
        for turn in request["messages"]
        for part in (turn["content"] if isinstance(turn["content"], list) else [turn])
    ]


def message(turn):
    content = [{"type": "thinking", "thinking": turn.thinking, "signature": "s"}]
    content = [*(content if turn.thinking else []), {"type": "text", "text": turn.text}]
    content += [
        {"type": "tool_use", "id": "same", "name": name, "input": arguments}
        for name, arguments in turn.calls
    ]
    reason = "max_tokens" if turn.cut else "tool_use" if turn.calls else "end_turn"
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": reason}


def completion(turn):
    said = {"role": "assistant", "content": turn.text or None}
    said |= {"reasoning_content": turn.thinking} if turn.thinking else {}
    said["tool_calls"] = [
        {
            "id": "same",
            "type": "function",
            "function": {
                "name": name,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for name, arguments in turn.calls
    ]
    reason = "length" if turn.cut else "tool_calls" if turn.calls else "stop"
    return {"choices": [{"index": 0, "message": said, "finish_reason": reason}]}
