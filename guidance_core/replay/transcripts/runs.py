"""The runs format, which any agent's log can be turned into: one whole run on each line."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from guidance_core.engines import ADAPTERS
from guidance_core.engines.fields import Json, text
from guidance_core.judge.events import Event, ShellEnd
from guidance_core.replay.transcripts.base import PastRun
from guidance_core.replay.transcripts.source import LINE, Source

_LARGEST_NUMBER = 2**32


def recognises(record: Json) -> bool:
    return isinstance(record.get("events"), list)


def read(records: Iterable[Json], source: Source) -> Iterator[PastRun]:
    for number, record in enumerate(records, start=1):
        if not recognises(record):
            source.skipped += 1
            continue
        name = record.get("id")
        run_id = str(name) if isinstance(name, str | int) else ""
        run_id = run_id or f"{source.stem}-{number}"
        yield PastRun(run_id, text(record, "engine"), _events(record, source), is_listed=True)


def _events(run: Json, source: Source) -> Iterator[tuple[int, int, Event]]:
    for index, entry in enumerate(run["events"]):
        if isinstance(entry, dict) and (found := event(entry, text(run, "cwd"))):
            yield index, run[LINE], found
        else:
            source.skipped_events += 1


def event(entry: Json, cwd: str) -> Event | None:
    payload: Json = {"session_id": "replay", "cwd": cwd, "hook_event_name": "PostToolUse"}
    match text(entry, "type").lower():
        case "prompt":
            payload |= {"hook_event_name": "UserPromptSubmit", "prompt": entry.get("text")}
        case "stop":
            payload |= {"hook_event_name": "Stop", "last_assistant_message": entry.get("text")}
        case "edit" if text(entry, "path"):
            payload |= {"tool_name": "edit", "tool_input": entry}
        case "shell" if isinstance(entry.get("command"), str):
            code = _number(entry, "exit_code")
            response = entry | {"exit_code": None if code is None else int(code)}
            payload |= {"tool_name": "bash", "tool_input": entry, "tool_response": response}
        case _:
            return None
    found = ADAPTERS["condensate"].parse(payload).event
    if isinstance(found, ShellEnd):
        return replace(found, seconds=_number(entry, "seconds"))
    return found


def _number(entry: Json, key: str) -> float | None:
    """A data frame writes 1 as 1.0, and a shell script as "1"."""
    value = entry.get(key)
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if abs(number) < _LARGEST_NUMBER else None
