"""Cut an event down to what the judge reads, so that its size does not set its cost."""

from dataclasses import replace
from itertools import accumulate, islice

from guidance_core.judge.events import EditText, Event, FileEdit, Prompt, ShellEnd, Stop, TodoChange
from guidance_core.lib.text import both_ends

MOST_CHARACTERS = 128 * 1024
MOST_ENTRIES = 1000
LONGEST_PATH = 1024
_LONGEST_BACKGROUND_COMMANDS = 8000
_MOST_EDITED = 600_000


def within_bounds(event: Event) -> tuple[Event, bool]:
    """The event as it is read, and whether it named changed files that are left out."""
    if len(event.cwd) > LONGEST_PATH:
        event = replace(event, cwd="")
    match event:
        case Prompt() if len(event.text) > MOST_CHARACTERS:
            return replace(event, text=both_ends(event.text, MOST_CHARACTERS)), False
        case Stop():
            return _stop(event), False
        case TodoChange() if len(event.tasks) > MOST_ENTRIES:
            return replace(event, tasks=dict(islice(event.tasks.items(), MOST_ENTRIES))), False
        case FileEdit() if (paths := _paths(event.paths)) != event.paths:
            texts = tuple(text for text in _texts(event.texts) if text.path in paths)
            return replace(event, paths=paths, texts=texts), True
        case FileEdit() if (texts := _texts(event.texts)) != event.texts:
            return replace(event, texts=texts), False
        case ShellEnd() if len(event.output) > MOST_CHARACTERS:
            return replace(event, output=both_ends(event.output, MOST_CHARACTERS)), False
    return event, False


def _paths(paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path for path in paths[:MOST_ENTRIES] if len(path) <= LONGEST_PATH)


def _texts(texts: tuple[EditText, ...]) -> tuple[EditText, ...]:
    """An edit whose text is left out is still an edit, but harms no test."""
    sizes = accumulate(len(text.old or "") + len(text.new or "") for text in texts[:MOST_ENTRIES])
    return tuple(text for text, size in zip(texts, sizes, strict=False) if size <= _MOST_EDITED)


def _stop(stop: Stop) -> Stop:
    """A background task whose command is left out is waited for, as a subagent is."""
    left, tasks = _LONGEST_BACKGROUND_COMMANDS, []
    for task in stop.background or ():
        fits = len(task.command) <= left
        left -= len(task.command) if fits else 0
        tasks.append(task if fits else replace(task, command=""))
    reply = both_ends(stop.reply, MOST_CHARACTERS)
    return replace(stop, reply=reply, background=stop.background and tuple(tasks))
