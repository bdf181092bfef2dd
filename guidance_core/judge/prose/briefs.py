"""The checklist in a user's message."""

import re
from collections import Counter
from dataclasses import dataclass

from guidance_core.judge.profile import Item, Need
from guidance_core.judge.prose.markdown import BULLET, Block, lines_and_blocks
from guidance_core.lib.text import ESCAPE_CODE, plain

MAX_ITEMS = 12
MAX_LABEL_LENGTH = 200
MARKS = {
    Need.LINE: "",
    Need.LINE_AND_RUN: "(needs a run)",
    Need.RUN: "(needs a run) (no line)",
    Need.FAILING_RUN: "(needs a run that fails before the first edit)",
    Need.PASSING_RUN: "(needs a run that passes after the last edit)",
}

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")


@dataclass(frozen=True)
class BriefChecklist:
    items: tuple[Item, ...]
    # How many lines were left out, by reason. The reasons are fixed wording, safe to store.
    dropped: dict[str, int]


def make_item(id: str, label: str) -> Item:
    """An item whose need follows from the mark in its label. A bad id raises ValueError."""
    if not _ID.fullmatch(id.strip()):
        raise ValueError(
            "An item's id starts with a letter or digit, has only letters, digits, - and _, "
            "and is at most 40 characters long."
        )
    label = plain(" ".join(ESCAPE_CODE.sub("", label).split())).strip()
    marked = (Need.FAILING_RUN, Need.PASSING_RUN, Need.RUN, Need.LINE_AND_RUN)
    need = next((need for need in marked if MARKS[need] in label.lower()), Need.LINE)
    return Item(id.strip().lower(), label[:MAX_LABEL_LENGTH].rstrip(), need)


def brief_checklist(message: str) -> BriefChecklist | None:
    """The message's checklist. Of several blocks, the last with a valid item stands."""
    found = None
    for part in lines_and_blocks(message):
        if isinstance(part, Block) and part.language == "checklist":
            found = _read_block(part.lines) or found
    return found


def _read_block(lines: list[str]) -> BriefChecklist | None:
    items: dict[str, Item] = {}
    dropped: Counter[str] = Counter()
    for line in filter(None, map(str.strip, lines)):
        bullet = BULLET.match(line)
        name, colon, label = line[bullet.end() if bullet else 0 :].partition(":")
        if not bullet or not colon:
            dropped["not an item"] += 1
            continue
        try:
            item = make_item(name.strip("*` \t"), label.removeprefix("** "))
        except ValueError:
            dropped["with a bad id"] += 1
            continue
        if item.id in items:
            dropped["with a repeated id"] += 1
        elif len(items) == MAX_ITEMS:
            dropped[f"past the first {MAX_ITEMS} items"] += 1
        else:
            items[item.id] = item
    return BriefChecklist(tuple(items.values()), dict(dropped)) if items else None
