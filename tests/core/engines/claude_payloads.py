"""Payloads in the shape that Claude Code sends."""

from guidance_core.engines import ADAPTERS
from tests.core.judge.play import FAILED, PASSED, Session


def payload(name, **fields):
    return {"session_id": "s", "hook_event_name": name, "cwd": "/home/dev/project", **fields}


def prompt(text="Fix it.", **fields):
    return payload("UserPromptSubmit", prompt=text, **fields)


def tool(name, given, response=None, **fields):
    return payload(
        "PostToolUse", tool_name=name, tool_input=given, tool_response=response or {}, **fields
    )


def bash(command, stdout="", **fields):
    return tool("Bash", {"command": command}, {"stdout": stdout, "stderr": ""}, **fields)


def bash_failure(command, error, **fields):
    given = {"command": command}
    return payload("PostToolUseFailure", tool_name="Bash", tool_input=given, error=error, **fields)


def stop(reply="Done.", **fields):
    return payload("Stop", last_assistant_message=reply, **fields)


RED = bash_failure("pytest", f"Exit code 1\n{FAILED}")
GREEN = bash("pytest", PASSED)
EDIT = tool("Edit", {"file_path": "/home/dev/project/calc.py"})


class EngineSession(Session):
    def __init__(self, profile="bugfix", engine="claude"):
        super().__init__(profile)
        self.adapter = ADAPTERS[engine]

    def send(self, *payloads):
        """Return the engine's answer to the last payload."""
        for sent in payloads:
            hook = self.adapter.parse(sent)
            earlier = len(self.rows)
            if hook.event:
                self.play(hook.event)
        return self.adapter.render(hook, self.rows[earlier:])
