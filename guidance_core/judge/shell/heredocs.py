"""Lift heredoc bodies out of a script before the grammar sees it.

tree-sitter-bash is quadratic on some unquoted bodies, and loses commands after `cat <<A; ls`.
Each heredoc becomes an input redirect that names its body, which the grammar reads well.
"""

import re

from guidance_core.judge.shell.budget import Budget

PLACEHOLDER = "__heredoc_"

_TOKEN = re.compile(
    r"""\\.|\$'|['"\n]|\$?\(\(?|\)|<<<|(?<![^\s;])\#"""
    r"""|<<-?[ \t]*(?:'(?P<single>[^'\n]{1,80})'|"(?P<double>[^"\n]{1,80})\""""
    r"|\\?(?P<bare>[\w.!-]+))",
    re.DOTALL,
)
_TOKEN_IN_STRING = re.compile(r'\\.|"|\$\(\(?', re.DOTALL)
_ANSI_STRING_REST = re.compile(r"(?:[^'\\]|\\.)*+'?", re.DOTALL)


def lift_heredocs(text: str, budget: Budget) -> tuple[str, dict[str, str]]:
    """Return the script without its heredocs, and their bodies by placeholder."""
    if "<<" not in text:
        return text, {}
    kept: list[str] = []
    bodies: dict[str, str] = {}
    waiting: list[tuple[str, str]] = []
    nesting = [""]
    copied = position = 0
    while match := (_TOKEN_IN_STRING if nesting[-1] == '"' else _TOKEN).search(text, position):
        if not budget.marks:
            budget.is_cut, text = True, text[:position]
            break
        budget.marks -= 1
        token, position = match[0], match.end()
        if token == "'":
            position = text.find("'", position) + 1 or len(text)
        elif token == "$'" and (rest := _ANSI_STRING_REST.match(text, position)):
            position = rest.end()
        elif token == "#":
            position = _line_end(text, position)
        elif token == nesting[-1] == '"' or (token == ")" and nesting[-1]):
            nesting.pop()
        elif token.endswith("(("):
            nesting += ["(", "(("]
        elif token in ('"', "(", "$("):
            nesting.append(token)
        elif match.lastgroup and nesting[-1] != "((":
            name = f"{PLACEHOLDER}{len(bodies) + len(waiting)}"
            waiting.append((name, match[match.lastgroup]))
            kept += [text[copied : match.start()], f" < {name} "]
            copied = position
        elif token == "\n" and waiting:
            kept.append(text[copied:position])
            for name, delimiter in waiting:
                bodies[name], position = _body(text, position, delimiter)
            waiting.clear()
            copied = position
    return "".join(kept) + text[copied:], bodies


def _body(text: str, start: int, delimiter: str) -> tuple[str, int]:
    """The body that begins at `start`, and where the script goes on."""
    position = start
    while (found := text.find(delimiter, position)) >= 0:
        line_start = max(text.rfind("\n", 0, found) + 1, start)
        position = _line_end(text, found)
        line = text[line_start:position].strip()
        if line == delimiter or line.startswith(delimiter + ")"):
            return text[start:line_start], found + len(delimiter)
    return text[start:], len(text)


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
