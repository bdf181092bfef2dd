"""Prompts that the agent has scheduled. Only a person may pause guidance, or call it wrong."""

from guidance_core.judge.events import Event, Prompt, Stop
from guidance_core.judge.keyboard import OFF, requested_command, requested_profile
from guidance_core.judge.profile import Site
from guidance_core.judge.state import State, digest

NOTICE = "the agent scheduled these same words, so they changed nothing."
_MOST = 100


def note(state: State, stop: Stop, site: Site) -> None:
    texts = stop.scheduled[:_MOST]
    barred = (t for t in texts if requested_profile(t) == OFF or requested_command(t) == "wrong")
    state.scheduled = " ".join(_mark(text, site) for text in barred)


def holds(state: State, event: Event, site: Site) -> bool:
    return isinstance(event, Prompt) and _mark(event.text, site) in state.scheduled


def _mark(prompt: str, site: Site) -> str:
    # An engine may list only the start of a long one.
    return digest(site.digest_key, prompt.strip()[:200])
