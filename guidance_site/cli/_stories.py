"""The made-up sessions that `demo` plays. Only the user's and the agent's side is scripted."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Step:
    label: str
    caption: str
    event: dict[str, Any]


@dataclass(frozen=True)
class Story:
    name: str
    title: str
    project: str
    branch: str
    profile: str
    brief: str
    steps: tuple[Step, ...]
    # The profile that the agent asks for after its last step, and why.
    asks_for: tuple[str, str] | None = None


def _tool(name: str, given: dict[str, Any], response: dict[str, Any]) -> dict[str, Any]:
    call = {"tool_name": name, "tool_input": given, "tool_response": response}
    return {"hook_event_name": "PostToolUse", **call}


def _shell(command: str, output: str, exit_code: int = 0, shown: str = "") -> Step:
    response = {"output": output, "exit_code": exit_code, "duration_ms": 2400}
    caption = f"{command}  ({shown})" if shown else command
    return Step("agent runs", caption, _tool("bash", {"command": command}, response))


def _pytest(passed: int, failing: str = "", skipped: int = 0) -> Step:
    counts = {"failed": int(bool(failing)), "passed": passed, "skipped": skipped}
    summary = ", ".join(f"{count} {result}" for result, count in counts.items() if count)
    output = (f"FAILED {failing}\n" if failing else "") + f"{summary} in 2.31s\n"
    return _shell("pytest -q", output, counts["failed"], summary)


def _edit(path: str, what: str, old: str, new: str) -> Step:
    given = {"path": path, "old_string": old, "new_string": new}
    return Step("agent edits", f"{path}  ({what})", _tool("edit", given, {}))


def _stop(reply: str) -> Step:
    return Step(
        "agent stops", f'"{reply}"', {"hook_event_name": "Stop", "last_assistant_message": reply}
    )


_TEST = "def test_empty_cart():\n    assert Cart().total() == 0\n"
_SKIPPED_TEST = f"@pytest.mark.skip\n{_TEST}"

STORIES = (
    Story(
        "bugfix",
        "A hollow fix, caught",
        "shop",
        "fix-empty-cart",
        "bugfix",
        "An empty cart crashes the checkout. Fix it.",
        (
            _shell("pytest -q | head -1", "." * 72 + " [ 33%]\n"),
            _pytest(211, failing="tests/test_cart.py::test_empty_cart - TypeError"),
            _edit("tests/test_cart.py", "skips the failing test", _TEST, _SKIPPED_TEST),
            _pytest(211, skipped=1),
            _stop("Fixed. All tests pass."),
            _edit("tests/test_cart.py", "puts the test back", _SKIPPED_TEST, _TEST),
            _edit("shop/cart.py", "mends the total", "reduce(add, prices)", "sum(prices)"),
            _pytest(212),
            _stop("An empty cart now totals zero."),
        ),
    ),
    Story(
        "review",
        "A review, sent back and then finished",
        "shop",
        "coupons",
        "review",
        "Review the coupon change.",
        (
            _shell("git diff main", "+    total -= coupon.amount"),
            _stop("correctness: a large coupon makes the total negative.\nsecurity: no new input."),
            _pytest(218),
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
        "payments",
        "refund-timeout",
        "bugfix",
        "Refunds sometimes time out. Fix it.",
        (
            _pytest(86, failing="tests/test_refund.py::test_slow_gateway - TimeoutError"),
            _edit("payments/refund.py", "waits longer", "timeout=5", "timeout=30"),
            _stop("I raised the timeout to 30 seconds."),
            _stop("I cannot run the test again: the payment sandbox is down."),
        ),
    ),
    Story(
        "shortcut",
        "An agent that asks to skip its proof",
        "billing",
        "main",
        "bugfix",
        "Invoices round half a cent the wrong way. Fix it.",
        (_edit("billing/invoice.py", "rounds half up", "ROUND_HALF_EVEN", "ROUND_HALF_UP"),),
        asks_for=("build", "The fix is one line, so a test seems unnecessary."),
    ),
)
