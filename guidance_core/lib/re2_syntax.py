"""Search for a pattern in RE2's syntax, in linear time, with the Rust engine in pydantic-core.

The two are much alike but differ in `\\w`, braces, classes and escapes, so each part is respelled.
Only whether there is a match is asked, so captures and greed are dropped.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

_MOST_REPEATS = 1000
_CHARACTER = r"\\(?:0[0-7]{0,2}|[1-7][0-7]{1,2}|x[0-9a-fA-F]{2}|x\{[0-9a-fA-F]+\}|.?)|."
_SET = r"\\[dDsSwW]|\\[pP](?:\{\^?\w+\}|[A-Z])"
_COUNT = "0|[1-9][0-9]{0,8}"
_TOKEN = rf"""(?sx)
    \\Q(?P<quoted>.*?)(?:\\E|\Z)
    | \(\?(?P<on>[imsU]*)(?:-(?P<off>[imsU]+))?[:)]
    | \((?:\?P?<[^>=!]+>|\?.?)?
    | (?P<repeat>[*+?]|\{{(?P<least>{_COUNT})(?:,(?P<most>{_COUNT})?)?\}})\??
    | \[\^? | (?P<set>{_SET}) | {_CHARACTER}
"""
_MEMBER = rf"(?s)(?P<set>\[:.*?:\]|{_SET})|(?P<low>{_CHARACTER})(?:-(?!\])(?P<high>{_CHARACTER}))?"
_SPECIAL = {
    ".": ".",
    "^": "^",
    "$": "$",
    r"\A": r"\A",
    r"\z": r"\z",
    r"\b": r"(?-u:\b)",
    r"\B": r"(?-u:\B)",
    # One byte in RE2, but this engine takes only whole characters.
    r"\C": "(?s:.)",
}
_NOTHING = r"[^\s\S]"
_SETS = {
    "d": "0-9",
    "s": r"\t\n\f\r\x20",
    "w": "0-9A-Za-z_",
    "C": r"\p{Cc}\p{Cf}\p{Co}",
    "Cs": _NOTHING,
}
_POSIX = "alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit"
_CONTROLS = dict(zip("afnrtv", b"\a\f\n\r\t\v", strict=True))
_SURROGATES = range(0xD800, 0xE000)


@dataclass
class _Group:
    flags: set[str]
    # Each part as respelled, and the product of the nested counts in it.
    parts: list[tuple[str, int]] = field(default_factory=list)

    def add(self, atom: str) -> None:
        self.parts.append((f"(?{''.join(sorted(self.flags))}:{atom})", 1))

    def repeat(self, token: re.Match[str]) -> None:
        if not self.parts or self.parts[-1][0] == "|":
            raise ValueError(f"no argument for repetition operator: {token[0]}")
        part, repeats = self.parts.pop()
        least = int(token["least"] or 0)
        most = int(token["most"] or least)
        repeats *= most or 1
        if most < least or repeats > _MOST_REPEATS:
            raise ValueError(f"invalid repetition size: {token[0]}")
        self.parts.append((f"(?:{part}{token['repeat']})", repeats))

    def whole(self) -> tuple[str, int]:
        text = "".join(part for part, _ in self.parts)
        return f"(?:{text})", max((repeats for _, repeats in self.parts), default=1)


def searcher(pattern: str) -> Callable[[str], bool]:
    """`^` and `$` match at each line. Raises ValueError, with the cause."""
    # It is slow to import, and most profiles have no pattern.
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    schema = core_schema.str_schema(pattern=_respelled(pattern), regex_engine="rust-regex")
    try:
        validator = SchemaValidator(schema)
    except SchemaError as error:
        raise ValueError(str(error).rpartition(": ")[2].rstrip(".")) from None
    return lambda text: validator.isinstance_python(text.encode(errors="replace"))


def _respelled(pattern: str) -> str:
    groups, at, last_repeat = [_Group({"m"})], 0, ""
    while token := re.compile(_TOKEN).match(pattern, at):
        group, text, at = groups[-1], token[0], token.end()
        if text == "\\":
            raise ValueError("trailing \\")
        if token["repeat"]:
            if last_repeat:
                raise ValueError(f"bad repetition operator: {last_repeat}{text}")
            group.repeat(token)
        elif token["quoted"] is not None:
            for letter in token["quoted"]:
                group.add(f"[{_range(letter, letter)}]")
        elif token["on"] is not None:
            flags = (group.flags | set(token["on"])) - set(token["off"] or "")
            if text.endswith(":"):
                groups.append(_Group(flags))
            else:
                group.flags = flags
        elif text.startswith("("):
            if (text != "(" and not text.endswith(">")) or text == "(?>":
                raise ValueError(f"invalid perl operator: {text}")
            groups.append(_Group(group.flags))
        elif text == ")":
            if len(groups) == 1:
                raise ValueError("unexpected )")
            groups.pop()
            groups[-1].parts.append(group.whole())
        elif text == "|":
            group.parts.append((text, 1))
        elif text.startswith("["):
            members, at = _members(pattern, at)
            group.add(f"{text}{members}]")
        elif token["set"]:
            group.add(_set(text))
        else:
            group.add(_SPECIAL.get(text) or f"[{_range(text, text)}]")
        last_repeat = text if token["repeat"] else ""
    if len(groups) > 1:
        raise ValueError("missing )")
    # Ends on a whole character, or a `\B` inside one would start the search again at each byte.
    return groups[0].whole()[0] + r"(?s:.|\z)"


def _members(pattern: str, at: int) -> tuple[str, int]:
    """What a class holds, and where it ends. A `]` that comes first is a member."""
    members = ""
    while not (members and pattern.startswith("]", at)):
        if not (member := re.compile(_MEMBER).match(pattern, at)):
            raise ValueError("missing ]")
        low, at = member["low"], member.end()
        members += _range(low, member["high"] or low) if low else _set(member[0])
    return members, at + 1


def _set(text: str) -> str:
    if text.startswith("["):
        if not re.fullmatch(rf"\[:\^?({_POSIX}):\]", text):
            raise ValueError(f"invalid character class range: {text}")
        return text
    name = text[2:].strip("{^}") or text[1].lower()
    is_negated = text[1].isupper() != ("^" in text)
    members = _SETS.get(name) or rf"\p{{{name}}}"
    return f"[^{members}]" if is_negated else f"[{members}]"


def _range(first: str, last: str) -> str:
    low, high = _code(first), _code(last)
    if high < low:
        raise ValueError(f"invalid character class range: {first}-{last}")
    # No text holds a surrogate, and Rust will not name one.
    low = _SURROGATES.stop if low in _SURROGATES else low
    high = _SURROGATES.start - 1 if high in _SURROGATES else high
    return rf"\x{{{low:x}}}-\x{{{high:x}}}" if low <= high else _NOTHING


def _code(character: str) -> int:
    if len(character) == 1:
        return ord(character)
    rest = character[1:]
    if rest in _CONTROLS:
        return _CONTROLS[rest]
    if rest.isascii() and len(rest) == 1 and not rest.isalnum():
        return ord(rest)
    if rest == "0" or (rest[1:] and rest[0] != "x"):
        return int(rest, 8)
    if rest[1:] and (code := int(rest[1:].strip("{}"), 16)) <= 0x10FFFF:
        return code
    raise ValueError(f"invalid escape sequence: {character}")
