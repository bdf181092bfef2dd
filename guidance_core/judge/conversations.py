"""Which conversation a session's name belongs to.

An agent that a command starts inherits the name, and so does one that is resumed or restarted.
Only what the session was running when the newcomer first spoke tells them apart.
"""

import re

from guidance_core.engines import ENGINES
from guidance_core.judge import shell_calls
from guidance_core.judge.events import Event, Prompt, SessionStart, ShellEnd, Stop, ToolStart
from guidance_core.judge.moment import Moment
from guidance_core.judge.profile import Site
from guidance_core.judge.state import State, Task, Turn, digest, remember

_NAMES = (
    name for each in ENGINES.values() for name in (*each.commands, each.package.rpartition("/")[2])
)
_AGENT = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, _NAMES))})(?![\w./-])")
_DETACHED = re.compile(r"(?<![&|>])&(?![&>])")
# A command whose end never came is taken for dead after Claude Code's longest time limit.
_LAUNCH_SECONDS = 600
_MOST_REMEMBERED = 8


def is_nested(state: State, event: Event, *, site: Site, now: float) -> bool:
    """Whether the event is from an agent that the session's own agent started."""
    talk = state.conversations
    if not event.conversation or not talk.owner:
        return False
    speaker = digest(site.digest_key, event.conversation)
    if speaker in (talk.owner, talk.displaced.get("owner")):
        return False
    launches = [named for named, at in talk.launches.values() if now - at < _LAUNCH_SECONDS]
    if speaker in talk.nested:
        # A nested agent gets one prompt. With a second, a person is at the keyboard.
        if isinstance(event, Prompt):
            return bool(launches) and not talk.nested[speaker]
        return bool(launches) or not isinstance(event, SessionStart)
    if isinstance(event, SessionStart) and event.source != "startup":
        return event.source != "clear" and any(launches)
    return bool(launches) and not event.subagent


def note_nested(moment: Moment) -> None:
    nested, speaker = moment.state.conversations.nested, moment.digest(moment.event.conversation)
    prompted = nested.get(speaker, False) or isinstance(moment.event, Prompt)
    remember(nested, speaker, prompted, _MOST_REMEMBERED)


def hand_over(state: State, event: Event, *, site: Site) -> None:
    """Give the name to the conversation of an event that is not nested."""
    talk, speaker = state.conversations, digest(site.digest_key, event.conversation)
    if not event.conversation or event.subagent or speaker == talk.owner:
        return
    earlier, talk.displaced = talk.displaced, {}
    if speaker == earlier.get("owner") and not isinstance(event, Prompt | SessionStart):
        # It was at work all along, so what passed for its restart was an agent of its own.
        state.turn, state.task = Turn(**earlier["turn"]), Task(**earlier["task"])
        state.in_turn = True
        remember(talk.nested, talk.owner, True, _MOST_REMEMBERED)
    elif talk.owner and state.in_turn:
        kept = state.copy()
        saved = {"owner": talk.owner, "turn": vars(kept.turn), "task": vars(kept.task)}
        talk.displaced = earlier if earlier.get("owner", speaker) != speaker else saved
    talk.owner, talk.launches = speaker, {}
    talk.nested.pop(speaker, None)


def track(moment: Moment) -> None:
    """Follow the commands that could start an agent: one that names it, or any script."""
    talk = moment.state.conversations
    if not talk.owner:
        return
    match event := moment.event:
        case ToolStart() if event.command:
            named = bool(_AGENT.search(event.command))
            command = moment.command or shell_calls.read(moment, event.command)
            if named or (command.runs and not command.check):
                remember(talk.launches, moment.call_key, (named, moment.now), _MOST_REMEMBERED)
        case ShellEnd():
            talk.launches.pop(moment.call_key, None)
            goes_on = event.background or _DETACHED.search(event.command)
            if goes_on and _AGENT.search(event.command):
                remember(talk.launches, moment.call_key, (True, moment.now), _MOST_REMEMBERED)
        case Stop() if not event.background:
            talk.launches = {}
        case SessionStart():
            talk.launches = {}
