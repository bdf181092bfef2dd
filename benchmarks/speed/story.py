"""A Claude Code session that fixes one bug in each turn, for as long as it is asked to."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

Json = dict[str, Any]

PROJECT = "/home/dev/shop"
BRIEF = "The cart total is a cent short when a voucher applies. Find out why, and fix it."
REPLY = (
    "The voucher was rounded before the tax was added, so `total` lost a cent.\n\n"
    "- `shop/cart.py` now rounds once, at the end.\n"
    "- `tests/test_cart.py` covers a voucher on an odd price.\n\nAll tests pass."
)
SOURCE = "def total(lines, voucher):\n    return sum(line.price for line in lines) - voucher\n" * 40
PROGRESS = "".join(f"tests/test_part{n}.py ............ [{n * 5:3}%]\n" for n in range(1, 21))
PASSED = f"{PROGRESS}\n========== 240 passed in 3.12s ==========\n"
FAILED = (
    f"{PROGRESS}E   assert 1098 == 1099\nFAILED tests/test_cart.py::test_voucher\n"
    "========== 1 failed, 239 passed in 3.20s ==========\n"
)


def shell(command: str, output: str) -> tuple[str, Json, Json]:
    response = {"stdout": output, "stderr": "", "interrupted": False}
    return "Bash", {"command": command}, {"tool_response": response}


def _file(tool: str, path: str, **given: str) -> tuple[str, Json, Json]:
    return tool, {"file_path": f"{PROJECT}/{path}", **given}, {"tool_response": {"file": SOURCE}}


_CALLS = (
    shell("git status --short && git log --oneline | head -5", "4be1c07 Add vouchers\n" * 5),
    shell("grep -rn 'voucher' shop tests | head -40", "shop/cart.py:12: voucher = 0\n" * 40),
    _file("Read", "shop/cart.py"),
    _file("Read", "tests/test_cart.py"),
    _file("Edit", "tests/test_cart.py", old_string="1000", new_string="1099"),
    ("Bash", {"command": "python -m pytest -q"}, {"error": f"Exit code 1\n{FAILED}"}),
    shell("sed -n 1,80p shop/money.py", SOURCE),
    _file("Edit", "shop/cart.py", old_string="round(voucher)", new_string="voucher"),
    shell(f"cd {PROJECT} && python -m pytest -q 2>&1 | tail -25", PASSED),
    shell("ruff check shop tests", "All checks passed!\n"),
    # After the last run, so that the reply's claim is stale and the stop is sent back.
    _file("Edit", "shop/money.py", old_string="cents", new_string="amount"),
    shell("git diff --stat", " shop/cart.py | 2 +-\n 3 files changed\n"),
)
EVENTS_PER_TURN = 2 * len(_CALLS) + 2


def event(session: str, name: str, **fields: Any) -> bytes:
    common = {"session_id": session, "cwd": PROJECT, "permission_mode": "default"}
    return json.dumps(common | {"hook_event_name": name} | fields).encode()


def events(session: str) -> Iterator[bytes]:
    for turn in count():
        prompt = BRIEF if turn else f"profile: bugfix\n{BRIEF}"
        yield event(session, "UserPromptSubmit", prompt=prompt)
        for place, (tool, given, result) in enumerate(_CALLS):
            call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"toolu_{turn}_{place}"}
            yield event(session, "PreToolUse", **call)
            name = "PostToolUseFailure" if "error" in result else "PostToolUse"
            yield event(session, name, **call, **result, duration_ms=900)
        yield event(session, "Stop", last_assistant_message=REPLY, stop_hook_active=False)
