"""See through wrappers to the program that a simple command really runs."""

import posixpath
import re
from collections.abc import Container
from dataclasses import dataclass

from guidance_core.judge.shell.tables import wrappers as table

_VERSIONED = re.compile(r"(python|pypy|pip|gcc|g\+\+|clang|clang\+\+|php|ruby)-?[\d.]+")
_SUBCOMMAND = re.compile(r"[^\s+]\S*")  # `+nightly` picks a toolchain.
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PYTHON_VARIABLE = re.compile(r"\$\{?(py|python\w*)\}?", re.IGNORECASE)
_SCRIPTS_WITH_SUBCOMMANDS = ("manage.py", "setup.py", "runtests.py", "artisan", "phpunit")
_TASK_NAME = re.compile(r"test|build|fmt|\w[\w.-]*:[\w-]+")
_MAX_WRAPPERS = 12


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...] = ()  # The program's plain name, then its arguments.
    head: tuple[str, ...] = ()  # The name and first subcommands, without options between them.
    path: str = ""  # The program as it was written.
    wrappers: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.words[0] if self.words else ""

    def match(self, names: Container[str]) -> str:
        """The longest run of leading words that is among `names`, or ""."""
        for length in range(len(self.head), 0, -1):
            if (key := " ".join(self.head[:length])) in names:
                return key
        return ""

    def after(self, key: str) -> tuple[str, ...]:
        """The arguments that follow the leading words `key`."""
        position = 0
        for word in key.split():
            position = self.words.index(word, position) + 1
        return self.words[position:]


def unwrap(words: list[str], heavy_gate: str = "") -> Invocation:
    seen: list[str] = []
    call = Invocation()
    while words and len(seen) < _MAX_WRAPPERS:
        named = _named(words)
        call = Invocation(named, _head(named), words[0], tuple(seen))
        if key := call.match(table.WRAPPERS):
            words = _wrapped(key, call.after(key))
        elif call.name == "rtk":
            key, words = "rtk", _behind_rtk(_skip(named[1:], (), 0))
        elif heavy_gate and call.name == program_name(heavy_gate.split()[0]):
            key, words = "nice", _skip(named[1:], (), 0)
        else:
            key, words = call.name, _launched(call)
        seen.append(key)
    return call


def program_name(path: str) -> str:
    name = path.rpartition("/")[2].removesuffix(".exe")
    name = name[:1] + name[1:].partition("@")[0]
    if versioned := _VERSIONED.fullmatch(name):
        name = versioned[1]
    return "python" if _PYTHON_VARIABLE.fullmatch(name) else table.ALIASES.get(name, name)


def operands(words: tuple[str, ...], value_options: Container[str] = ()) -> list[str]:
    """The words that are neither options nor their values."""
    found, skip = [], False
    for word in words:
        if not skip and not word.startswith("-"):
            found.append(word)
        skip = not skip and word in value_options
    return found


def has_flag(words: tuple[str, ...], letter: str, *long_names: str) -> bool:
    """Whether a short flag is given, alone or in a cluster, or one of its long names."""
    return any(
        word.partition("=")[0] in long_names
        if word.startswith("--")
        else word.startswith("-") and letter in word.partition(".")[0]
        for word in words
    )


def inner_script(call: Invocation, stdin: str) -> str | None:
    """The script that `bash -c`, `eval` or a shell fed by a heredoc runs."""
    if call.name == "eval":
        return " ".join(call.words[1:])
    if call.name not in table.SHELLS:
        return None
    scripts = [word for word in operands(call.words[1:]) if word not in ("pipefail", "errexit")]
    if has_flag(call.words, "c"):
        return scripts[0] if scripts else ""
    return stdin if stdin and not scripts else None


def searched(call: Invocation) -> str:
    """A pattern for the files that a `find` yields."""
    words = (*call.words, "", "")
    name = words[words.index("-name") + 1] if "-name" in words else "*"
    return posixpath.join("." if words[1].startswith("-") else words[1], name)


