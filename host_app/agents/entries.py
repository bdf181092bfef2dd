"""An agent, a preset and the settings. Pydantic is slow to load, so only a check imports it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from guidance_core.lib.text import is_storable

if TYPE_CHECKING:
    from host_app.agents import allowed


@dataclass(frozen=True, kw_only=True)
class Agent:
    # Its arguments come from code that knows the program, which gives it a headless form too.
    ready_made: ClassVar[bool] = False

    command: allowed.Command
    task: allowed.Delivery = "argv"
    model: allowed.Argv = ()
    thinking: allowed.Argv = ()
    resume: allowed.ArgvOrNull = ()
    working: allowed.Pattern = ""
    waiting: allowed.Pattern = ""
    submit: allowed.Submit = "\r"
    settle_ms: allowed.Milliseconds = 3000
    env: allowed.Variables = field(default_factory=dict, repr=False)
    protocol: allowed.Switch = False


@dataclass(frozen=True)
class Preset:
    # Empty, in a file's preset, for the first engine that is installed.
    agent: allowed.AgentName = ""
    model: allowed.ModelId = ""
    thinking: allowed.Level = ""
    worktree: allowed.Switch = False
    dir: allowed.Folder = ""


@dataclass(frozen=True, kw_only=True)
class Settings:
    inherit_env: allowed.Switch = True
    env_allow_list: allowed.Names = ()
    env_deny_list: allowed.Names = ()
    workspace_env: allowed.WorkspaceEnv = "shell"
    cleanup_days: allowed.Days = 30


@cache
def adapter(kind: type) -> Any:
    from pydantic import TypeAdapter, alias_generators, with_config

    from host_app.agents import allowed

    def key(name: str) -> str:
        return "profile" if name == "agent" else alias_generators.to_camel(name)

    made: Any = TypeAdapter(with_config(alias_generator=key)(kind))
    made.rebuild(_types_namespace={"allowed": allowed})
    return made


def sift(kind: type, found: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The keys without a fault, and a sentence for each of the others. Unknown keys are ignored."""
    from pydantic import ValidationError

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
