"""Events in the condensate format, less their session id."""


def prompt(text="Fix the bug."):
    return {"hook_event_name": "UserPromptSubmit", "prompt": text}


def tool(name, given, response=None):
    return {
        "hook_event_name": "PostToolUse",
        "tool_name": name,
        "tool_input": given,
        "tool_response": response or {},
    }


def shell(command, output="", exit_code=0):
    return tool("bash", {"command": command}, {"output": output, "exit_code": exit_code})


def stop(reply="Done."):
    return {"hook_event_name": "Stop", "last_assistant_message": reply}


def verified_stop(found, reply="Done."):
    return stop(reply) | {"condensate_verification": found}


RED = shell("pytest -q", "1 failed in 0.10s", 1)
GREEN = shell("pytest -q", "1 passed in 0.10s")
EDIT = tool("edit", {"path": "src/app.py"})
