import pytest

from guidance_core.judge.keyboard import requested_profile
from guidance_core.judge.profile import Item, Need
from guidance_core.judge.prose import MARKS, brief_checklist, make_item

SAME_LIST = {
    "plain": "Review it.\n```checklist\n- auth: Who may call it\n```",
    "windows": "\ufeff```checklist\r\n- auth: Who may call it\r\n```\r\n",
    "typed": "  ~~~ Checklist\n\n  * AUTH : Who may call it\n  ~~~",
    "checkbox": "````checklist\n+ [ ] auth: Who may call it\n````",
    "unclosed": "```checklist\n- auth: Who may\x00 call it\ud800",
    "after-code": "```py\nx = 1\n```\n```checklist\n- auth: Who may call it\n```",
}
NO_LIST = {
    "no-block": "- auth: Who may call it",
    "no-item": "```checklist\njust words\n```",
    "example": "````md\n```checklist\n- auth: x\n```\n````",
    "example-in-equal-fence": "```md\n```checklist\n- auth: x\n```\n```",
}
PROFILE_LINES = {
    "plain": ("profile: bugfix\nFix it", "bugfix"),
    "typed": ("\ufeff\r\n Profile :  Review \r\nGo", "review"),
    "sentence": ("profile: the page is slow", None),
    "second-line": ("Hello\nprofile: bugfix", None),
    "id-on-next-line": ("profile:\nbugfix", None),
}


@pytest.mark.parametrize("message", SAME_LIST.values(), ids=SAME_LIST)
def test_a_list_reads_the_same_however_typed(message):
    assert brief_checklist(message).items == (Item("auth", "Who may call it"),)


@pytest.mark.parametrize("message", NO_LIST.values(), ids=NO_LIST)
def test_other_text_is_no_list(message):
    assert brief_checklist(message) is None


def test_it_counts_dropped_lines_by_reason():
    lines = ["- bad id: x", "words", *(f"- n{n}: x" for n in range(14)), "- N1: again"]
    checklist = brief_checklist("\n".join(["```checklist", *lines]))
    assert [item.id for item in checklist.items] == [f"n{n}" for n in range(12)]
    assert checklist.dropped == {
        "past the first 12 items": 2,
        "with a bad id": 1,
        "with a repeated id": 1,
        "not an item": 1,
    }


@pytest.mark.parametrize("need", [need for need in Need if need is not Need.RUN])
def test_a_mark_sets_the_need_even_past_the_cut(need):
    assert make_item("A", "x" * 300 + MARKS[need]) == Item("a", "x" * 200, need)


@pytest.mark.parametrize("bad_id", ["", "-a", "a b", "é", "a" * 41])
def test_a_bad_id_names_the_rule(bad_id):
    with pytest.raises(ValueError, match="at most 40 characters"):
        make_item(bad_id, "x")


@pytest.mark.parametrize(("message", "profile"), PROFILE_LINES.values(), ids=PROFILE_LINES)
def test_only_a_first_line_asks_for_a_profile(message, profile):
    assert requested_profile(message) == profile
