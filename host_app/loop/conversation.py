"""The conversation, in a form that belongs to neither provider, and its file."""

import json
import re
import secrets
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from guidance_core.lib.errors import Refused
from host_app.threads import Thread

FILE = "conversation.json"
NO_RESULT = (
    "The loop was interrupted before this call had a result. It may have run in part, or not at"
    " all.\n[took 0.0 s]"
)
_CALL_ID = re.compile(r"[A-Za-z0-9_-]+")


@dataclass
class Call:
    id: str
    name: str
    # Empty where the model sent anything but a JSON object.
    arguments: dict[str, Any]
    # It has a result from the start, so the conversation is valid whenever the loop is killed.
    result: str = NO_RESULT
    # Fields that Chat Completions wants back on the call, such as Gemini's thought signature.
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass
class Message:
    role: Literal["user", "assistant"]
    text: str
    calls: list[Call] = field(default_factory=list)
    # What a provider wants back unchanged, such as signed thinking, under the provider's name.
    native: dict[str, Any] = field(default_factory=dict)
    # Why the model did not finish it.
    cut: Literal["", "length", "context", "refusal"] = ""


@dataclass
class Conversation:
    thread: Thread
    messages: list[Message] = field(default_factory=list)

    @classmethod
    def load(cls, thread: Thread) -> "Conversation":
        try:
            messages = [
                Message(**{**stored, "calls": [Call(**call) for call in stored["calls"]]})
                for stored in json.loads(thread.read(FILE) or "[]")
            ]
        except (ValueError, TypeError, KeyError) as error:
            raise Refused(
                f"{thread.folder / FILE} cannot be read ({error}). Delete it to start afresh."
            ) from None
        return cls(thread, messages)

    def add_user(self, text: str) -> None:
        # Many chat templates refuse two user messages in a row.
        if self.messages and self.messages[-1].role == "user":
            self.messages[-1].text += f"\n\n{text}"
        else:
            self.messages.append(Message("user", text))
        self.save()

    def add_reply(self, reply: Message) -> None:
        taken = {call.id for message in self.messages for call in message.calls}
        for call in reply.calls:
            if call.id in taken or not _CALL_ID.fullmatch(call.id):
                call.id = f"call_{secrets.token_hex(8)}"
            taken.add(call.id)
        self.messages.append(reply)
        self.save()

    def save(self) -> None:
        self.thread.write(FILE, json.dumps([asdict(message) for message in self.messages]))
