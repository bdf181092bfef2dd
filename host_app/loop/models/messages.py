"""Anthropic's Messages API."""

from functools import cached_property
from typing import Any

import anthropic

from guidance_core.client import Json
from host_app.loop.conversation import Message
from host_app.loop.models import base

_MOST_TOKENS = 16_000
# Thinking counts against the limit, and at these levels can use all of that.
_MOST_TOKENS_AT = {"high": 32_000, "xhigh": 64_000, "max": 64_000}
# The SDK's own reckoning. Without a timeout it refuses a request that may take over ten minutes.
_SECONDS_PER_TOKEN = 3600 / 128_000
_TOOL = {"name": base.TOOL, "description": base.TOOL_DESCRIPTION, "input_schema": base.TOOL_SCHEMA}
_CUT: dict[str, Any] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "context",
    "refusal": "refusal",
}


class Messages(base.Model):
    unreachable = anthropic.APIConnectionError

    @cached_property
    def _client(self) -> anthropic.Anthropic:
        return anthropic.Anthropic(base_url=self.url, api_key=None if self.keys else base.NO_KEY)

    def _request(self, instructions: str, messages: list[Message]) -> Message:
        request: Json = {"system": instructions, "messages": _turns(messages), "tools": [_TOOL]}
        if self.effort:
            request["extra_body"] = {"output_config": {"effort": self.effort}}
        most = _MOST_TOKENS_AT.get(self.effort, _MOST_TOKENS)
        timeout = anthropic.Timeout(max(600, most * _SECONDS_PER_TOKEN), connect=5)
        answer = self._client.messages.create(
            model=self.id, max_tokens=most, timeout=timeout, **base.encodable(request)
        ).to_dict(warnings=False)
        blocks = answer["content"]
        uses = [block for block in blocks if block["type"] == "tool_use"]
        return Message(
            "assistant",
            "\n".join(block["text"] for block in blocks if block["type"] == "text"),
            [base.as_call(use.get("id"), use.get("name"), use.get("input")) for use in uses],
            native={base.ANTHROPIC.name: blocks},
            cut=_CUT.get(answer.get("stop_reason"), ""),
        )


def _turns(messages: list[Message]) -> list[Json]:
    turns: list[Json] = []
    for message in messages:
        if message.role == "assistant":
            turns.append({"role": "assistant", "content": _blocks(message)})
            if message.calls:
                results = [
                    {"type": "tool_result", "tool_use_id": call.id, "content": call.result}
                    for call in message.calls
                ]
                turns.append({"role": "user", "content": results})
        elif turns and turns[-1]["role"] == "user":
            turns[-1]["content"].append({"type": "text", "text": message.text})
        else:
            turns.append({"role": "user", "content": [{"type": "text", "text": message.text}]})
    # Each step sends all the earlier ones again.
    turns[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return turns


def _blocks(message: Message) -> list[Json]:
    """Thinking must go back unchanged and in its place."""
    uses = (
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in message.calls
    )
    given = message.native.get(base.ANTHROPIC.name, [{"type": "text", "text": message.text}])
    blocks = [
        next(uses) if block["type"] == "tool_use" else block
        for block in given
        if block["type"] != "text" or block["text"].strip()
    ]
    return [*blocks, *uses] or [{"type": "text", "text": base.NO_TEXT}]
