"""Read a project's `.condensate.toml`, which may be a stranger's."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from guidance_core.lib.errors import Refused
from guidance_core.lib.ids import MAX_ID_LENGTH, is_id
from guidance_core.lib.text import one_line

NAME = ".condensate.toml"
MOST_BYTES = 16_384
MOST_CHECKS = 12
LONGEST_NAME = 100
LONGEST_COMMAND = 500
STOP_SECONDS, LEAST_STOP_SECONDS, MOST_STOP_SECONDS = 60, 2, 540
TOO_LARGE = f"{NAME} is larger than {MOST_BYTES // 1024} KB."

_KEYS = ("name", "profile", "checks", "verify")
_VERIFY_KEYS = ("test_paths", "flaky", "stop_seconds")
_MOST_WARNINGS = 5
_TOO_DEEP = f"{NAME} has a line that is too long or too deeply nested."
_ID_RULE = f"Use up to {MAX_ID_LENGTH} letters, digits, - and _, starting with a letter or digit."
# Emoji and some scripts are spelled with these, so a name may have them.
_JOINERS = re.compile("[\u200c\u200d]")
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")


@dataclass(frozen=True)
class ProjectFile:
    name: str = ""
    profile: str = ""
    # Each check's id and command.
    checks: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # Globs of the paths that are tests. One that starts with ! is of paths that are not.
    test_paths: tuple[str, ...] = ()
    # Names or patterns of the tests that are known to pass and fail by turns.
    flaky: tuple[str, ...] = ()
    # How long a stop may wait for `verify`.
    stop_seconds: float = STOP_SECONDS


def runs_tests(check: str) -> bool:
    return check.partition("-")[0] == "tests"


def parse(text: str) -> ProjectFile:
    """Raises `Refused` with one line that says where the mistake is."""
    if len(text) > MOST_BYTES or len(text.encode(errors="replace")) > MOST_BYTES:
        raise Refused(TOO_LARGE)
    source = _Source(text.removeprefix("\ufeff"))
    table = source.load()
    name = source.text_of(table, "name", LONGEST_NAME)
    typed = source.text_of(table, "profile", LONGEST_NAME)
    profile = unicodedata.normalize("NFKC", typed).lower().removesuffix(".")
    if profile and not is_id(profile):
        raise source.mistake("profile", f'"{_shown(profile)}" is no profile\'s id. {_ID_RULE}')
    verify = table.get("verify", {})
    if not isinstance(verify, dict):
        raise source.mistake("verify", 'Write [verify], then lines such as flaky = ["test_x"].')
    unknown = [(key, "") for key in table if key not in _KEYS]
    unknown += [(key, "verify") for key in verify if key not in _VERIFY_KEYS]
    warnings = [
        source.about(key, _ignored(key, under), under) for key, under in unknown[:_MOST_WARNINGS]
    ]
    if more := len(unknown[_MOST_WARNINGS:]):
        warnings.append(f"{NAME}: more unknown keys were ignored ({more}).")
    checks = _checks(source, table.get("checks", {}))
    # TOML puts a key that was added at the file's end into the last table.
    for key in [key for key in ("name", "profile") if key in checks]:
        del checks[key]
        warnings.append(
            source.about(key, f'"{key}" was ignored. Move it above [checks].', "checks")
        )
    flaky = source.texts_of(verify, "flaky", "verify")
    test_paths, seconds = _test_paths(source, verify), _stop_seconds(source, verify)
    return ProjectFile(name, profile, checks, warnings, test_paths, flaky, seconds)


def _stop_seconds(source: "_Source", table: dict[str, Any]) -> float:
    seconds = table.get("stop_seconds", STOP_SECONDS)
    if isinstance(seconds, str) and re.fullmatch(r" *[0-9]{1,9} *s? *", seconds):
        seconds = int(seconds.strip(" s"))
    if type(seconds) not in (int, float) or not LEAST_STOP_SECONDS <= seconds <= MOST_STOP_SECONDS:
        span = f"from {LEAST_STOP_SECONDS} to {MOST_STOP_SECONDS}"
        raise source.mistake("stop_seconds", f'"stop_seconds" must be a number {span}.', "verify")
    return float(seconds)


def _test_paths(source: "_Source", table: dict[str, Any]) -> tuple[str, ...]:
    globs = source.texts_of(table, "test_paths", "verify")
    for glob in globs:
        path = glob.removeprefix("!")
        if not path or "\\" in path or ".." in path.split("/"):
            problem = f'"{_shown(glob)}" is no path in the repository. Write one like "spec/**".'
            raise source.mistake("test_paths", problem, "verify")
    return globs


def _checks(source: "_Source", table: object) -> dict[str, str]:
    if not isinstance(table, dict):
        raise source.mistake("checks", 'Write [checks], then lines such as tests = "pytest".')
    checks: dict[str, str] = {}
    for key in table:
        problem = ""
        if not (key.isascii() and is_id(key.lower())):
            problem = f'"{_shown(key)}" cannot name a check. {_ID_RULE}'
        elif key.lower() in checks:
            problem = f'There are two checks named "{key.lower()}".'
        elif key in _VERIFY_KEYS and not isinstance(table[key], str):
            problem = f'"{key}" is no check. Move it under [verify].'
        elif len(checks) == MOST_CHECKS:
            problem = f"There are {len(table)} checks; the most is {MOST_CHECKS}."
        elif not (command := source.text_of(table, key, LONGEST_COMMAND, "checks")):
            problem = f'"{key}" has no command.'
        if problem:
            raise source.mistake(key, problem, "checks")
        checks[key.lower()] = command
    return checks


def _ignored(key: str, under: str) -> str:
    if key in _VERIFY_KEYS:
        return f'"{key}" was ignored. Move it under [verify].'
    if key in ("name", "profile"):
        return f'"{key}" was ignored. Move it above the first table.'
    meant = get_close_matches(key.lower()[:MAX_ID_LENGTH], _VERIFY_KEYS if under else _KEYS, 1)
    hint = f'Did you mean "{meant[0]}"?' if meant else "Commands go under [checks]."
    return f'The unknown key "{_shown(key)}" was ignored. {hint}'


def _invisible(text: str) -> str:
    odd = (letter for letter in text if not letter.isprintable() and letter != "\t")
    return next((f"U+{ord(letter):04X}" for letter in odd), "")


def _shown(text: str, most: int = MAX_ID_LENGTH) -> str:
    return one_line(text[:most]) + ("..." if text[most:] else "")


@dataclass(frozen=True)
class _Source:
    text: str

    def load(self) -> dict[str, Any]:
        if stray := re.search("[\x00\ufffd\ud800-\udfff]", self.text):
            raise Refused(f"{self._at(stray.start())}: This is not UTF-8. Save the file as UTF-8.")
        # tomllib's time grows with the square of a dotted key's length.
        if any(line.count(".") > LONGEST_COMMAND for line in self.text.split("\n")):
            raise Refused(_TOO_DEEP)
        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise Refused(self._explained(str(error))) from None
        except (RecursionError, ValueError):
            raise Refused(_TOO_DEEP) from None

    def text_of(self, table: dict[str, Any], key: str, longest: int, under: str = "") -> str:
        return self._text(table.get(key, ""), key, longest, under)

    def texts_of(self, table: dict[str, Any], key: str, under: str) -> tuple[str, ...]:
        value = table.get(key, [])
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(one, str) for one in values):
            raise self.mistake(key, f'"{key}" must be a list of texts, like ["a", "b"].', under)
        texts = (self._text(one, key, LONGEST_COMMAND, under) for one in values)
        return tuple(filter(None, texts))

    def _text(self, value: object, key: str, longest: int, under: str) -> str:
        if not isinstance(value, str):
            problem = "must be text in quotes"
        elif len(value := value.strip()) > longest:
            problem = f"has {len(value):,} characters; the most is {longest}"
        elif "\n" in value:
            problem = "must be one line" + (". Join commands with &&" if under == "checks" else "")
        elif odd := _invisible(value if under else _JOINERS.sub("", value)):
            problem = f"holds the invisible character {odd}. Remove it"
        else:
            return value.replace("\t", " ")
        raise self.mistake(key, f'"{key}" {problem}.', under)

    def mistake(self, key: str, problem: str, under: str = "") -> Refused:
        return Refused(self.about(key, problem, under))

    def about(self, key: str, problem: str, under: str = "") -> str:
        """tomllib keeps no positions, so the key is looked for. Failing that, its table is."""
        start = self._find(under, 0) or 0 if under else 0
        found = self._find(key, start)
        return f"{self._at(start if found is None else found)}: {problem}"

    def _find(self, key: str, start: int) -> int | None:
        pattern = rf"""(?m)(?:^|[.\[{{,])[ \t]*+["']?{re.escape(key)}["']?[ \t]*+[=.\]]"""
        uncommented = re.sub(r"(?m)^[ \t]*+#.*", lambda comment: " " * len(comment[0]), self.text)
        found = re.compile(pattern).search(uncommented, start)
        return found.start() if found else None

    def _at(self, position: int) -> str:
        line = self.text.count("\n", 0, position) + 1
        return f"{NAME}, line {line}"

    def _explained(self, error: str) -> str:
        lines, position = self.text.rstrip().split("\n"), _POSITION.search(error)
        number = min(int(position[1]), len(lines)) if position and position[1] else len(lines)
        line, cause = lines[number - 1].rstrip("\r"), _shown(_POSITION.sub("", error), 100)
        if re.search("(?:^|[=\\[,])\\s*[\u2018\u2019\u201c\u201d]", line):
            cause += '. Use straight quotes (")'
        elif "\r" in line:
            cause += ". End its lines with LF or CRLF"
        elif line.startswith("```"):
            cause += ". Remove the Markdown fence"
        elif odd := _invisible(line):
            cause += f". Remove the invisible character {odd}"
        elif re.fullmatch(r"""[^="'#]++=\s*+[^"'\[{]*""", line):
            cause += ". Put the text in quotes"
        return f"{NAME}, line {number}: {cause}."
