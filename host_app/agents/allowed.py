"""Which values each key of an agent, a preset and the settings allows."""

from typing import Annotated, Any, Literal

from annotated_types import Predicate
from pydantic import AfterValidator, Field, StrictBool, StrictFloat, WrapValidator

from guidance_core.lib.text import is_storable
from host_app.agents import js_regex
from host_app.agents.names import NAME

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
# "A, B" or "*_KEY" would match no variable, and so withhold none.
Names = Annotated[
    tuple[Annotated[Text, Field(pattern=r"^[^\s,*?$=]*\*?$")], ...],
    _use("a list of variable names, each whole or as PREFIX*"),
]
Delivery = Annotated[Literal["argv", "type", "none"], _use('"argv", "type" or "none"')]
Submit = Annotated[Text, _use("a string of at most 16 characters", max_length=16)]
Variables = Annotated[dict[Any, Any], _use("an object of names and strings")]
AgentName = Annotated[str, _use("the name of an agent", pattern=f"^{NAME}$")]
Level = Annotated[str, _use("1 to 16 lowercase letters", pattern="^[a-z]{1,16}$")]
WorkspaceEnv = Annotated[Literal["shell", "direnv", "off"], _use('"shell", "direnv" or "off"')]
Days = Annotated[StrictFloat, _use("a number of days, or 0 for never", ge=0, lt=1e9)]
