"""Ask the model, run its commands, and repeat until it stops and is not sent back."""

import time
import uuid
from dataclasses import dataclass, field

from guidance_core.lib.errors import Refused
from host_app.loop.conversation import Call, Conversation, Message
from host_app.loop.guidance import Guidance
from host_app.loop.limits import Limits, within
from host_app.loop.models import Model
from host_app.loop.models.base import FULL_CONTEXT, TOOL
from host_app.loop.screen import Screen
from host_app.loop.shell import INTERRUPTED, Shell, timed

INSTRUCTIONS = """\
You are a coding agent. You work in {cwd}, through the {tool} tool alone.
Each command starts in that folder, in a new shell with no stdin, and is ended after {seconds} s.
Read before you change anything, keep to the task, and check your work by running it.
A message that starts with [Condensate] is guidance from the user's own tooling.
A reply with no tool call ends your turn. In it, say what you did and what you could not show."""
_UNFINISHED = {
    "length": "The model's reply was cut off at its limit on length.",
    "context": FULL_CONTEXT,
    "refusal": "The model declined to answer.",
}


@dataclass(kw_only=True)
class Agent:
    model: Model
    conversation: Conversation
    shell: Shell
    guidance: Guidance
    screen: Screen
    limits: Limits
    unattended: bool
    _deadline: float = field(default=0, init=False)

    def work_on(self, text: str) -> None:
        """Raises Refused at a limit, or when the model fails. The conversation stays valid."""
        self._deadline = time.monotonic() + self.limits.seconds
        self.conversation.add_user(text)
        self.guidance.prompt(text)
        for _ in range(self.limits.steps):
            reply = self._ask_the_model()
            for call in reply.calls:
                call.result = self._answer(call, reply)
                self.conversation.save()
                self.screen.result(call.result)
            if reply.cut and not (reply.cut == "length" and reply.calls):
                raise Refused(_UNFINISHED[reply.cut])
            if not reply.calls:
                send_back = self.guidance.stop(reply.text)
                if not send_back:
                    return
                self._pass_on(send_back)
        raise Refused(f"The limit of {self.limits.steps} steps is reached (CONDENSATE_LOOP_STEPS).")

    def _ask_the_model(self) -> Message:
        for note in self.guidance.take_notes():
            self._pass_on(note)
        instructions = INSTRUCTIONS.format(
            cwd=self.shell.cwd, tool=TOOL, seconds=self.limits.command_seconds
        )
        messages = list(self.conversation.messages)
        try:
            if self._seconds_left() <= 0:
                raise TimeoutError
            reply = within(self._seconds_left(), lambda: self.model.reply(instructions, messages))
        except TimeoutError:
            raise Refused(
                f"The limit of {self.limits.seconds} s is reached (CONDENSATE_LOOP_SECONDS)."
            ) from None
        self.conversation.add_reply(reply)
        if reply.text.strip():
            self.screen.say(reply.text.strip())
        return reply

    def _answer(self, call: Call, reply: Message) -> str:
        command = call.arguments.get("command")
        if reply.cut:
            return timed("Not run: your reply was cut off. Send less in one call.")
        if call.name != TOOL:
            return timed(f"Not run: there is no tool {call.name[:60]!r}. The only tool is {TOOL}.")
        if not isinstance(command, str) or not command.strip():
            return timed('Not run: the arguments must be a JSON object like {"command": "ls"}.')
        if self._seconds_left() <= 0:
            return timed("Not run: the time for this message is up.")
        if not self._is_allowed(command):
            return timed("Not run: the user refused it. Do not try the same thing another way.")
        return self._run(command)

    def _is_allowed(self, command: str) -> bool:
        if self.unattended:
            self.screen.command(command)
            return True
        asked_at = time.monotonic()
        allowed = self.screen.approve(command)
        self._deadline += time.monotonic() - asked_at
        return allowed

    def _run(self, command: str) -> str:
        # The server counts one id once, and a model may repeat its own.
        use_id = uuid.uuid4().hex
        self.guidance.before(use_id, command)
        began = time.monotonic()
        try:
            result = self.shell.run(command, min(self.limits.command_seconds, self._seconds_left()))
        except (KeyboardInterrupt, SystemExit):
            # It may have edited files, which outdates earlier proof.
            self.guidance.after(use_id, command, "", INTERRUPTED, time.monotonic() - began)
            raise
        self.guidance.after(use_id, command, result.output, result.exit_code, result.seconds)
        return result.for_the_model()

    def _pass_on(self, guidance: str) -> None:
        self.conversation.add_user(f"[Condensate] {guidance}")
        self.screen.say(f"[Condensate] {guidance}")

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()
