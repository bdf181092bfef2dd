"""The docs' tables that the code decides. `bin/docs` writes them into the pages, through cog."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import django.conf

from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.moment import Rule
from guidance_core.judge.notes import NOTE_RULES
from guidance_core.judge.rules import SIGNALS, SWITCHES
from guidance_core.judge.stops import STOP_RULES
from guidance_site.cli import main

# The tests' settings ignore the user's own home and variables.
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    print(line(headings), "|---" * len(headings) + "|", *map(line, rows), sep="\n")


def builtin_profiles() -> None:
    profiles = BUILTIN_PROFILES.values()
    alike: dict[tuple[str, ...], list[str]] = {}
    for name in SWITCHES:
        cells = tuple("on" if name in profile.switches else "" for profile in profiles)
        alike.setdefault(cells, []).append(f"`{name}`")
    rows = [(", ".join(names), *cells) for cells, names in alike.items()]
    rows.append(("checklist", *("yes" if profile.checklist else "" for profile in profiles)))
    _table(["", *BUILTIN_PROFILES], rows)


def _example(rule: Rule, heading: str) -> str:
    docstring = sys.modules[rule.check.__module__].__doc__ or ""
    found = re.search(rf"^{heading}: +(.+(\n +\S.*)*)", docstring, re.MULTILINE)
    if not found:
        raise SystemExit(f'The docstring of {rule.signal} has no "{heading}:" line.')
    return " ".join(found[1].split())


def _signals(rules: Iterable[Rule]) -> None:
    examples = ("Fires on", "Silent on")
    rows = (
        (f"`{rule.signal}`", rule.why, *(_example(rule, heading) for heading in examples))
        for rule in rules
    )
    _table(["Signal", "Means", *examples], rows)


def notes() -> None:
    _signals(NOTE_RULES)


def stops() -> None:
    _signals(STOP_RULES)


def settings(*files: str) -> None:
    """From `#: NAME (default): meaning` comments. With no default, Django's settings give it."""
    comments = re.sub(r"\n *#:  +", " ", "\n".join(Path(file).read_text() for file in files))
    found = re.findall(r"^ *#: ([A-Z_<>]+)(?: \((.+?)\))?: (.+)", comments, re.MULTILINE)
    rows = [(f"`{name}`", default or _default(name), meaning) for name, default, meaning in found]
    _table(["Variable", "Default", "Meaning"], rows)


def _default(name: str) -> str:
    value = getattr(django.conf.settings, name)
    return "none" if value in (None, "") else f"`{value}`"


def signal_settings() -> None:
    print(f"`<SIGNAL>` is one of {', '.join(f'`{signal.upper()}`' for signal in SIGNALS)}.")


def roles() -> None:
    from profiles_app.access.roles import ROLES

    rows = [(role.label, f"`{role.group}`", role.help) for role in ROLES]
    everything = "All of that, manage operators, and make callers' tokens."
    _table(["Role", "Django group", "May"], [*rows, ("Administer", "a superuser", everything)])


def commands() -> None:
    context = click.Context(main)
    found = {name: main.get_command(context, name) for name in main.list_commands(context)}
    rows = [(f"`{name}`", each.get_short_help_str(200)) for name, each in found.items() if each]
    _table(["Command", "Does"], rows)
