"""An agent, a preset and the settings, and which values each of their keys allows."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

from annotated_types import Predicate
from pydantic import (
    AfterValidator,
    Field,
    StrictBool,
    StrictFloat,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    with_config,
)
from pydantic.alias_generators import to_camel

from guidance_core.lib.text import is_storable
from host_app.agents import js_regex

NAME = "[A-Za-z0-9][A-Za-z0-9_.-]{0,31}"
_WORDS = "a list of 1 to 64 strings, each of at most 4096 characters and without NUL"


def _use(allowed: str, **limits: Any) -> Any:
    """`allowed` follows the word "use" in the message for a bad value."""
    return Field(description=allowed, **limits)


def _is_relative(path: str) -> bool:
    return not path.startswith(("/", "~")) and ".." not in path.replace("\\", "/").split("/")


Text = Annotated[str, Predicate(is_storable)]
Argv = Annotated[
    tuple[Annotated[Text, Field(max_length=4096)], ...], _use(_WORDS, min_length=1, max_length=64)
]
Command = Annotated[Argv, Predicate(lambda argv: argv[0]), _use(f"{_WORDS}, the program first")]
ArgvOrNull = Annotated[
    Argv,
    WrapValidator(lambda value, validate: () if value is None else validate(value)),
    _use(f"{_WORDS}, or null"),
]
Pattern = Annotated[
    Text,
    _use("a JavaScript regular expression of 1 to 500 characters", min_length=1, max_length=500),
    AfterValidator(js_regex.translate),
]
Milliseconds = Annotated[
    StrictFloat,
    _use("a whole number from 500 to 60000", ge=500, le=60000),
    Predicate(float.is_integer),
]
ModelId = Annotated[
    str, _use("an id of at most 200 characters, without spaces", pattern=r"^[^\s\p{Cc}]{1,200}$")
]
Folder = Annotated[
    Text,
    _use("a relative path of at most 200 characters, without .. or a leading ~", max_length=200),
    Predicate(_is_relative),
]
Switch = Annotated[StrictBool, _use("true or false")]
Names = Annotated[tuple[Text, ...], _use("a list of variable names")]


@with_config(alias_generator=to_camel)
@dataclass(frozen=True, kw_only=True)
class Agent:
    # Its arguments come from code that knows the program, which gives it a headless form too.
    ready_made: ClassVar[bool] = False

    command: Command
    task: Annotated[Literal["argv", "type", "none"], _use('"argv", "type" or "none"')] = "argv"
    model: Argv = ()
    thinking: Argv = ()
    resume: ArgvOrNull = ()
    working: Pattern = ""
    waiting: Pattern = ""
    submit: Annotated[Text, _use("a string of at most 16 characters", max_length=16)] = "\r"
    settle_ms: Milliseconds = 3000
    env: Annotated[dict[Any, Any], _use("an object of names and strings")] = field(
        default_factory=dict, repr=False
    )
    protocol: Switch = False


@dataclass(frozen=True)
class Preset:
    # Empty, in a file's preset, for the first engine that is installed.
    agent: Annotated[str, _use("the name of an agent", alias="profile", pattern=f"^{NAME}$")] = ""
    model: ModelId = ""
    thinking: Annotated[str, _use("1 to 16 lowercase letters", pattern="^[a-z]{1,16}$")] = ""
    worktree: Switch = False
    dir: Folder = ""


@with_config(alias_generator=to_camel)
@dataclass(frozen=True, kw_only=True)
class Settings:
    inherit_env: Switch = True
    env_allow_list: Names = ()
    env_deny_list: Names = ()
    workspace_env: Annotated[
        Literal["shell", "direnv", "off"], _use('"shell", "direnv" or "off"')
    ] = "shell"
    cleanup_days: Annotated[StrictFloat, _use("a number of days, or 0 for never", ge=0, lt=1e9)] = (
        30
    )


adapter = cache(TypeAdapter)


def sift(kind: type, found: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The keys without a fault, and a sentence for each of the others. Unknown keys are ignored."""
    # Pydantic fails as a whole on a key that holds a lone surrogate.
    found, faults = {key: found[key] for key in found if is_storable(key)}, {}
    try:
        adapter(kind).validate_python(found)
    except ValidationError as invalid:
        schemas = adapter(kind).json_schema()["properties"]
        for error in invalid.errors():
            key = str(error["loc"][0])
            # Arguments and variables may hold a secret, so a message gives only their shape.
            describe = shape if schemas[key]["type"] in ("array", "object") else shown
            seen = describe(found[key]) if key in found else "missing"
            cause = f" ({error['ctx']['error']})" if error["type"] == "value_error" else ""
            faults[key] = f"{key} is {seen}{cause}; use {schemas[key]['description']}."
    return {key: found[key] for key in found if key not in faults}, list(faults.values())


def shown(value: object) -> str:
    text = shape(value) if isinstance(value, dict) else json.dumps(value)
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
            odd = [shape(each) for each in value if not is_storable(each) or len(each) > 4096]
            return f"a list that holds {odd[0]}" if odd else f"a list of {len(value)} strings"
    return json.dumps(value)
