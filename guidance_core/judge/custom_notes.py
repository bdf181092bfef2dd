"""A profile's own notes: a pattern on the command, its output or the reply, and a text."""

import functools
from dataclasses import dataclass, field, replace

from guidance_core.judge.events import ShellEnd, Stop
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.profile import CustomNote
from guidance_core.judge.state import State, recall, remember
from guidance_core.lib import re2_syntax
from guidance_core.lib.text import LEFT_OUT, both_ends

_CHARACTERS_SEARCHED = 128 * 1024
_compile = functools.lru_cache(maxsize=256)(re2_syntax.searcher)


@dataclass
class Memory:
    # The notes that matched a reply, and wait for an event that can carry them.
    deferred: dict[str, bool] = field(default_factory=dict)


def memory_of(state: State) -> Memory:
    return recall(Memory, RULE.signal, state)


def as_rule(note: CustomNote) -> NoteRule:
    return replace(RULE, signal=RULE.signal + note.id, check=functools.partial(_check, note))


def matches(note: CustomNote, text: str) -> bool:
    # Each end by itself, or a pattern could match the mark between them.
    ends = both_ends(text, _CHARACTERS_SEARCHED).split(LEFT_OUT, 1)
    return any(_compile(note.pattern)(end) for end in ends if end)


def track(moment: Moment) -> None:
    """A note is never sent at a stop, so one on the reply waits for the next event."""
    memory, event = memory_of(moment.state), moment.event
    if isinstance(event, Stop):
        for note in moment.profile.notes:
            if note.on == "reply" and matches(note, event.reply):
                remember(memory.deferred, note.id, True)
    elif event.carries_note and not event.subagent:
        moment.found[RULE.signal], memory.deferred = memory.deferred, {}


def _check(note: CustomNote, moment: Moment) -> str | None:
    event = moment.event
    match note.on:
        case "command":
            fires = matches(note, moment.new_command)
        case "output":
            fires = isinstance(event, ShellEnd) and matches(note, event.output)
        case "reply":
            fires = note.id in moment.found.get(RULE.signal, ())
    return note.text if fires else None


# What all such notes share. Each one's signal is this with its id added.
RULE = NoteRule(
    signal="custom:",
    why="A pattern in one of the profile's own notes matched.",
    following="The pattern does not match again before the agent stops.",
    track=track,
    check=lambda moment: None,
)
