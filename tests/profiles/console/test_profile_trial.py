import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from profiles_app.admin.forms.profile_steps import EXAMPLE, Step
from tests.profiles.console.test_profiles import MARKUP, url

ASK, RED, EDIT, CLAIM, GREEN, REPLY = EXAMPLE


def play(client, *steps, profile="bugfix"):
    fields = {f"step_{name}": [getattr(step, name) for step in steps] for name in vars(ASK)}
    return client.post(url("try"), fields | {"saved": profile})


def test_the_example_is_sent_back_and_then_proven_and_leaves_no_trace(viewer, caplog):
    with CaptureQueriesContext(connection) as queries:
        page = play(viewer, *EXAMPLE)
    steps = page.context["steps"]
    sent_back = [
        s["moment"] for s in steps for one, *_ in s["decisions"] if one.kind == "send-back"
    ]
    assert set(sent_back) == {"4. Reply"}
    assert [step["gained"] for step in steps] == [[], ["reproduced"], [], [], ["verified"], []]
    assert "1 test failed before the fix, 12 pass now." in page.text
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert not caplog.records


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        pytest.param([RED, EDIT, GREEN, EDIT], "Missing again", id="edit-outdates-a-pass"),
        pytest.param([RED, Step("edit", "test"), GREEN], "Only tests changed", id="test-edit"),
        pytest.param([RED, RED, RED], "repeat_result", id="same-run-counts-each-time"),
        pytest.param([Step("command"), RED], "2. Command", id="blank-keeps-its-number"),
        pytest.param([Step("command", "pytest | head -1")], "neither a pass", id="no-result"),
        pytest.param([Step("message", "profile: build")], "stays under", id="profile-line"),
        pytest.param(
            [Step("message", "Fix it.\r\n\r\n```checklist\r\n- docs: what changed\r\n```")],
            '<span class="c-code">docs</span>',
            id="brief",
        ),
        pytest.param([Step("reply", MARKUP)], "&lt;img src=x", id="markup"),
        pytest.param([Step("command", "ls \x00", "\x00")], "not a run", id="nul"),
        pytest.param([RED] * 21, "21 steps; the most is 20", id="too-many"),
        pytest.param([Step("reply", "x" * 200_001)], "the most is 200,000", id="too-long"),
        pytest.param([ASK, Step("command", "ls", "", "1.5")], "Step 2: Exit code", id="exit"),
        pytest.param([Step("command", "", "1 passed")], "no command", id="output-alone"),
        pytest.param([Step("edit", "docs")], "Step 1: Choose", id="unknown-edit"),
    ],
)
def test_what_a_sequence_shows(viewer, steps, told):
    assert told in play(viewer, *steps).text
