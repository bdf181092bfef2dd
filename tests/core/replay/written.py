"""Small transcripts in each engine's shape, and a short way to say what was read from them."""

import json
from itertools import count

from guidance_core.judge.events import FileEdit, Prompt, ShellEnd, Stop
from guidance_core.replay.transcripts import Source, read

_ids = count()


def write(path, records):
    """Records may be grouped in lists."""
    flat = [one for entry in records for one in (entry if isinstance(entry, list) else [entry])]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in flat))
    return path


def events(path):
    return [event for run in read(Source(path)) for *_, event in run.events]


def brief(event):
    match event:
        case Prompt():
            return f"user {event.text}"
        case Stop():
            return f"stop {event.reply}"
        case ShellEnd():
            return f"$ {event.command} -> {'cut' if event.cut_short else event.exit_code}"
        case FileEdit():
            return f"edit {' '.join(event.paths)}"
    return type(event).__name__


def story(path):
    return [brief(event) for event in events(path)]


def at(second):
    return {"timestamp": f"2026-01-05T10:{second // 60:02}:{second % 60:02}.000Z"}


def user(content, **fields):
    message = {"role": "user", "content": content}
    return {"type": "user", "uuid": f"u{next(_ids)}", "cwd": "/shop", "message": message} | fields


def assistant(block, reason, message_id=None, **fields):
    message = {"id": message_id or f"m{next(_ids)}", "content": [block], "stop_reason": reason}
    return {"type": "assistant", "uuid": f"u{next(_ids)}", "message": message} | fields


def says(words, reason="end_turn", **fields):
    return assistant({"type": "text", "text": words}, reason, **fields)


def call(tool, given, shown="", *, error=False, response=None, start=None, **fields):
    call_id = f"t{next(_ids)}"
    use = {"type": "tool_use", "id": call_id, "name": tool, "input": given}
    result = {"type": "tool_result", "tool_use_id": call_id, "content": shown, "is_error": error}
    return [
        assistant(use, "tool_use", **fields | (start or {})),
        user([result], toolUseResult=response, **fields),
    ]


def bash(command, shown="", **options):
    return call("Bash", {"command": command}, shown, **options)


def run(run_id, *entries):
    return {"id": run_id, "engine": "mine", "events": list(entries)}


def shell(command, exit_code=0, output="", **fields):
    return {"type": "shell", "command": command, "output": output, "exit_code": exit_code} | fields


def prompt(words):
    return {"type": "prompt", "text": words}


def stop(words):
    return {"type": "stop", "text": words}


EDIT = {"type": "edit", "path": "cart.py"}
