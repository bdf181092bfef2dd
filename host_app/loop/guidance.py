"""Report events through the forwarder, and collect the answers. No fault there stops the loop."""

import contextlib
import json
import subprocess
from collections.abc import Callable, Mapping
from typing import Any

from guidance_core.hook import introduction, session_start
from guidance_core.hook.forward import means_yes
from guidance_core.lib.text import json_object
from guidance_core.wiring import one_run
from guidance_core.wiring.spec import Json
from host_app.threads import Thread

# Only a backstop: the forwarder keeps deadlines of its own, and a stop may run the tests.
TIMEOUT_SECONDS = 600
MOST_SEND_BACKS = 3


class Guidance:
    def __init__(self, thread: Thread, env: Mapping[str, str], warn: Callable[[str], None]) -> None:
        self._thread, self._warn = thread, warn
        self._off = means_yes(env.get("CONDENSATE_OFF", ""))
        self._never_continue = means_yes(env.get("CONDENSATE_NEVER_CONTINUE", ""))
        self._notes: list[str] = []
        self._sent_back: set[str] = set()
        self._failing = False
        self._is_introduced = False
        # The introduction that the forwarder gathered, until the server has it.
        self._untold: Json = {}
        self._forwarder = one_run.server(thread).forwarder_words("condensate")
        own = {"CONDENSATE_URL": thread.url, "CONDENSATE_TOKEN": thread.token}
        self._env = {**env, **{name: value for name, value in own.items() if value}}
        # Each event names the session, in any script, where a header takes only ASCII.
        self._env.pop("CONDENSATE_SESSION", None)

    def prompt(self, text: str) -> None:
        self._sent_back.clear()
        if self._is_introduced:
            self._report("UserPromptSubmit", "prompt", prompt=text)
        else:
            self._report("UserPromptSubmit", "open", prompt=text, **self._untold)
            self._is_introduced = not self._failing

    def before(self, use_id: str, command: str) -> None:
        self._report("PreToolUse", **_tool(use_id, command))

    def after(self, use_id: str, command: str, output: str, status: int, seconds: float) -> None:
        response = {"output": output, "exit_code": status, "duration_ms": round(seconds * 1000)}
        self._report("PostToolUse", "look", **_tool(use_id, command), tool_response=response)

    def stop(self, reply: str) -> str:
        """The send-back to follow, or nothing. The bounds hold whatever the server answers."""
        match self._report("Stop", "stop", last_assistant_message=reply):
            case {"decision": "block", "reason": str(reason)} if self._may_follow(reason.strip()):
                self._sent_back.add(reason.strip())
                return reason
        return ""

    def take_notes(self) -> list[str]:
        notes, self._notes = self._notes, []
        return notes

    def _may_follow(self, reason: str) -> bool:
        is_new = bool(reason) and reason not in self._sent_back
        return is_new and len(self._sent_back) < MOST_SEND_BACKS and not self._never_continue

    def _forward(self, event: Json, *occasion: str) -> Json | None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run(
                [*self._forwarder, *occasion],
                input=json.dumps(event).encode(),
                stdout=subprocess.PIPE,
                # At a stop, it says there what the person is waiting for.
                stderr=None if "stop" in occasion else subprocess.DEVNULL,
                env=self._env,
                timeout=TIMEOUT_SECONDS,
            )
            if done.stdout:
                return json_object(done.stdout.decode(errors="replace"))
        return None

    def _report(self, name: str, *occasion: str, **fields: Any) -> Json:
        if self._off:
            return {}
        thread = self._thread
        event = {"hook_event_name": name, "session_id": thread.session, "cwd": thread.cwd, **fields}
        answer = self._forward(event, *occasion)
        if answer is None:
            return self._go_on("The server did not take an event. Run `condensate doctor`.")
        if introduction.FIELD in answer:
            self._untold = {introduction.FIELD: answer[introduction.FIELD]}
            return self._go_on(str(answer.get("systemMessage")).removeprefix(session_start.OFF))
        self._failing = False
        if isinstance(notice := answer.get("systemMessage"), str):
            self._warn(notice)
        match answer:
            case {"hookSpecificOutput": {"additionalContext": str(note)}} if note.strip():
                self._notes.append(note)
        return answer

    def _go_on(self, cause: str) -> Json:
        """The user hears of an outage once."""
        if not self._failing:
            self._warn(f"Going on without guidance. {cause}")
        self._failing = True
        return {}


def _tool(use_id: str, command: str) -> Json:
    return {"tool_use_id": use_id, "tool_name": "bash", "tool_input": {"command": command}}
