"""Report events to the middleware, and collect what it says. No fault of its stops the loop."""

from collections.abc import Callable, Mapping
from typing import Any

from guidance_core.client import Json
from guidance_core.hook import introduction
from guidance_core.hook.forward import means_yes
from guidance_core.lib.home import home
from host_app.loop.limits import within
from host_app.threads import Thread

WAIT_SECONDS = 1
MOST_SEND_BACKS = 3


class Guidance:
    def __init__(self, thread: Thread, env: Mapping[str, str], warn: Callable[[str], None]) -> None:
        self._thread, self._warn = thread, warn
        self._off = means_yes(env.get("CONDENSATE_OFF", ""))
        self._never_continue = means_yes(env.get("CONDENSATE_NEVER_CONTINUE", ""))
        self._notes: list[str] = []
        self._sent_back: set[str] = set()
        self._failing = False
        # Gathered before the agent can commit anything, and kept until the server has it.
        self._untold = {} if self._off else introduction.field(thread.cwd, str(home()))

    def prompt(self, text: str) -> None:
        self._sent_back.clear()
        self._report("UserPromptSubmit", prompt=text, **self._untold)
        if not self._failing:
            self._untold = {}

    def before(self, use_id: str, command: str) -> None:
        self._report("PreToolUse", **_tool(use_id, command))

    def after(self, use_id: str, command: str, output: str, status: int, seconds: float) -> None:
        response = {"output": output, "exit_code": status, "duration_ms": round(seconds * 1000)}
        self._report("PostToolUse", **_tool(use_id, command), tool_response=response)

    def stop(self, reply: str) -> str:
        """The send-back to follow, or nothing. The bounds hold whatever the server answers."""
        match self._report("Stop", last_assistant_message=reply):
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

    def _report(self, name: str, **fields: Any) -> Json:
        if self._off:
            return {}
        thread = self._thread
        event = {"hook_event_name": name, "session_id": thread.session, "cwd": thread.cwd, **fields}
        headers = {"X-Condensate-Never-Continue": "1"} if self._never_continue else {}
        try:
            answer = within(
                WAIT_SECONDS,
                lambda: thread.client(WAIT_SECONDS).call("/hooks/condensate", event, headers),
            )
        except Exception as error:
            # The agent always goes on, and the user hears of an outage once.
            if not self._failing:
                cause = str(error) or f"The server did not answer within {WAIT_SECONDS} s."
                self._warn(f"Going on without guidance. {cause}")
            self._failing = True
            return {}
        self._failing = False
        if isinstance(notice := answer.get("systemMessage"), str):
            self._warn(notice)
        match answer:
            case {"hookSpecificOutput": {"additionalContext": str(note)}} if note.strip():
                self._notes.append(note)
        return answer


def _tool(use_id: str, command: str) -> Json:
    return {"tool_use_id": use_id, "tool_name": "bash", "tool_input": {"command": command}}