def find_actions(call: Invocation) -> list[tuple[list[str], bool]]:
    """What `find -exec` starts, and whether its failure becomes that of `find`."""
    if call.name != "find":
        return []
    actions: list[tuple[list[str], bool]] = []
    words: list[str] | None = None
    found = searched(call)
    for word in call.words:
        if words is None:
            words = [] if word in ("-exec", "-execdir") else None
        elif word in (";", "+"):
            actions.append((words, word == "+"))
            words = None
        else:
            words.append(found if word == "{}" else word)
    return actions


def _named(words: list[str]) -> tuple[str, ...]:
    name = program_name(words[0])
    return ("docker", "compose", *words[1:]) if name == "docker-compose" else (name, *words[1:])


def _head(words: tuple[str, ...]) -> tuple[str, ...]:
    if (options := table.GLOBAL_OPTIONS.get(words[0])) is not None:
        rest = operands(words[1:12], options.split())
        return (words[0], *[word for word in rest if _SUBCOMMAND.fullmatch(word)][:2])
    if words[0] in ("node", "tsx") and "--test" in words:
        return (words[0], "--test")
    return tuple(word for word in words[:3] if word.split() == [word])


def _wrapped(key: str, arguments: tuple[str, ...]) -> list[str]:
    if key == "command" and arguments[:1] in (("-v",), ("-V",)):
        return []
    if key in ("mise exec", "mise x", "kubectl exec") and "--" in arguments:
        return list(arguments[arguments.index("--") + 1 :])
    if key == "nix develop":
        starts = [i for i, word in enumerate(arguments, 1) if word in ("-c", "--command")]
        return list(arguments[starts[0] :]) if starts else []
    options, count = table.WRAPPERS[key]
    words = _skip(arguments, options.split(), count)
    if key.startswith("yarn workspace"):
        return ["yarn", *words]
    if key in ("hatch run", "pdm run", "pixi run") and words and _TASK_NAME.fullmatch(words[0]):
        return ["task", *words]
    if key in table.SCRIPT_WRAPPERS and len(words) == 1:
        return ["sh", "-c", words[0]]
    if words and words[0].endswith(".py") and key in table.PYTHON_WRAPPERS:
        return ["python", *words]
    return words


def _behind_rtk(words: list[str]) -> list[str]:
    """The command whose output `rtk` shortens."""
    action, rest = "".join(words[:1]), words[1:]
    if action in ("test", "err", "summary", "proxy"):
        rest = _skip(tuple(rest), (), 0)
        return ["sh", "-c", *rest] if len(rest) == 1 else rest
    if action == "lint":
        return rest if rest and rest[0] in table.RTK_LINTERS else ["eslint", *rest]
    if action == "npm" and rest and rest[0] not in table.NPM_COMMANDS:
        return ["npm", "run", *rest]
    return ["cat", *rest] if action in table.RTK_READS else words


def _skip(arguments: tuple[str, ...], value_options: Container[str], count: int) -> list[str]:
    position = 0
    while position < len(arguments):
        word = arguments[position]
        if word in value_options:
            position += 1
        elif not word.startswith("-") and not _ASSIGNMENT.match(word):
            if not count:
                break
            count -= 1
        position += 1
    return list(arguments[position:])


def _launched(call: Invocation) -> list[str]:
    """The tool that `go run` or an interpreter starts: `python -m pytest`, `php artisan`."""
    if call.head[:2] == ("go", "run") and "@" in call.head[-1]:
        return _skip(call.after("go run"), (), 0)
    if call.name not in table.INTERPRETERS:
        return []
    rest = _skip(call.words[1:], ("-W", "-X", "-d"), 0)
    options = call.words[1 : len(call.words) - len(rest)]
    if not rest or "-c" in options or "-e" in options:
        return []
    is_module = call.name == "python" and "-m" in options
    is_tool = rest[0].endswith(_SCRIPTS_WITH_SUBCOMMANDS) or "node_modules/" in rest[0]
    return rest if is_module or is_tool or "vendor/bin/" in rest[0] else []
