"""`python -P -m host_app.loop --thread ID [--once] [--resume]`, as the host starts it."""

import argparse
import contextlib
import os
import signal
import sys

from guidance_core.lib.errors import Refused
from host_app import threads
from host_app.loop import models
from host_app.loop.agent import Agent
from host_app.loop.conversation import Conversation
from host_app.loop.guidance import Guidance
from host_app.loop.limits import Limits
from host_app.loop.screen import Screen
from host_app.loop.shell import ENDING_SIGNALS, Shell


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m host_app.loop")
    parser.add_argument("--thread", required=True, metavar="ID")
    parser.add_argument("--once", action="store_true", help="exit after the first message")
    parser.add_argument("--resume", action="store_true", help="load the saved conversation")
    parser.add_argument("--follow-up", default="", help="with --once, the next message")
    options = parser.parse_args()
    for number in ENDING_SIGNALS:
        is_under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(number, _end)
    screen = Screen()
    try:
        run(
            threads.find(options.thread),
            screen,
            once=options.once,
            resume=options.resume,
            follow_up=options.follow_up,
        )
    except (Refused, OSError) as error:
        screen.warn(str(error))
        return 1
    return 0


def run(
    thread: threads.Thread, screen: Screen, *, once: bool, resume: bool, follow_up: str = ""
) -> None:
    if not (thread.unattended or screen.can_ask):
        raise Refused(
            "The loop asks before each command, and has no terminal to ask in. "
            "Pass --yes to let it run commands without asking."
        )
    limits = Limits.read(os.environ)
    conversation = Conversation.load(thread) if resume or follow_up else Conversation(thread)
    brief = "" if conversation.messages else thread.read(threads.BRIEF)
    with (
        screen.opened(reads_keys=resume or not (once and thread.unattended)),
        contextlib.closing(Shell(thread.cwd, os.environ)) as shell,
    ):
        agent = Agent(
            model=models.connect(thread.model, thread.thinking, os.environ),
            conversation=conversation,
            shell=shell,
            guidance=Guidance(thread, os.environ, screen.warn),
            screen=screen,
            limits=limits,
            unattended=thread.unattended,
        )
        resumed = f" Resumed with {len(conversation.messages)} messages." if resume else ""
        screen.warn(f"The model is {agent.model}.{resumed}")
        if not once:
            _converse(agent, brief, waits=resume)
            return
        text = _after(brief, screen.next_message() or "") if resume else brief
        text = _after(text, follow_up) if follow_up else text
        if not text.strip():
            raise Refused("The brief is empty.")
        agent.work_on(text)


def _converse(agent: Agent, unsent: str, *, waits: bool) -> None:
    """`unsent` is the brief, unless the conversation has it already."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    text: str | None = "" if waits else unsent
    unsent = unsent if waits else ""
    while text is not None:
        try:
            if text.strip():
                message, text, unsent = _after(unsent, text), "", ""
                agent.work_on(message)
            text = agent.screen.next_message()
        except KeyboardInterrupt:
            agent.screen.warn("Interrupted. Ctrl-D at the prompt ends the loop.")
        except Refused as error:
            agent.screen.alert(str(error))


def _after(brief: str, text: str) -> str:
    return f"{brief}\n\n{text}" if brief.strip() else text


def _end(number: int, frame: object) -> None:
    # Ctrl-C comes twice, from the terminal and from `run`. The second must not cut the cleanup.
    for ending in ENDING_SIGNALS:
        signal.signal(ending, signal.SIG_IGN)
    sys.exit(128 + number)


if __name__ == "__main__":
    sys.exit(main())
