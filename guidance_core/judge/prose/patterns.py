"""Turn word lists into patterns, so that a list can be read and extended as data."""

import re
from functools import cached_property
from typing import Any, cast


class _Lazy:
    """A pattern that is compiled at its first use. Most commands judge no reply."""

    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.compiled, name)
        setattr(self, name, found)
        return found

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)


_LAZY: list[_Lazy] = []


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, for a module's constant. Use its methods: `re.search(it, ...)` fails."""
    _LAZY.append(made := _Lazy(pattern, flags))
    return cast("re.Pattern[str]", made)


def compile_all() -> None:
    """For a server's start, so that no event waits for a pattern."""
    for pattern in _LAZY:
        _ = pattern.compiled


def any_of(entries: str) -> str:
    """A group that matches one of the entries, which a comma and white space separate.

    An entry is a word, a phrase or a small regular expression.
    """
    return "(?:" + "|".join(re.split(r",\s+", entries.strip())) + ")"


def phrases(entries: str) -> re.Pattern[str]:
    """A pattern that finds one of the entries as whole words."""
    return lazy(rf"(?<!\w){any_of(entries)}(?!\w)")
