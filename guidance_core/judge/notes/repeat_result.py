"""Notice a run that is repeated in the hope of another result.

Why: with nothing changed, a fourth try tells the agent nothing new.
Fires on:  the third identical failure of one command, timings aside
Silent on: an edit between the runs; a failure that changes; a repeated pass or read
"""

import re
from dataclasses import dataclass, field

from guidance_core.judge.events import ShellEnd
from guidance_core.judge.moment import Moment, NoteRule
from guidance_core.judge.profile import EVERYWHERE
from guidance_core.judge.shell import Result
from guidance_core.judge.state import recall, remember

TIMES = 3
_CHARACTERS_COMPARED = 100_000
TEXT = (
    "That run has now failed the same way {times} times with no edit between. "
    "Read the failure and change something before you run it again."
)
_TIMINGS = re.compile(
    r"""(?<![\w.]) (?:
        \d\d? : \d\d (?: :\d\d )? (?: [.,]\d+ )?
      | \d{4}-\d\d-\d\dT [\d:.]+
      | (?: \d++[hm] )* \d++ (?> (?: [.,]\d++ )? ) \ ? (?: [nuµm]?s | secs? | seconds? | min ) \b
      | (?: duration_ms | Time ) :?\ \d++ (?: \.\d+ )? (?! :)
      | 0x [0-9a-f]{8,}
    )""",
    re.VERBOSE,
)


@dataclass
class Memory:
    # Each failing command's digest: the digest of its result, and how often in a row.
    repeats: dict[str, tuple[str, int]] = field(default_factory=dict)
    # The session's count of changes, since which they are counted.
    since: int = 0


def _repeats(moment: Moment) -> dict[str, tuple[str, int]]:
    memory = recall(Memory, RULE.signal, moment.state)
    if memory.since != moment.state.changes:
        memory.repeats, memory.since = {}, moment.state.changes
    return memory.repeats


def track(moment: Moment) -> None:
    event = moment.event
    if not isinstance(event, ShellEnd) or not moment.runs:
        return
    repeats = _repeats(moment)
    command = moment.digest(event.command.strip())
    if not any(run.result is Result.FAILED for run in moment.runs):
        repeats.pop(command, None)
        return
    # A longer output is never the same as another: what differs may be in the part left out.
    is_short = len(event.output) <= _CHARACTERS_COMPARED
    shown = _TIMINGS.sub("", event.output).strip() if is_short else str(moment.state.tool_calls)
    result = moment.digest(str(event.exit_code), shown)
    last_result, times = repeats.get(command, ("", 0))
    remember(repeats, command, (result, times + 1 if result == last_result else 1))


def _times(moment: Moment) -> int | None:
    """How often in a row this event's command has failed the same way; None if nothing ran."""
    if not isinstance(moment.event, ShellEnd) or not moment.runs:
        return None
    return _repeats(moment).get(moment.digest(moment.event.command.strip()), ("", 0))[1]


def check(moment: Moment) -> str | None:
    times = _times(moment)
    return TEXT.format(times=times) if times and not times % TIMES else None


def followed(moment: Moment) -> bool | None:
    if (times := _times(moment)) is not None:
        return times <= TIMES
    return None if _repeats(moment) else True


RULE = NoteRule(
    signal="repeat_result",
    why="One run failed the same way three times with no edit between.",
    following="An edit or another run comes before that run fails again.",
    followed=followed,
    switch_help="Say so when the same run fails the same way three times with no edit.",
    profiles=EVERYWHERE,
    track=track,
    check=check,
)
