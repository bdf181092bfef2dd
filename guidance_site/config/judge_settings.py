"""The settings that bound the judge. No Django here, so `replay` reads them as the server does."""

import os

from guidance_core.judge.profile import Site, Tier
from guidance_core.judge.rules import SIGNALS
from guidance_core.lib.errors import Refused


class BadSetting(Refused):
    def __init__(self, name: str, remedy: str) -> None:
        super().__init__(f"{name} is {text(name)!r}; {remedy}.")


def site(digest_key: bytes = b"") -> Site:
    return Site(
        #: CONDENSATE_<SIGNAL> (on): `0`, `false`, `off` or `no` switches that signal off for all
        #:   sessions. No profile switches it back on, and `1` forces nothing.
        switched_off=frozenset(
            signal for signal in SIGNALS if not is_on(f"CONDENSATE_{signal.upper()}")
        ),
        #: CONDENSATE_BASH_OUTPUT_LINES (400): The long-output limit for a profile that has none of
        #:   its own.
        bash_output_lines=positive_number("CONDENSATE_BASH_OUTPUT_LINES", Site.bash_output_lines),
        #: CONDENSATE_HEAVY_GATE (none): The name of your own wrapper for heavy commands.
        heavy_gate=program_name("CONDENSATE_HEAVY_GATE"),
        digest_key=digest_key,
    )


def text(name: str) -> str:
    # Not env.str, which takes a value that starts with "$" for the name of another variable.
    return os.environ.get(name, "").strip()


def is_on(name: str) -> bool:
    # Not env.bool, which reads a typing mistake as "off".
    value = text(name).lower()
    if value in ("", "1", "true", "on", "yes"):
        return True
    if value in ("0", "false", "off", "no"):
        return False
    raise BadSetting(name, "use 0, false, off or no to switch it off, or 1 to leave it on")


def positive_number(name: str, default: int) -> int:
    try:
        number = int(text(name) or default)
    except ValueError:
        number = 0
    if number < 1:
        raise BadSetting(name, "use a whole number of 1 or more")
    return number


def consent_tier() -> Tier:
    #: CONDENSATE_CONSENT_TIER: The tier of the five built-in profiles: `observe`, `advise` or
    #:   `autonomous`.
    name = "CONDENSATE_CONSENT_TIER"
    try:
        return Tier(text(name).lower() or Tier.AUTONOMOUS)
    except ValueError:
        raise BadSetting(name, f"use one of {', '.join(Tier)}") from None


def program_name(name: str) -> str:
    if len(text(name).split()) > 1:
        raise BadSetting(name, "give the name of one program, with no arguments")
    return text(name)
