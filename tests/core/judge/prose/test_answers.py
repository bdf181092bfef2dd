import pytest

from guidance_core.judge.profile import Item
from guidance_core.judge.prose import answered_items

ITEMS = [Item("data-loss", "Can it lose rows? (needs a run)"), Item("security", "Is it safe?")]
ANSWERS = {
    "plain": "data-loss: none",
    "spaced": "Data Loss: n/a",
    "bold": "- **data-loss**: no issues",
    "bold-colon": "2. **Data loss:** the delete has no filter",
    "bold-stop": "**Data loss.** The delete has no filter.",
    "code": "* `data_loss` \u2014 none",
    "dash": "✅ data-loss - none",
    "checkbox": "- [x] data-loss: none",
    "aside": "data-loss (needs a run): none",
    "table": "| Item | Finding |\n|---|---|\n| **data-loss** | none |",
    "numbered-table": "| 1 | data-loss | ✅ |",
    "heading": "### 3. Data loss\n\nThe delete has no filter.",
    "bold-heading": "**Data loss**\n- The delete has no filter.",
    "nested": "- data-loss:\n  - the delete has no filter",
    "fenced": "```\ndata-loss: none\n```",
    "heading-with-sign": "### 2. Data loss ✅",
    "sign-then-finding": "- `data-loss` ✅ nothing is deleted",
    "ticked": "- ✅ Data loss",
    "bracketed": "- **[data-loss]** the delete has no filter",
    "underlined": "Data loss\n---------\nNothing found.",
    "html": "<b>data-loss</b>: none",
    "prefixed": "Item 2 data-loss: none",
    "indented-finding": "1. Data loss\n   Nothing is deleted.",
    "longer-heading": "**Data loss considerations**: none",
    "bold-verdict": "**Data loss**\n**None found.**",
    "end-of-a-huge-reply": "data-loss:\n" * 5000 + "data-loss: none",
    "label-then-finding": "data-loss: Can it lose rows? No.",
}
NO_ANSWERS = {
    "empty": "data-loss:",
    "empty-bold": "**data-loss:**\n**security:**",
    "empty-before-sibling": "- data-loss:\n- style: fine",
    "empty-heading": "## Data loss\n## Summary\nFine.",
    "empty-row": "| data-loss | |\nFine.",
    "placeholder": "data-loss: <finding>",
    "label": "- data-loss: can it lose rows?\nThat is the list.",
    "echoed-block": "```checklist\n- data-loss: rows\n```",
    "passing": "I thought about data loss: it matters.",
    "bold-in-passing": "**Data loss** is next on my list.",
    "link": "[Data loss](loss.md) has more.",
    "last-of-a-list": "- data-loss\nMore soon.",
    "longer-id": "data-loss-2: none",
    "list-of-names": "Still to do:\n- data-loss\n- security\nMore soon.",
}


@pytest.mark.parametrize("reply", ANSWERS.values(), ids=ANSWERS)
def test_it_finds_an_items_line(reply):
    assert answered_items(reply, ITEMS) == {"data-loss"}


@pytest.mark.parametrize("reply", NO_ANSWERS.values(), ids=NO_ANSWERS)
def test_a_line_with_no_finding_covers_nothing(reply):
    assert answered_items(reply, ITEMS) == set()


@pytest.mark.parametrize("reply", ["Security / data loss: none", "security: ok; data-loss: none"])
def test_one_line_may_answer_two_items(reply):
    assert answered_items(reply, ITEMS) == {"security", "data-loss"}
