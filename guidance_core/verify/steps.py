"""Split a shell line into the commands that it runs one after another."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

_TOKEN = re.compile(r"""(?s)&&|\|\||[;\n]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|>&|[^\s;&|'"\\])+|\S""")
_QUOTED = re.compile(r"""(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_COMPOUND = re.compile(r"^(\|\||&|[{!'\"]|if|for|while|until|case|exit|trap)$|[(`]|^#|<<")
_ASSIGNMENT = re.compile(r"\w+=")
_SETS_STATE = ("cd", "export", "unset", "source", ".", "umask", "ulimit")
_SHELLS = ("sh", "bash", "zsh", "dash")
_LINTER = re.compile(
    r"(?<![\w.-])(\w*lint\w*|prettier|xo|standard|biome|tsd|ruff|flake8|mypy|pyright|black|isort"
    r"|vet|clippy|(go|rust|ox)?fmt|knip|attw|typecheck|type-check|--noEmit)(?![\w.])"
)
_TESTS = re.compile(r"(?i)test|spec|check|\b(ava|tape?|uvu|tox|nox)\b")


@dataclass(frozen=True)
class Step:
    words: tuple[str, ...]
    # Each word as it was typed, for a shell to expand. Empty if the command needs no shell.
    typed: tuple[str, ...] = ()
    # What the shell must read first: changes of folder, variables, and steps that prepare.
    prelude: str = ""
    # Where that leaves it, from where the line began.
    folder: str = "."
    shell: str = "sh"

    def line(self, words: Sequence[str] | None = None) -> str:
        """For a shell, with these words in place of its own."""
        spelling = dict(zip(self.words, self.typed, strict=False))
        spelled = (spelling.get(word) or shlex.quote(word) for word in words or self.words)
        return self.prelude + " ".join(spelled)

    def argv(self, words: Sequence[str]) -> list[str]:
        return [self.shell, "-c", self.line(words)] if self.typed or self.prelude else list(words)

    def after(self, earlier: Sequence[str]) -> "Step":
        return replace(self, prelude="".join(f"({line}); " for line in earlier) + self.prelude)

    @property
    def shown(self) -> str:
        return replace(self, prelude="").line()

    @property
    def is_linter(self) -> bool:
        return bool(_LINTER.search(" ".join(self.words)))

    @property
    def may_run_tests(self) -> bool:
        return bool(_TESTS.search(" ".join(self.words)))


def command_of(line: str) -> tuple[str, ...]:
    """A command that came as one line. Raises ValueError if a quote is left open."""
    needs_a_shell = re.search(r"[&|;<>$`*\n]|^\w+=|^[(!]|(?<!\S)[~#]", line)
    return ("sh", "-c", line) if needs_a_shell else tuple(shlex.split(line))


def of_command(command: Sequence[str]) -> list[Step]:
    is_line = len(command) == 3 and command[0] in _SHELLS and command[1] == "-c"
    return (of_line(command[2], command[0]) if is_line else []) or [Step(tuple(command))]


def of_line(line: str, shell: str = "sh") -> list[Step]:
    """A line with a loop, a condition or the like stays one step."""
    tokens = _TOKEN.findall(line.replace("\\\n", " "))
    if any(_COMPOUND.search(_QUOTED.sub("x", token)) for token in tokens):
        return [Step((shell, "-c", line))]
    parts: list[list[str]] = [[]]
    for token in tokens:
        if token in ("&&", ";", "\n"):
            parts.append([])
        else:
            parts[-1].append(token)
    steps, prelude, folder = [], "", "."
    for part in filter(None, parts):
        if part[0] in ("env", "cross-env") and _ASSIGNMENT.match("".join(part[1:2])):
            del part[0]
        start = next((n for n, token in enumerate(part) if not _ASSIGNMENT.match(token)), None)
        if start is None or part[0] in (*_SETS_STATE, "set"):
            # Each step runs whatever became of the one before, so `set -e` has no place.
            prelude += "" if part[0] == "set" else f"{' '.join(part)} || exit; "
            if part[0] == "cd" and part[1:]:
                folder = posixpath.normpath(posixpath.join(folder, _unquoted(part[-1])))
        elif any(re.search("[|<>]", _QUOTED.sub("x", token)) for token in part):
            steps.append(Step((shell, "-c", " ".join(part)), (), prelude, folder, shell))
        else:
            variables = "".join(f"{token} " for token in part[:start])
            typed = tuple(part[start:])
            steps.append(
                Step(tuple(map(_unquoted, typed)), typed, prelude + variables, folder, shell)
            )
    return steps


def _unquoted(token: str) -> str:
    return "".join(shlex.split(token))
