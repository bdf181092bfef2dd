"""The docs' tables that the code decides. `bin/docs` writes them into the pages, through cog."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import django.conf

from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.moment import Rule
from guidance_core.judge.notes import NOTE_RULES
from guidance_core.judge.rules import SWITCHES
from guidance_core.judge.stops import STOP_RULES

# The tests' settings ignore the user's own home and variables.
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    print(line(headings), "|---" * len(headings) + "|", *map(line, rows), sep="\n")


def _example(rule: Rule, heading: str) -> str:
    docstring = sys.modules[rule.check.__module__].__doc__ or ""
    found = re.search(rf"^{heading}: +(.+(\n +\S.*)*)", docstring, re.MULTILINE)
    if not found:
        raise SystemExit(f'The docstring of {rule.signal} has no "{heading}:" line.')
    return " ".join(found[1].split())


def _where(rule: Rule) -> str:
    """The built-in profiles that have the rule on."""
    if rule.signal not in SWITCHES:
        return "any with a checklist"
    on = [name for name, profile in BUILTIN_PROFILES.items() if rule.signal in profile.switches]
    off = [name for name in BUILTIN_PROFILES if name not in on]
    if len(on) > len(off):
        return f"all but {', '.join(off)}" if off else "all"
    return ", ".join(on) or "none"


def notes() -> None:
    rows = ((f"`{rule.signal}`", rule.why, _where(rule)) for rule in NOTE_RULES)
    _table(["Signal", "Means", "Profiles"], rows)


def stops() -> None:
    rows = (
        (f"`{rule.signal}`", rule.why, _example(rule, "Silent on"), _where(rule))
        for rule in STOP_RULES
    )
    _table(["Signal", "Means", "Silent on", "Profiles"], rows)


def settings(*files: str) -> None:
    """From `#: NAME (default): meaning` comments. With no default, Django's settings give it."""
    comments = re.sub(r"\n *#:  +", " ", "\n".join(Path(file).read_text() for file in files))
    found = re.findall(r"^ *#: ([A-Z_<>]+)(?: \((.+?)\))?: (.+)", comments, re.MULTILINE)
    rows = [(f"`{name}`", default or _default(name), meaning) for name, default, meaning in found]
    _table(["Variable", "Default", "Meaning"], rows)


def _default(name: str) -> str:
    value = getattr(django.conf.settings, name)
    return "none" if value in (None, "") else f"`{value}`"


def roles() -> None:
    from profiles_app.access.roles import ROLES

    rows = [(role.label, f"`{role.group}`", role.help) for role in ROLES]
    everything = "All of that, manage operators, and make callers' tokens."
    _table(["Role", "Django group", "May"], [*rows, ("Administer", "a superuser", everything)])
