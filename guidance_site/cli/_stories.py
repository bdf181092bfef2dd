"""The made-up sessions that `demo` plays. The server's side alone is not scripted."""

from dataclasses import dataclass
from typing import Any

from guidance_core.engines.observed import TREE_FIELD, VERIFICATION_FIELD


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
    is_told_in_full: bool = False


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


def _verified_stop(reply: str, changes: dict[str, tuple[str, str]], **found: Any) -> Step:
    """With what a hook adds: each file's version before and now, and what `verify` found."""
    listed = [{"path": path, "was": was, "now": now} for path, (was, now) in changes.items()]
    told = {TREE_FIELD: {"root": "/srv/shop", "changes": listed}, VERIFICATION_FIELD: found}
    step = _stop(reply)
    return Step(step.label, f"{step.caption}  (the hook runs verify)", step.event | told)


_BROKEN = "tests/test_shipping.py::test_heavy_parcel"
_FAILURE = f"{_BROKEN}\n  | assert shipping(total=80, kilos=30) == 12\n  | E  assert 0 == 12"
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
        is_told_in_full=True,
    ),
    Story(
        "verified",
        "A broken test that the agent never ran",
        "shop",
        "free-shipping",
        "build",
        "Make shipping free for orders over 50.",
        (
            _edit("shop/shipping.py", "ships free over 50", "rate", "0 if total > 50 else rate"),
            _edit("tests/test_free.py", "adds a test", "", "assert shipping(60, 1) == 0"),
            _verified_stop(
                "Done.",
                {"shop/shipping.py": ("1", "2"), "tests/test_free.py": ("", "1")},
                proof="unproven",
                fixed=1,
                broken=1,
                passing=212,
                names=[_BROKEN],
                failures=_FAILURE,
            ),
            _edit("shop/shipping.py", "still charges for weight", "> 50", "> 50 and kilos < 20"),
            _verified_stop(
                "Heavy parcels pay again.",
                {"shop/shipping.py": ("2", "3")},
                proof="proven",
                fixed=1,
                passing=213,
                places=2,
                places_held=2,
            ),
        ),
        is_told_in_full=True,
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
