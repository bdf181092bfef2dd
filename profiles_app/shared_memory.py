"""Numbers that all the workers of one server see.

There is no lock, since a killed worker would never release it. So of two writes to one place in
the same moment, one may be lost.
"""

from array import array
from functools import lru_cache
from hashlib import blake2b
from multiprocessing.sharedctypes import RawArray
from typing import Any

_ALL: dict[str, "Numbers"] = {}


class Numbers:
    """Made when a module is imported. They are the process's own until it calls `adopt`."""

    def __init__(self, name: str, count: int) -> None:
        self.values: Any = memoryview(array("d", bytes(8 * count)))
        _ALL[name] = self


class Times(Numbers):
    """A time for each key, by its `repr`. Where room runs out, the earliest gives way."""

    _CHOICES = 8

    def __init__(self, name: str, groups: int) -> None:
        # A group has the marks of its keys, and then their times.
        super().__init__(name, groups * 2 * self._CHOICES)
        self.groups = groups

    def get(self, key: object, default: float) -> float:
        mark, marks, group = self._group(key)
        return float(group[marks.index(mark) + self._CHOICES]) if mark in marks else default

    def __setitem__(self, key: object, time: float) -> None:
        mark, marks, group = self._group(key)
        times = group[self._CHOICES :].tolist()
        place = marks.index(mark) if mark in marks else times.index(min(times))
        group[place + self._CHOICES], group[place] = time, mark

    def _group(self, key: object) -> tuple[int, list[float], Any]:
        mark = _mark(key)
        start = mark % self.groups * 2 * self._CHOICES
        group = self.values[start : start + 2 * self._CHOICES]
        return mark, group[: self._CHOICES].tolist(), group


@lru_cache(maxsize=4096)
def _mark(key: object) -> int:
    # Not `hash`, which differs between processes. Six bytes fit a float exactly.
    return int.from_bytes(blake2b(repr(key).encode(), digest_size=6).digest())


def allocate() -> dict[str, Any]:
    """In the parent, to be handed to each worker as it starts."""
    return {name: RawArray("B", numbers.values.tobytes()) for name, numbers in _ALL.items()}


def adopt(blocks: dict[str, Any]) -> None:
    for name, block in blocks.items():
        _ALL[name].values = memoryview(block).cast("B").cast("d")
