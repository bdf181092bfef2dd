"""A profile's own notes: a pattern on the command, its output or the reply, and a text."""

import functools
from dataclasses import replace
from typing import Any

import re2

from guidance_core.judge.events import ShellEnd, Stop
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.profile import CustomNote
from guidance_core.judge.state import remember

# What all such notes share. Each one's signal is this with its id added.
RULE = NoteRule(
    signal="custom:",
    why="A pattern in one of the profile's own notes matched.",
    following="The pattern does not match again before the agent stops.",
    check=lambda moment: None,
)


def as_rule(note: CustomNote) -> NoteRule:
    return replace(RULE, signal=RULE.signal + note.id, check=functools.partial(_check, note))


def matches(note: CustomNote, text: str) -> bool:
    return bool(text) and bool(_compile(note.pattern).search(text.encode(errors="replace")))


def defer_reply_notes(moment: Moment, stop: Stop) -> None:
    """A note is never sent at a stop, so one on the reply waits for the next event."""
    for note in moment.profile.notes:
        if note.on == "reply" and matches(note, stop.reply):
            remember(moment.state.deferred_notes, note.id, True)


def _check(note: CustomNote, moment: Moment) -> str | None:
    event = moment.event
    match note.on:
        case "command":
            fires = matches(note, moment.new_command)
        case "output":
            fires = isinstance(event, ShellEnd) and matches(note, event.output)
        case "reply":
            fires = not event.subagent and moment.state.deferred_notes.pop(note.id, False)
    return note.text if fires else None


@functools.lru_cache(maxsize=256)
def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(b"(?m)" + pattern.encode(), options)
