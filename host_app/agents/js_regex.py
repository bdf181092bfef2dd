"""Respell a JavaScript pattern, written without the `u` flag, for the `regex` library."""

import regex

_WORD = "A-Za-z0-9_"
# In JavaScript these know ASCII alone.
_SETS = {
    "d": "0-9",
    "D": r"\x00-/:-\U0010ffff",
    "w": _WORD,
    "W": r"\x00-/:-@\[-^`{-\u012f\u0132-\u017e\u0180-\u2129\u212b-\U0010ffff",
    "s": r"\s",
    "S": r"\S",
}
_ESCAPE = r"""\\(?:
    u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}
    | u[0-9a-fA-F]{4} | x[0-9a-fA-F]{2} | c[A-Za-z] | k<\w+> | [0-9]+ | .
)"""
_FLAGS = regex.VERBOSE | regex.DOTALL
_TOKEN = regex.compile(rf"{_ESCAPE} | \[(?:\\.|[^\]\\])*\] | \{{\d+(?:,\d*)?\}} | .", _FLAGS)
_MEMBER = regex.compile(rf"{_ESCAPE} | .", _FLAGS)


def translate(source: str) -> str:
    """Raises ValueError if it does not compile."""
    pattern = "".join(map(_token, _TOKEN.findall(source)))
    try:
        regex.compile(pattern, regex.IGNORECASE | regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(getattr(error, "msg", str(error))) from None
    return pattern


def _token(token: str) -> str:
    if token in ("{", "}"):
        # `regex` would read {,3} as a count and {e} as a fuzzy match.
        return "\\" + token
    if len(token) == 1 or token[0] == "{":
        return token
    if token[0] == "[":
        return _class(token[1:-1])
    if token[1] in "bB":
        return f"(?a:{token})"
    if token[1] in _SETS:
        return f"[{_SETS[token[1]]}]"
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    return _character(token)


def _class(body: str) -> str:
    if body in ("", "^"):
        return r"[\s\S]" if body else "(?!)"
    members = _MEMBER.findall(body)
    is_set = [member[0] == "\\" and member[1:] in _SETS for member in members]
    spelled = []
    for at, member in enumerate(members):
        if is_set[at]:
            spelled.append(_SETS[member[1]])
        elif member == "[" or (member == "-" and any(is_set[max(at - 1, 0) : at + 2])):
            spelled.append("\\" + member)
        else:
            spelled.append(_character(member) if len(member) > 1 else member)
    return f"[{''.join(spelled)}]"


def _character(escape: str) -> str:
    letter, rest = escape[1], escape[2:]
    if letter == "u" and len(rest) > 4:
        return bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be")
    if letter == "c" and rest:
        return rf"\x{ord(rest) % 32:02x}"
    if letter in "bfnrtv0123456789" or (letter in "ux" and rest):
        return escape
    # Any other escaped letter stands for itself: \A, \Z, \p and \h mean nothing more.
    return regex.escape(escape[1:])
