"""`condensate replay`: what the judge would have said on past transcripts."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import click

from guidance_core.documents import files as profile_files
from guidance_core.judge.builtin import BUILTIN_PROFILES, DEFAULT_PROFILE_ID
from guidance_core.judge.profile import Profile, Tier
from guidance_core.lib.errors import Refused
from guidance_core.replay import view
from guidance_core.replay.files import DEFAULT_DAYS, find
from guidance_core.replay.replaying import Setup
from guidance_core.replay.summary import Summary
from guidance_core.replay.text import say
from guidance_site.config import judge_settings


@click.command()
@click.argument(
    "files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)
@click.option(
    "--profile",
    metavar="ID|FILE",
    default=DEFAULT_PROFILE_ID,
    show_default=True,
    help="A built-in profile, or a custom profile's file.",
)
@click.option(
    "--days",
    metavar="N",
    type=click.IntRange(1, 36500),
    help=f"How far back to look in folders: {DEFAULT_DAYS} in your own, no limit in one you name.",
)
@click.option("--show", metavar="ID", help="Print one run, with each intervention in context.")
@click.option(
    "--line",
    metavar="N",
    type=click.IntRange(1),
    help="With --show, only the turn at this line of the file.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each run.")
def command(
    files: tuple[Path, ...],
    profile: str,
    days: int | None,
    show: str | None,
    line: int | None,
    as_json: bool,
) -> None:
    """Show what Condensate would have said on past work. Nothing is run, sent or stored.

    With no FILE, it reads your engines' own transcripts. A FILE is such a transcript or
    SWE-agent's, a file of runs, or a folder of those.
    """
    if show is not None and as_json:
        raise click.UsageError("Use --show or --json, not both.")
    if line and show is None:
        raise click.UsageError("--line needs --show.")
    try:
        setup = _setup(profile)
    except Refused as error:
        raise click.ClickException(str(error)) from None
    if setup.profile.tier is not Tier.AUTONOMOUS:
        withheld = "nothing is said" if setup.profile.tier is Tier.OBSERVE else "none is sent back"
        say(f"The tier of {setup.profile.id} is {setup.profile.tier}, so {withheld}.", err=True)
    reading = find(files, days)
    options = ["--profile", profile] if profile != DEFAULT_PROFILE_ID else []
    # A bar would be torn up by lines that go to the same terminal.
    prints_as_it_goes = as_json and sys.stdout.isatty()
    runs = reading.replays(setup, progress=sys.stderr.isatty() and not prints_as_it_goes)
    try:
        if show is not None:
            view.show(show, (replay for _, replay in runs), line)
        elif as_json:
            for _, replay in runs:
                view.print_json(replay)
        else:
            summary = Summary(setup.profile.id, options)
            for path, replay in runs:
                summary.add(replay, path)
            if summary.runs or not reading.failed:
                summary.print()
    except BrokenPipeError:
        # Python would otherwise complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    except click.ClickException:
        reading.report()
        raise
    reading.report()
    if reading.failed:
        sys.exit(1)


def _setup(name: str) -> Setup:
    tier = judge_settings.consent_tier()
    known = {key: replace(profile, tier=tier) for key, profile in BUILTIN_PROFILES.items()}
    chosen = known.get(name.strip().lower()) or _custom_profile(name)
    return Setup(chosen, known | {chosen.id: chosen}, judge_settings.site())


def _custom_profile(name: str) -> Profile:
    if not (name and os.path.exists(name)):  # noqa: PTH110 - Path.exists raises on a long name
        raise Refused(
            f"Unknown profile {json.dumps(name[:200])}. Known profiles: "
            f"{', '.join(sorted(BUILTIN_PROFILES))}. For a custom one, name its file."
        )
    profiles = profile_files.load(Path(name))
    if len(profiles) > 1:
        raise Refused(
            f"{name} holds {len(profiles)} profiles; name a file with one, "
            f"such as `condensate profile export {profiles[0].id}` writes."
        )
    return profiles[0]
