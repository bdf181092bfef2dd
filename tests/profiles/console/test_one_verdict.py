"""Every page, line and route gives a task the same verdict, and the same findings as `verify`."""

import html
import re
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from django.apps import apps
from django.db import connection
from django.template.loader import render_to_string
from django.utils.html import strip_tags

from guidance_core import findings
from guidance_core.findings import Finding
from guidance_core.verify import report
from guidance_core.verify.verdict import TriedPlace
from guidance_site.cli import status, threads
from host_app.running import steering
from profiles_app.effect import counting
from profiles_app.models import Enrolment, Session, Task
from tests.core.judge.proof.test_own_verify import FIX, NO_FIX
from tests.profiles.api.events import EDIT, GREEN, RED, prompt, shell, stop, verified_stop

LIST, LEDGER = "/admin/profiles_app/session/", "/admin/ledger_app/intervention/"
POST = "/api/sessions/s/verification"
PROVEN = {"proof": "proven", "fixed": 1, "passing": 9, "places": 3, "places_held": 2}
UNSHOWN = {"proof": "unproven", "passing": 9}
BROKEN = UNSHOWN | {"broken": 1, "names": ["test_old"], "failures": "test_old"}
REVIEW = UNSHOWN | {"needs_review": True, "changed": 1}
NEAREST = UNSHOWN | {"only_nearest": True}


def words(markup):
    return " ".join(html.unescape(strip_tags(markup.replace("<", " <"))).split())


def part(pattern, page):
    return words(re.search(pattern, page.text, re.DOTALL)[1])


def page_of(agent, viewer):
    return viewer.get(agent.session()["url"])


def listed(viewer, **filters):
    return [session.key for session in viewer.get(LIST, filters).context["sessions"]]


@pytest.mark.parametrize(
    ("profile", "found", "standing", "kind", "line"),
    [
        ("bugfix", None, "proven", "only seen", "proven."),
        ("bugfix", PROVEN, "proven", "verified", "proven."),
        ("bugfix", BROKEN, "unproven", "verified", "unproven."),
        ("bugfix", UNSHOWN, "unproven", "verified", "unproven."),
        ("bugfix", REVIEW, "needs-review", "verified", "needs review."),
        ("bugfix", NEAREST, "proven", "only seen", "proven."),
        ("bugfix", {"proof": "none"}, "proven", "only seen", "proven."),
        ("build", PROVEN, "proven", "verified", "proven."),
        ("build", BROKEN, "unproven", "verified", "unproven."),
        ("build", REVIEW, "needs-review", "verified", "needs review."),
        ("build", UNSHOWN, "unshown", "verified", "no test shows this change, and it breaks none."),
        ("build", {"proof": "none"}, "none", "verified", "1 edit"),
    ],
)
def test_one_verdict(agent, viewer, monkeypatch, profile, found, standing, kind, line):
    last = verified_stop(found) if found else stop()
    agent.send(prompt(f"profile: {profile}"), RED, EDIT, GREEN, last, stop("I cannot."))
    said, session = findings.STANDINGS[standing], agent.session()
    call = {"name": "harness__get_mode", "arguments": {"session": "s"}}
    by_mcp = agent.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    routes = [session, *session["tasks"], *agent.get("/api/sessions").json()["results"]]
    for route in (*routes, by_mcp.json()["result"]["structuredContent"]):
        assert (route["standing"], route["verified"]) == (standing, kind == "verified")

    badge, page = f"{said.capitalize()} {kind}", page_of(agent, viewer)
    overview = viewer.get("/admin/")
    row = SimpleNamespace(session=Session.objects.get())
    shown = [
        part(r'class="l-proof">(.*?)</td>', viewer.get(LIST)),
        part(r'class="o-proof">(.*?)</div>', overview),
        part(r"<h4>Task 1.*?</h4>(.*?)</div>", page),
        words(render_to_string("console/threads/proof.html", {"line": row})),
    ]
    assert all(one.startswith(badge) and "verify.tests" not in one for one in shown), shown
    assert part(r'class="s-verdict.*?>(.*?)</h3>', page).lower() == f"{kind} {said}"
    assert [one for one in findings.STANDINGS if listed(viewer, proof=one)] == [standing]
    assert [one for one in ("verified", "seen") if listed(viewer, basis=one)] == kind.split()[-1:]
    figures = overview.context["sessions"]
    assert (figures["proven"], figures["ended"]) == (standing == "proven", standing == "unproven")

    client = SimpleNamespace(call=lambda path: agent.get(path).json())
    monkeypatch.setattr(status, "Client", lambda **_: client)
    whole, short = (CliRunner().invoke(status.command, ["s", *more]) for more in ([], ["--line"]))
    verdict = rf"{said}( \(missing: [^.]*\))?, {kind}\n"
    assert re.search(f"Proof +{verdict}", whole.output)
    assert re.fullmatch(f"Condensate: {profile}, {verdict}", short.output)
    assert whole.exit_code == {"unproven": 3, "needs-review": 4}.get(standing, 0)
    guidance = steering.guidance(SimpleNamespace(client=lambda _: client, session="s"))
    thread = dict.fromkeys(("id", "state", "agent", "model", "blocked_on", "delivery"), "")
    thread["question"] = "?"
    assert f"{said}, {kind}" in threads._cells(thread | vars(guidance))
    typed = agent.send(prompt("/condensate status"))
    assert session["verdict"].startswith(line)
    assert f"{session['verdict']} This verdict is {kind}." in str(typed)


