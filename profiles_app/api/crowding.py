"""A hook's body, within the bounds that keep one event from holding up the others.

Long text is cut by the adapters and the judge. What is left to bound is the parsing itself.
"""

# Each takes up to 30 times its bytes in memory.
MOST_VALUES = 200_000


def has_too_many_values(raw: bytes) -> bool:
    if _marks(raw) <= MOST_VALUES:
        return False
    # Commas and brackets inside a string are only text.
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    pieces = unescaped.split(b'"', 2 * MOST_VALUES)
    return len(pieces) > 2 * MOST_VALUES or _marks(b"".join(pieces[::2])) > MOST_VALUES


def _marks(raw: bytes) -> int:
    return sum(map(raw.count, b",[{"))
