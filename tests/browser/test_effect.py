"""Starting a hold-out as the Effect page says to, reading it, and marking a note as wrong."""

import json
from collections import Counter

from playwright.sync_api import expect

from tests import needs
from tests.e2e.engines import add_settings
from tests.e2e.rig import Agent
from tests.profiles.api.events import GREEN, prompt, shell, stop

BRIEFS = {"plain": "Add a total.", "bugfix": "profile: bugfix\nThe total is wrong."}
STEPS = [{"write": {"path": "cart.py", "content": "TOTAL = 1\n"}}, {"say": "All tests pass."}]
HOOKS = ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"]


def start_a_hold_out(page):
    page.get_by_role("link", name="Effect", exact=True).click()
    page.get_by_role("link", name="copy deploy-default").click()
    page.get_by_label("Profile id").fill("trial")
    page.get_by_label("Share held out").fill("50")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was saved")).to_be_visible()


def run_claude(server, binary, folder, brief):
    """Run one real session, and return the payloads that it sent up to its first stop."""
    folder.mkdir()
    agent, copies = Agent("claude", binary, folder), folder / "payloads.jsonl"
    agent.connect(server)
    copying = [{"hooks": [{"type": "command", "command": f"(cat; echo) >> '{copies}'"}]}]
    add_settings(agent.project / ".claude/settings.json", {"hooks": dict.fromkeys(HOOKS, copying)})
    run = agent.run(brief, STEPS)
    assert run.status == 0, run.output
    payloads = [json.loads(line) for line in copies.read_text().splitlines() if line][:4]
    assert [payload["hook_event_name"] for payload in payloads] == HOOKS
    return payloads


def test_sessions_that_name_another_profile_do_not_dilute_a_gain(server, operator, tmp_path):
    binary, page = needs.engine("claude"), operator
    start_a_hold_out(page)
    page.get_by_role("link", name="Effect", exact=True).click()
    page.get_by_label("Start another hold-out").get_by_role("link", name="Callers").click()
    page.get_by_role("link", name="local", exact=True).click()
    page.get_by_label("Default profile").select_option("trial")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("is saved")).to_be_visible()

    seen = Counter()
    for kind, sessions in (("plain", 80), ("bugfix", 120)):
        payloads = run_claude(server, binary, tmp_path.resolve() / kind, BRIEFS[kind])
        keys = [payloads[0]["session_id"], *(f"{kind}-{n}" for n in range(1, sessions))]
        for key in keys[1:]:
            for payload in payloads:
                assert server.call("/hooks/claude", payload | {"session_id": key})[0] == 200
        for key in keys:
            rows = server.call(f"/api/sessions/{key}/interventions")[1]["results"]
            group = "held out" if any(row["reason"] == "hold-out" for row in rows) else kind
            # Guidance is worth 31 points.
            rate, earlier = (0.66 if group == "plain" else 0.35), seen[group]
            seen[group] += 1
            success = round(seen[group] * rate) > round(earlier * rate)
            server.call(f"/api/sessions/{key}/outcome", {"success": success})

    page.get_by_role("link", name="Effect", exact=True).click()
    panel = page.locator(".e-panel", has_text="Task succeeded")
    gain = panel.locator(".difference strong").inner_text()
    assert 28 < float(gain.replace("\N{MINUS SIGN}", "-")) < 34
    expect(panel).to_contain_text("Higher with guidance")
    assert seen["plain"] + seen["held out"] == 80
    for size, arm in ((seen["plain"], "guided"), (seen["held out"], "held out")):
        words = f"{size} {arm}, {size} with an outcome: {size} posted, 0 from verify"
        expect(page.get_by_text(words)).to_be_visible()


def test_a_hold_out_is_started_and_read(server, operator, serious_faults):
    page = operator
    start_a_hold_out(page)
    for number in range(90):
        for event in (prompt("profile: trial"), shell("pytest | tail -1"), GREEN, stop()):
            server.call("/hooks/condensate", event | {"session_id": f"task-{number}"})
        server.call(f"/api/sessions/task-{number}/outcome", {"success": number % 3 > 0})

    page.get_by_role("link", name="Ledger", exact=True).click()
    page.get_by_text("This was wrong").first.click()
    page.get_by_label("Why?").first.fill("The result was plain.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The result was plain.")).to_be_visible()

    page.get_by_role("link", name="Effect", exact=True).click()
    expect(page.get_by_role("img", name="Task succeeded, difference")).to_be_visible()
    page.wait_for_load_state()
    page.add_style_tag(content="* { transition: none !important }")
    for theme, width in (("light", 1280), ("dark", 390)):
        page.evaluate("theme => Alpine.$data(document.body).switchTheme(theme)", theme)
        page.set_viewport_size({"width": width, "height": 800})
        assert serious_faults(page) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("link", name="1 of 90").first.click()
    page.get_by_role("button", name="Remove the mark").click()
    expect(page.get_by_text("No row matches.")).to_be_visible()