def having(*kinds, **fields):
    return replace(FIX, tests=FIX.tests | {kind: [f"{kind}.py:1"] for kind in kinds}, **fields)


@pytest.mark.parametrize(
    ("verdict", "said"),
    [
        *(
            (having(kind), findings.phrase(kind, 1, coarse=False))
            for kind in (*findings.AGAINST, *findings.FOR_REVIEW)
        ),
        (having(Finding.STILL_FAILING), "still failing"),
        (having(Finding.FLAKY), "flaky"),
        (having(not_loaded=["test_add"]), "weaker than a failed check"),
        (having(Finding.BROKEN, coarse=True), "the command is broken"),
        (having(coarse=True), "the command failed before, and passes now"),
        (having(hollow=True), "no test notices if any changed place is taken out"),
        (having(dependencies_changed=True), "the installed versions of the dependencies ran"),
        (having(left_out=["data"]), "too large to copy"),
        (having(places=[TriedPlace("a.py", 1, True)] * 2), "2 of 2 changed places"),
        (NO_FIX, "no test fails without the change and passes with it"),
    ],
)
def test_the_page_gives_the_commands_findings(agent, viewer, verdict, said):
    agent.send(prompt(), EDIT)
    assert agent.post(POST, verdict.without_names()).status_code == 200
    assert said in report.text(verdict).lower()
    assert said in part(r'class="s-verification">(.*?)</ol>', page_of(agent, viewer)).lower()


def test_a_changed_test_counts_once(agent, viewer):
    verdict = replace(FIX, tests=FIX.tests | {Finding.CHANGED: FIX.tests[Finding.FIXED]})
    agent.send(prompt(), EDIT)
    agent.post(POST, verdict.without_names())
    page = words(page_of(agent, viewer).text)
    assert "1 test with a new expectation" in page
    assert ("test fixed" in page, "Fixed:" in report.text(verdict)) == (False, False)


def test_each_verification_is_on_the_timeline(agent, viewer):
    agent.send(prompt("profile: build"), EDIT, verified_stop(BROKEN), EDIT, verified_stop(PROVEN))
    timeline = part(r'class="s-timeline">(.*?)</ol>', page_of(agent, viewer))
    order = "1 test broken.*Agent sent back.*1 source edit.*Proven.*2 of 3 changed places held"
    assert re.search(f"{order}.*without this task's change", timeline)


def test_a_result_belongs_to_its_task_and_its_tree(agent, viewer):
    agent.send(prompt("profile: bugfix"))
    agent.post(POST, FIX.without_names())
    agent.send(EDIT)
    session = agent.session()
    assert (session["standing"], session["verified"]) == ("unproven", False)
    assert session["outcome"] is None
    agent.post(POST, FIX.without_names())
    agent.send(prompt("profile: build"), EDIT)
    page = page_of(agent, viewer)
    assert "No result was recorded for this task" in words(page.text)
    assert "Outcome of task 1 Succeeded" in words(page.text)


def test_filters_apply_to_one_task_which_the_row_names(agent, viewer):
    agent.send(prompt("profile: bugfix"), EDIT, stop(), stop(), prompt("profile: build"), EDIT)
    assert listed(viewer, proof="ended", profile="build") == []
    assert listed(viewer, proof="ended", basis="verified") == []
    row = part("<tbody>(.*?)</tbody>", viewer.get(LIST, {"proof": "ended", "profile": "bugfix"}))
    assert "Unproven only seen Missing: reproduced, verified Task 1 , not its latest bugfix" in row


