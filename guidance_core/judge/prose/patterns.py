"""Turn word lists into patterns, so that a list can be read and extended as data."""

import re


def any_of(entries: str) -> str:
    """A group that matches one of the entries, which a comma and white space separate.

    An entry is a word, a phrase or a small regular expression.
    """
    return "(?:" + "|".join(re.split(r",\s+", entries.strip())) + ")"


def phrases(entries: str) -> re.Pattern[str]:
    """A pattern that finds one of the entries as whole words."""
    return re.compile(rf"(?<!\w){any_of(entries)}(?!\w)")
