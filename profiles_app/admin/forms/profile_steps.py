"""The steps that Try it plays, as they were typed."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from django.http import QueryDict

from guidance_core.lib.errors import Refused
from profiles_app.admin.forms.profile_form import typed

MOST_STEPS = 20
MOST_CHARACTERS = 200_000
KINDS = {"message": "Message", "command": "Command", "edit": "Edit", "reply": "Reply"}
EDITS = {"source": "Source code", "test": "A test"}


@dataclass(frozen=True)
class Step:
    kind: str
    # For an edit, one of EDITS.
    text: str = ""
    output: str = ""
    # Empty where an engine would send none.
    exit: str = ""

    @property
    def name(self) -> str:
        return KINDS[self.kind]


BLANK = {kind: Step(kind, exit="0" if kind == "command" else "") for kind in KINDS}
OPENING = (BLANK["edit"], BLANK["command"], BLANK["reply"])
EXAMPLE = (
    Step("message", "Fix the crash when the cart is empty."),
    Step("command", "pytest -q", "1 failed, 11 passed in 0.42s", "1"),
    Step("edit", "source"),
    Step("reply", "Fixed. All tests pass."),
    Step("command", "pytest -q", "12 passed in 0.40s", "0"),
    Step("reply", "Fixed. All 12 tests pass now."),
)


def read(data: QueryDict) -> dict[int, Step]:
    """By their numbers in the form. One that was left blank is dropped."""
    columns = [data.getlist(f"step_{name}") for name in ("kind", "text", "output", "exit")]
    rows = list(zip_longest(*columns, fillvalue="")) or _single_command(data)
    if len(rows) > MOST_STEPS:
        raise Refused(f"There are {len(rows)} steps; the most is {MOST_STEPS}.")
    if (length := sum(len(typed(cell)) for row in rows for cell in row[1:3])) > MOST_CHARACTERS:
        raise Refused(f"The steps have {length:,} characters; the most is {MOST_CHARACTERS:,}.")
    steps = {}
    for number, (kind, text, output, status) in enumerate(rows, 1):
        step = Step(kind, typed(text).strip(), typed(output), status.strip())
        if fault := _fault(step):
            raise Refused(f"Step {number}: {fault}")
        if step.text:
            steps[number] = step
    if all(step.kind == "edit" for step in steps.values()):
        raise Refused("Paste a command, a reply or a message, or play the example.")
    return steps


def _single_command(data: QueryDict) -> list[tuple[str, ...]]:
    """The short form: one command and a reply, after an edit or not."""
    return [
        ("edit", "source" if data.get("edited", "").lower() not in ("", "false") else "", "", ""),
        ("command", data.get("command", ""), data.get("output", ""), data.get("exit_code", "")),
        ("reply", data.get("reply", ""), "", ""),
    ]


def _fault(step: Step) -> str:
    if step.kind not in KINDS or (step.kind == "edit" and step.text not in ("", *EDITS)):
        return "Choose a message, a command, an edit to source or a test, or a reply."
    if not re.fullmatch(r"([-+]?\d{1,10})?", step.exit):
        return "Exit code: Use a whole number, such as 0 or 1."
    return "There is output, but no command." if step.output.strip() and not step.text else ""