def test_the_steps_around_a_send_back_are_kept(agent, viewer):
    lints = [shell("ruff check", "All checks passed!")] * 35
    agent.send(prompt("profile: bugfix"), *lints, EDIT, stop(), RED, *lints, *lints)
    timeline = part(r'class="s-timeline">(.*?)</ol>', page_of(agent, viewer))
    assert re.search("more steps.*1 source edit.*Agent sent back.*1 failed.*more steps", timeline)
    [task] = agent.session()["tasks"]
    assert sum(map(int, re.findall(r"(\d+) more steps", timeline))) == task["steps_left_out"] == 67


def test_what_the_ledger_shows_can_be_found(agent, viewer, define):
    define("quiet", masked_exit=True, hold_out_percent=100)
    masked = shell("pytest | tail -1")
    agent.send(prompt("profile: quiet"), masked, GREEN, prompt("profile: quiet"), key="held")
    agent.send(prompt("profile: bugfix"), masked, RED, EDIT, stop(), stop())

    def rows(**filters):
        found = re.findall(r'<tr id="row-(\d+)">(.*?)</tr>', viewer.get(LEDGER, filters).text, re.S)
        return {id: re.findall(r"c-badge[^>]*>(.*?)<", row) for id, row in found}

    every = rows()
    badges = {badge for shown in every.values() for badge in shown}
    assert badges >= {"Note sent", "Not followed", "Followed", "Sent back", "Profile assigned"}
    for badge in badges:
        assert set(rows(q=badge)) == {id for id in every if badge in every[id]}, badge
    assert {shown[0] for shown in rows(kind="send-back").values()} == {
        "Sent back",
        "Send-back suppressed",
    }


def test_both_arms_of_a_hold_out_are_verified_and_one_is_told(agent, define, settings):
    settings.SECRET_KEY = "the seed"
    define("trial", verify_stop=True, hold_out_percent=50)
    tree = {"root": "/srv/shop", "verifies": True}
    changed = tree | {"changes": [{"path": "src/app.py", "was": "1", "now": "2", "entry": 1}]}
    arms = set()
    for key in "abcdefgh":
        first, edit, last = (
            event | {"cwd": "/srv/shop"}
            for event in (prompt("profile: trial") | {"condensate_tree": tree}, EDIT, stop())
        )
        asked = agent.send(first, edit, last | {"condensate_tree": changed}, key=key)
        assert asked["condensate_verify"] == [1]
        told = agent.send(last | verified_stop(BROKEN) | {"condensate_tree": tree}, key=key)
        arm, outcome = Enrolment.objects.get(session__key=key), agent.session(key)["outcome"]
        assert ("test_old" in str(told)) is not arm.held_out
        assert (outcome["success"], outcome["source"], arm.proven) == (False, "verify", False)
        arms.add(arm.held_out)
    assert arms == {True, False}
    sums = [one.sums for one in counting.count(Enrolment.objects.all())]
    assert [one["outcomes"] == one["sessions"] for one in sums] == [True, True]
    agent.post("/api/sessions/a/verification", having(Finding.REMOVED).without_names())
    assert Enrolment.objects.get(session__key="a").proven is None


def test_an_upgrade_marks_the_tasks_that_need_review(agent):
    for last in (REVIEW, BROKEN):
        review = (prompt("profile: bugfix"), EDIT, verified_stop(REVIEW))
        agent.send(*review, *review[:2], verified_stop(last), key=str(last is REVIEW))
    Task.objects.update(needs_review=False)
    migration = import_module("profiles_app.migrations.0012_verifications_and_ruling")
    migration.mark_for_review(apps, SimpleNamespace(connection=connection))
    assert [task.needs_review for task in Task.objects.order_by("pk")] == [True, True, True, False]


def test_an_outcome_is_back_when_an_edit_is_undone(agent):
    def at(was, now, event):
        changes = [{"path": "src/app.py", "was": was, "now": now}] * (was != now)
        tree = {"root": "/srv/shop", "changes": changes}
        if changes:
            agent.send(EDIT | {"cwd": "/srv/shop"})
        agent.send(event | {"cwd": "/srv/shop", "condensate_tree": tree})
        return (agent.session()["outcome"] or {}).get("success")

    at("1", "1", prompt("profile: build"))
    assert at("1", "2", verified_stop(BROKEN)) is False
    assert at("2", "3", shell("ls")) is None
    assert at("3", "2", shell("ls")) is False
