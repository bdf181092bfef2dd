"""An agent, a preset and the settings, and which values each of their keys allows."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from host_app.agents import js_regex

Argv = tuple[str, ...]
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}")
VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
MAX_VARIABLES = 100


@dataclass(frozen=True, kw_only=True)
class Agent:
    command: Argv
    task: str = "argv"
    model: Argv = ()
    thinking: Argv = ()
    resume: Argv = ()
    working: str = ""
    waiting: str = ""
    submit: str = "\r"
    settle_ms: int = 3000
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Its arguments come from code that knows the program, not from the templates above.
    ready_made: bool = False

    @property
    def has_headless_form(self) -> bool:
        return self.ready_made


@dataclass(frozen=True)
class Preset:
    # Empty, in a file's preset, for the first engine that is installed.
    agent: str = ""
    model: str = ""
    thinking: str = ""
    worktree: bool = False
    dir: str = ""


@dataclass(frozen=True, kw_only=True)
class Settings:
    inherit_env: bool = True
    env_allow_list: Argv = ()
    env_deny_list: Argv = ()
    workspace_env: str = "shell"
    cleanup_days: float = 30


@dataclass(frozen=True)
class Key:
    attribute: str
    allowed: str
    accepts: Callable[[Any], object]
    # May raise ValueError, with the cause.
    convert: Callable[[Any], object] = lambda value: value
    # Its value may hold a secret, so a message gives only its shape.
    private: bool = False


def is_text(value: object, longest: float = float("inf")) -> bool:
    """Half of a surrogate pair is valid in JSON, but cannot be passed to a program."""
    return (
        isinstance(value, str)
        and len(value) <= longest
        and not re.search(r"[\x00\ud800-\udfff]", value)
    )


def _is_argv(value: object) -> bool:
    return (
        isinstance(value, list)
        and 1 <= len(value) <= 64
        and all(is_text(word, 4096) for word in value)
    )


def _is_relative(value: str) -> bool:
    parts = PurePosixPath(value.replace("\\", "/")).parts
    return is_text(value, 200) and not value.startswith(("/", "~")) and ".." not in parts


def _fits(pattern: str) -> Callable[[object], object]:
    return lambda value: isinstance(value, str) and is_text(value) and re.fullmatch(pattern, value)


def _argv(attribute: str, more: str = "", accepts: Callable[[Any], object] = _is_argv) -> Key:
    allowed = f"a list of 1 to 64 strings, each of at most 4096 characters and without NUL{more}"
    return Key(attribute, allowed, accepts, lambda value: tuple(value or ()), private=True)


def _pattern(attribute: str) -> Key:
    allowed = "a JavaScript regular expression of 1 to 500 characters"
    return Key(attribute, allowed, lambda value: value and is_text(value, 500), js_regex.translate)


def _switch(attribute: str) -> Key:
    return Key(attribute, "true or false", lambda value: isinstance(value, bool))


def _names(attribute: str) -> Key:
    return Key(
        attribute,
        "a list of variable names",
        lambda value: isinstance(value, list) and all(map(is_text, value)),
        tuple,
    )


AGENT_KEYS = {
    "command": _argv("command", ", the program first", lambda value: _is_argv(value) and value[0]),
    "task": Key("task", '"argv", "type" or "none"', _fits("argv|type|none")),
    "model": _argv("model"),
    "thinking": _argv("thinking"),
    "resume": _argv("resume", ", or null", lambda value: value is None or _is_argv(value)),
    "working": _pattern("working"),
    "waiting": _pattern("waiting"),
    "submit": Key("submit", "a string of at most 16 characters", lambda value: is_text(value, 16)),
    "settleMs": Key(
        "settle_ms",
        "a whole number from 500 to 60000",
        lambda value: type(value) in (int, float) and 500 <= value <= 60000 and value % 1 == 0,
        int,
    ),
    "env": Key(
        "env", "an object of names and strings", lambda value: isinstance(value, dict), private=True
    ),
    "protocol": _switch("protocol"),
}
PRESET_KEYS = {
    "profile": Key("agent", "the name of an agent", _fits(NAME.pattern)),
    "model": Key(
        "model",
        "a model's id of at most 200 characters, without spaces",
        _fits(r"[^\s\x00-\x1f\x7f-\x9f]{1,200}"),
    ),
    "thinking": Key("thinking", "1 to 16 lowercase letters", _fits("[a-z]{1,16}")),
    "worktree": _switch("worktree"),
    "dir": Key(
        "dir",
        "a relative path of at most 200 characters, without .. or a leading ~",
        lambda value: isinstance(value, str) and _is_relative(value),
    ),
}
SETTING_KEYS = {
    "inheritEnv": _switch("inherit_env"),
    "envAllowList": _names("env_allow_list"),
    "envDenyList": _names("env_deny_list"),
    "workspaceEnv": Key("workspace_env", '"shell", "direnv" or "off"', _fits("shell|direnv|off")),
    "cleanupDays": Key(
        "cleanup_days",
        "a number of days, or 0 for never",
        lambda value: type(value) in (int, float) and 0 <= value < 1e9,
    ),
}


def read(found: Mapping[str, Any], keys: Mapping[str, Key]) -> tuple[dict[str, Any], list[str]]:
    """The good values by attribute, and a sentence for each bad one. Unknown keys are ignored."""
    values, faults = {}, []
    for name, key in keys.items():
        if name not in found:
            continue
        cause = ""
        try:
            if key.accepts(found[name]):
                values[key.attribute] = key.convert(found[name])
                continue
        except ValueError as error:
            cause = f" ({error})"
        seen = shape(found[name]) if key.private else shown(found[name])
        faults.append(f"{name} is {seen}{cause}; use {key.allowed}.")
    return values, faults


def shown(value: object) -> str:
    if isinstance(value, dict):
        return shape(value)
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def shape(value: object) -> str:
    match value:
        case dict():
            return "an object"
        case str():
            return "a string with NUL" if "\0" in value else f"a string of {len(value)} characters"
        case []:
            return "an empty list"
        case ["", *_]:
            return "a list that starts with an empty string"
        case list():
            odd = [shape(each) for each in value if not is_text(each, 4096)]
            return f"a list that holds {odd[0]}" if odd else f"a list of {len(value)} strings"
    return json.dumps(value)
