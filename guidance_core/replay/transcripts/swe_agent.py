"""SWE-agent's trajectories. They hold no exit codes, so only a run's output shows its result."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import count, repeat

from guidance_core.engines.fields import Json, table, tables, text, texts
from guidance_core.judge.events import Event, ToolEnd
from guidance_core.lib.text import json_object
from guidance_core.replay.transcripts import runs
from guidance_core.replay.transcripts.base import PastRun
from guidance_core.replay.transcripts.source import LINE, Source

_EDITOR = re.compile(r"str_replace_editor\s+(\w+)\s+(?:'([^']*)'|\"([^\"]*)\"|(\S+))")
_EDITED = ("File created successfully", "The file ", "Last edit to ")
# The older tools work on one open file, whose window they print after a change.
_WINDOW_EDITS = ("create", "edit", "insert", "append")
_WINDOW = re.compile(r"\[File: (.{1,1000}?) \(\d+ lines total\)\]")
_REJECTED = ("Your proposed edit has introduced", "Your edit was not applied")
_VIEWERS = (
    *("open", "goto", "scroll_up", "scroll_down", "filemap"),
    *("search_dir", "search_file", "find_file", "submit", "exit_forfeit"),
)


def recognises(record: Json) -> bool:
    return isinstance(record.get("trajectory"), list)


def read(records: Iterable[Json], source: Source) -> Iterator[PastRun]:
    for number, record in enumerate(records, start=1):
        if recognises(record):
            run_id = source.stem if number == 1 else f"{source.stem}-{number}"
            events = zip(count(), repeat(record[LINE]), filter(None, _events(record)))
            yield PastRun(run_id, "swe-agent", events)
        else:
            source.skipped += 1


def _events(record: Json) -> Iterator[Event | None]:
    for message in tables(record, "history"):
        if text(message, "role") == "user" and not message.get("is_demo"):
            yield runs.event({"type": "prompt", "text": "\n".join(texts(message, "content"))}, "")
            break
    steps = tables(record, "trajectory")
    project = _folder(steps[0]) if steps else ""
    for step in steps:
        action = text(step, "action").strip()
        # An earlier `submit` was answered with a request to review, and a limit is no stop.
        if step is steps[-1] and action.split()[:1] == ["submit"]:
            yield runs.event({"type": "stop", "text": text(step, "thought")}, project)
        elif action:
            entry = _entry(action, step)
            yield runs.event(entry, project) if entry else ToolEnd()


def _entry(action: str, step: Json) -> Json | None:
    output = text(step, "observation").replace("\r\n", "\n")
    tool, path = action.split(maxsplit=1)[0], ""
    if editor := _EDITOR.match(action):
        if editor[1] != "view" and output.lstrip().startswith(_EDITED):
            path = editor[2] or editor[3] or editor[4] or ""
    elif tool in _WINDOW_EDITS:
        if (window := _WINDOW.search(output)) and not output.lstrip().startswith(_REJECTED):
            path = window[1]
    elif tool not in _VIEWERS:
        seconds = step.get("execution_time")
        return {"type": "shell", "command": action, "output": output, "seconds": seconds}
    return {"type": "edit", "path": posixpath.join(_folder(step), path)} if path else None


def _folder(step: Json) -> str:
    """Older versions store the state as JSON text."""
    state = table(step, "state") or json_object(text(step, "state"))
    return text(state, "working_dir")
