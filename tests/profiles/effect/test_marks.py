"""What stands beside a ledger row: follow-through, and the mark that it was wrong."""

import pytest

from ledger_app.follow_through import Tally, Uptake
from ledger_app.models import FollowThrough, Intervention, WrongMark
from profiles_app.models import Session
from tests.profiles.api.events import GREEN, prompt, shell, stop

MASKED = shell("pytest | tail -1")
LEDGER, EFFECT = "/admin/ledger_app/intervention/", "/admin/profiles_app/effect/"


def followed():
    return list(FollowThrough.objects.order_by("pk").values_list("followed", flat=True))


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param([MASKED], [None], id="nothing-yet"),
        pytest.param([MASKED, GREEN], [True], id="followed"),
        pytest.param([MASKED, stop()], [False], id="ignored"),
        pytest.param([MASKED, MASKED, GREEN], [False, True], id="the-second-time"),
        pytest.param([MASKED, prompt(), MASKED, GREEN], [None, True], id="user-spoke-first"),
        pytest.param([MASKED] * 3, [False, False], id="past-the-bound"),
    ],
)
def test_a_later_event_settles_the_latest_row(agent, events, expected):
    agent.send(prompt(), *events)
    assert followed() == expected


def test_it_settles_no_other_sessions_row(agent, make_caller):
    agent.send(prompt(), MASKED)
    agent.send(prompt(), MASKED, key="other")
    make_caller("other").send(prompt(), MASKED)
    agent.send(GREEN)
    assert followed() == [True, None, None]


@pytest.fixture
def row(agent):
    agent.send(prompt("profile: build"), MASKED, GREEN)
    return Intervention.objects.get(signal="masked_exit")


@pytest.mark.parametrize("who", ["confirmer", "editor"])
def test_a_mark_is_made_shown_and_removed(request, agent, row, who):
    client, before = request.getfixturevalue(who), agent.rows()
    session = f"/admin/profiles_app/session/{Session.objects.get().pk}/change/"
    for _ in range(2):
        form = {"mark": "wrong", "reason": "<b>fine", "next": session}
        assert client.post(f"{LEDGER}{row.pk}/mark/", form).url == f"{session}#row-{row.pk}"
    for url in (session, f"{LEDGER}?marked=wrong"):
        page = client.get(url).text
        assert f"By {who}: “&lt;b&gt;fine”" in page
        assert ">Followed<" in page
    assert agent.rows() == before
    client.post(f"{LEDGER}{row.pk}/mark/", {"mark": "none"})
    assert client.get(f"{LEDGER}?marked=wrong").context["lines"] == []


def test_a_viewer_cannot_mark(viewer, row):
    assert viewer.post(f"{LEDGER}{row.pk}/mark/", {"mark": "wrong"}).status_code == 403
    assert "This was wrong" not in viewer.get(LEDGER).text


@pytest.mark.parametrize(
    ("signal", "reason", "cause"),
    [
        pytest.param("mode_change", "", "Only a note or a send-back", id="no-note"),
        pytest.param("masked_exit", "x" * 501, "at most 500", id="long"),
        pytest.param("masked_exit", "\x00", "Null characters", id="nul"),
    ],
)
def test_a_bad_mark_says_why(editor, row, signal, reason, cause):
    url = f"{LEDGER}{Intervention.objects.get(signal=signal).pk}/mark/"
    assert cause in editor.post(url, {"mark": "wrong", "reason": reason}, follow=True).text
    assert not WrongMark.objects.exists()


def test_a_mark_leads_back_only_into_the_console(editor, row):
    answer = editor.post(f"{LEDGER}{row.pk}/mark/", {"mark": "wrong", "next": "//example.invalid"})
    assert answer.url.startswith(LEDGER)


def test_the_page_counts_by_note_profile_and_engine(agent, define, editor, row):
    define("quiet", tier="observe", masked_exit=True)
    agent.send(prompt("profile: quiet"), MASKED, stop(), key="untold")
    agent.send(prompt("profile: build"), MASKED, key="open")
    editor.post(f"{LEDGER}{row.pk}/mark/", {"mark": "wrong"})
    sent, withheld = Uptake(fired=2, settled=1, followed=1), Uptake(fired=1, settled=1)

    def counts(table, query=""):
        return {name: tally for name, tally, _ in editor.get(EFFECT + query).context[table]}

    assert counts("by_note") == {"masked_exit": Tally(sent, withheld, wrong=1)}
    assert counts("by_engine") == {"condensate": Tally(sent, withheld, wrong=1)}
    assert counts("by_profile") == {
        "build": Tally(sent, wrong=1),
        "quiet": Tally(withheld=withheld),
    }
    assert counts("by_note", "?profile=quiet") == {"masked_exit": Tally(withheld=withheld)}


def test_sent_and_withheld_notes_are_compared_only_within_a_profile(agent, define, viewer):
    define("quiet", tier="observe", masked_exit=True)
    agent.send(prompt("profile: quiet"), MASKED, GREEN, key="untold")
    agent.send(prompt("profile: build"), MASKED, stop())

    def rows_with_both_rates(query=""):
        rows = viewer.get(EFFECT + query).text.split("<tr")
        return sum("e-rate guided" in row and "e-rate held-out" in row for row in rows)

    assert rows_with_both_rates() == 0
    assert "under quiet" in viewer.get(EFFECT).text
    define("quiet", masked_exit=True)
    agent.send(prompt("profile: quiet"), MASKED, GREEN, key="told")
    assert rows_with_both_rates() == rows_with_both_rates("?profile=quiet") == 1


def test_the_page_says_how_many_marks_it_leaves_out(agent, editor):
    agent.send(prompt("profile: build"), *[MASKED] * 3)
    for row in Intervention.objects.filter(signal="masked_exit"):
        editor.post(f"{LEDGER}{row.pk}/mark/", {"mark": "wrong"})
    assert "leave out 1 mark on" in editor.get(EFFECT).text
    assert "leave out" not in editor.get(f"{EFFECT}?profile=review").text


def test_only_true_repeats_are_marked_along(agent, row, editor):
    agent.send(prompt(), MASKED, key="other")
    others = ",".join(map(str, Intervention.objects.values_list("pk", flat=True)))
    editor.post(f"{LEDGER}{row.pk}/mark/", {"mark": "wrong", "repeats": others})
    assert [mark.pk for mark in WrongMark.objects.all()] == [row.pk]
