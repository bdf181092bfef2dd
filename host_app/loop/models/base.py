"""What the providers share: the tool, their variables, and the wording of their failures."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from guidance_core.lib.errors import Refused
from guidance_core.lib.text import json_object, storable
from host_app.loop.conversation import Call, Message

TOOL = "bash"
TOOL_DESCRIPTION = "Run a command in bash. Returns its output and exit code."
TOOL_SCHEMA = {
    "type": "object",
    "properties": {"command": {"type": "string", "description": "The command to run."}},
    "required": ["command"],
}
FULL_CONTEXT = "The conversation no longer fits the model's context. Start a new thread."
# The APIs refuse an empty message.
NO_TEXT = "(no reply)"
# The SDKs want a key even where the server takes none.
NO_KEY = "no-key"
_CONTEXT_WORDS = re.compile(r"context[ _](length|window|size|limit)|(prompt|input) is too long")


@dataclass(frozen=True)
class Provider:
    name: str
    keys: tuple[str, ...]
    url_variable: str
    default_url: str
    default_model: str

    def has_key(self, env: Mapping[str, str]) -> bool:
        return any(env.get(key) for key in self.keys)

    def is_set_up(self, env: Mapping[str, str]) -> bool:
        return self.has_key(env) or bool(env.get(self.url_variable))

    def url(self, env: Mapping[str, str]) -> str:
        return env.get(self.url_variable) or self.default_url


ANTHROPIC = Provider(
    name="anthropic",
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    url_variable="ANTHROPIC_BASE_URL",
    default_url="https://api.anthropic.com",
    default_model="claude-sonnet-5-6",
)
OPENAI = Provider(
    name="openai",
    keys=("OPENAI_API_KEY",),
    url_variable="OPENAI_BASE_URL",
    default_url="https://api.openai.com/v1",
    # From gpt-5.6 on, Chat Completions takes tools only with reasoning switched off.
    default_model="gpt-5.5",
)


class Model(ABC):
    unreachable: type[Exception]

    def __init__(self, provider: Provider, model_id: str, effort: str, env: Mapping[str, str]):
        self.provider, self.id, self.effort = provider, model_id, effort
        self.url = provider.url(env)
        self.keys = {name: env[name] for name in provider.keys if env.get(name)}

    def __str__(self) -> str:
        return f"{self.provider.name}/{self.id}"

    def reply(self, instructions: str, messages: list[Message]) -> Message:
        try:
            return self._request(instructions, messages)
        except Exception as error:
            # The SDKs do not validate an answer, so a strange server can make any error.
            raise Refused(self._explain(error)) from None

    @abstractmethod
    def _request(self, instructions: str, messages: list[Message]) -> Message: ...

    def _explain(self, error: Exception) -> str:
        server = urlsplit(self.url).netloc.rpartition("@")[2]
        status, said = getattr(error, "status_code", None), self._said(error)
        key = next(iter(self.keys), "")
        if isinstance(error, self.unreachable):
            return (
                f"The model server at {server} cannot be reached, or did not answer in time. "
                f"Check the network and {self.provider.url_variable}."
            )
        if status is None:
            cause = f"{server} did not answer as the {self.provider.name} API does."
        elif status == 401 and not key:
            cause = f"{server} wants a key. Set {self.provider.keys[0]}."
        elif status in (401, 403):
            cause = f"{server} refused the key. Check {key or self.provider.keys[0]}."
        elif status == 429:
            cause = f"The rate limit or quota at {server} is reached. Try again later."
        elif status == 413 or _CONTEXT_WORDS.search(said.lower()):
            cause = FULL_CONTEXT
        elif status == 404:
            cause = (
                f"{server} does not know the model {self.id}. "
                f"Check --model and {self.provider.url_variable}."
            )
        else:
            cause = f"{server} answered {status}."
        return f"{cause} ({said})"

    def _said(self, error: Exception) -> str:
        match getattr(error, "body", None):
            case {"error": {"message": str(said)}} | {"message": str(said)}:
                pass
            case _:
                said = str(error)
        for key in self.keys.values():
            # A key as short as `x` is a stand-in, and replacing it would garble the message.
            said = said.replace(key, "[key]") if len(key) >= 8 else said
        return " ".join(said.split())[:300]


def encodable(value: Any) -> Any:
    """The SDKs cannot send a lone surrogate, which stands for a byte that was not UTF-8."""
    return json.loads(storable(json.dumps(value, ensure_ascii=False)))


def as_call(call_id: object, name: object, arguments: object) -> Call:
    parsed = arguments if isinstance(arguments, dict) else json_object(str(arguments))
    return Call(str(call_id or ""), str(name or "unnamed"), parsed)
