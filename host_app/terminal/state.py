"""Decide how an agent stands from what was seen of it. Pure: the caller brings the time."""

from dataclasses import dataclass, field, replace

import regex

from host_app.status import State, Status
from host_app.terminal.signals import Signals

_LINE_LENGTH = 200
_UNTYPED_LENGTH = 2000
_SEARCH_SECONDS = 0.25


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the operator's patterns find in a screen."""

    working: bool = False
    # The line on which `waiting` matched, and the match itself.
    dialog: str | None = None
    matched: str = ""
    # Set if a pattern could not be searched, so that a dialog cannot be ruled out.
    error: str = ""


@dataclass(frozen=True, kw_only=True)
class Seen:
    screen: str = ""
    reading: Reading = field(default_factory=Reading)
    signals: Signals = field(default_factory=Signals)
    changed_at: float
    input_at: float
    has_task: bool = True


def read(screen: str, working: str, waiting: str) -> Reading:
    found, error = {}, ""
    for key, pattern in (("working", working), ("waiting", waiting)):
        try:
            if pattern:
                flags = regex.IGNORECASE | regex.MULTILINE
                found[key] = regex.search(pattern, screen, flags, timeout=_SEARCH_SECONDS)
        except TimeoutError:
            error = f"The agent's `{key}` pattern takes too long on this screen. Simplify it."
        except regex.error as cause:
            error = f"The agent's `{key}` pattern does not compile: {cause}."
    reading = Reading(working=bool(found.get("working")), error=error)
    if match := found.get("waiting"):
        # A pattern that starts with \s* also takes in the blank lines above.
        start = match.end() - len(match[0].lstrip()) if match[0].strip() else match.start()
        line = screen[screen.rfind("\n", 0, start) + 1 :].partition("\n")[0]
        return replace(reading, dialog=line.strip()[:_LINE_LENGTH], matched=match[0])
    return reading


def of_live(seen: Seen, settle: float, now: float) -> Status:
    state, blocked_on, question = _first_match(seen, settle, now)
    return Status(
        state=state,
        blocked_on=blocked_on,
        question=question,
        summary=question or summary(seen.screen, seen.signals),
        error=seen.reading.error,
    )


def _first_match(seen: Seen, settle: float, now: float) -> tuple[State, str, str]:
    signals = seen.signals
    if seen.reading.working:
        return State.WORKING, "", ""
    if seen.reading.dialog is not None and now - seen.input_at >= settle:
        return State.BLOCKED, "dialog", seen.reading.dialog
    if signals.command_at is not None and signals.command_at >= seen.input_at:
        return State.WORKING, "", ""
    if now - max(seen.changed_at, seen.input_at) < settle:
        return State.WORKING, "", ""
    if signals.notified_at is not None and signals.notified_at > seen.input_at:
        return State.BLOCKED, "question", signals.notification
    if not seen.has_task:
        return State.BLOCKED, "first-prompt", ""
    return State.DONE, "", ""


def of_ended(exit_code: int | None, *, stopped: bool, untyped: str, now: float) -> Status:
    errors = []
    if exit_code is None and not stopped:
        errors.append("Its terminal vanished, so its exit status is not known.")
    elif exit_code and exit_code < 0 and not stopped:
        errors.append(f"It was ended by signal {-exit_code}.")
    if untyped:
        cut = "…" if len(untyped) > _UNTYPED_LENGTH else ""
        errors.append(f"It ended before this was typed: {untyped[:_UNTYPED_LENGTH]}{cut}")
    state = State.STOPPED if stopped else State.FAILED if errors or exit_code else State.DONE
    return Status(state=state, exit_code=exit_code, ended_at=now, error=" ".join(errors))


def summary(screen: str, signals: Signals) -> str:
    last_line = "" if signals.alternate_screen else screen.rstrip().rpartition("\n")[2]
    return (signals.title or last_line.strip())[:_LINE_LENGTH]
