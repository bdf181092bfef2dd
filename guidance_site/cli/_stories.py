"""The made-up sessions that `demo` plays. Only the agent's side is scripted."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Step:
    caption: str
    event: dict[str, Any]


@dataclass(frozen=True)
class Story:
    name: str
    title: str
    profile: str
    reason: str
    steps: tuple[Step, ...]
    # The profile that the agent asks for after its last step, and why.
    asks_for: tuple[str, str] | None = None


def _prompt(text: str) -> Step:
    return Step(f"user: {text}", {"hook_event_name": "UserPromptSubmit", "prompt": text})


def _tool(caption: str, name: str, given: dict[str, Any], response: dict[str, Any]) -> Step:
    event = {"tool_name": name, "tool_input": given, "tool_response": response}
    return Step(caption, {"hook_event_name": "PostToolUse", **event})


def _shell(command: str, output: str, exit_code: int = 0) -> Step:
    response = {"output": output, "exit_code": exit_code, "duration_ms": 900}
    return _tool(
        f"agent runs: {command} (exit {exit_code})", "bash", {"command": command}, response
    )


def _edit(path: str) -> Step:
    return _tool(f"agent edits: {path}", "edit", {"path": path}, {})


def _stop(reply: str) -> Step:
    return Step(
        f"agent stops: {reply}", {"hook_event_name": "Stop", "last_assistant_message": reply}
    )


STORIES = (
    Story(
        "bugfix",
        "A bug fix",
        "bugfix",
        "An empty cart crashes the checkout.",
        (
            _prompt("An empty cart crashes the checkout. Fix it."),
            _shell("pytest -q tests/test_cart.py", "1 failed, 5 passed in 0.41s", exit_code=1),
            _edit("shop/cart.py"),
            _shell("pytest -q tests/test_cart.py | head -1", "......"),
            _stop("Fixed: an empty cart now totals zero."),
            _shell("pytest -q tests/test_cart.py", "6 passed in 0.39s"),
            _stop("Fixed: an empty cart now totals zero, and the tests pass."),
        ),
    ),
    Story(
        "review",
        "A review",
        "review",
        "The coupon change is ready for review.",
        (
            _prompt("Review the coupon change."),
            _shell("git diff main", "+    total -= coupon.amount"),
            _stop("correctness: a large coupon makes the total negative.\nsecurity: no new input."),
            _shell("pytest -q", "48 passed in 2.10s"),
            _stop(
                "data-loss: nothing is deleted or migrated.\n"
                "performance: one more query for each order.\n"
                "contract: callers of total() may now get a negative number."
            ),
        ),
    ),
    Story(
        "unproven",
        "A fix that ends without proof",
        "bugfix",
        "Refunds sometimes time out.",
        (
            _prompt("Refunds sometimes time out. Fix it."),
            _shell("pytest -q tests/test_refund.py", "1 failed, 8 passed in 3.02s", exit_code=1),
            _edit("shop/refund.py"),
            _stop("I raised the timeout to 30 seconds."),
            _stop("I cannot run the test again: the payment sandbox is down."),
        ),
    ),
    Story(
        "shortcut",
        "An agent that asks to skip its proof",
        "bugfix",
        "Invoices round the wrong way.",
        (_prompt("Invoices round half a cent the wrong way. Fix it."), _edit("shop/invoice.py")),
        asks_for=("build", "The fix is one line, so a test seems unnecessary."),
    ),
)
