import pytest

from profiles_app.judge.profile import Item
from profiles_app.judge.prose import answered_items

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
    "longer-id": "data-loss-2: none",
    "list-of-names": "Still to do:\n- data-loss\n- security\nMore soon.",
}


@pytest.mark.parametrize("reply", ANSWERS.values(), ids=ANSWERS)
def test_it_finds_an_items_line(reply):
    assert answered_items(reply, ITEMS) == {"data-loss"}


@pytest.mark.parametrize("reply", NO_ANSWERS.values(), ids=NO_ANSWERS)
def test_a_line_with_no_finding_covers_nothing(reply):
    assert answered_items(reply, ITEMS) == set()


def test_one_line_may_answer_two_items():
    assert answered_items("Security / data loss: none", ITEMS) == {"security", "data-loss"}
