"""OpenAI's Chat Completions API, which local servers speak too."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import openai

from guidance_core.client import Json
from host_app.loop.conversation import Call, Message
from host_app.loop.models import base

_TOOL = {
    "type": "function",
    "function": {
        "name": base.TOOL,
        "description": base.TOOL_DESCRIPTION,
        "parameters": base.TOOL_SCHEMA,
    },
}
_CUT: dict[str, Any] = {"length": "length", "content_filter": "refusal"}
# Servers that send a model's reasoning in this field want it back beside its tool calls.
_REASONING = "reasoning_content"
_EXTRA = "extra_content"


class ChatCompletions(base.Model):
    unreachable = openai.APIConnectionError

    @cached_property
    def _client(self) -> openai.OpenAI:
        return openai.OpenAI(base_url=self.url, api_key=None if self.keys else base.NO_KEY)

    def _request(self, instructions: str, messages: list[Message]) -> Message:
        turns = [{"role": "system", "content": instructions}, *_turns(messages)]
        try:
            choice = self._complete(turns)
        except openai.BadRequestError as error:
            # Some models take tools on this API only with reasoning off, and say so.
            if self.effort or "reasoning_effort to 'none'" not in str(error.body):
                raise
            self.effort = "none"
            choice = self._complete(turns)
        said = choice["message"]
        text = said.get("content") or said.get("refusal") or ""
        return Message(
            "assistant",
            text if isinstance(text, str) else "".join(part.get("text", "") for part in text),
            [_call(call) for call in said.get("tool_calls") or []],
            native={base.OPENAI.name: _fields(said, _REASONING, _EXTRA)},
            cut=_CUT.get(choice.get("finish_reason", ""), ""),
        )

    def _complete(self, turns: list[Json]) -> Json:
        request: Json = {"model": self.id, "messages": turns, "tools": [_TOOL]}
        if self.effort:
            request["reasoning_effort"] = self.effort
        answer = self._client.chat.completions.create(**base.encodable(request))
        choice: Json = answer.to_dict(warnings=False)["choices"][0]
        return choice


def _call(call: Json) -> Call:
    function = call.get("function") or {}
    made = base.as_call(call.get("id"), function.get("name"), function.get("arguments"))
    made.extra = _fields(call, _EXTRA)
    return made


def _fields(said: Json, *names: str) -> Json:
    return {name: said[name] for name in names if name in said}


def _turns(messages: list[Message]) -> Iterator[Json]:
    for message in messages:
        if not message.calls:
            yield {"role": message.role, "content": message.text or base.NO_TEXT}
            continue
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
                **call.extra,
            }
            for call in message.calls
        ]
        native = message.native.get(base.OPENAI.name, {})
        yield {"role": "assistant", "content": message.text or None, "tool_calls": calls, **native}
        for call in message.calls:
            yield {"role": "tool", "tool_call_id": call.id, "content": call.result}
