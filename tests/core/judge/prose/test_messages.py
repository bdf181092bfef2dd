import pytest

from guidance_core.judge.prose import reports_fault, still_fails

TRACEBACK = "Traceback (most recent call last):\n  File \"app.py\", line 3\nKeyError: 'id'"
FAULTS = [
    "The login page crashes when the password is empty.",
    "export to csv doesnt work on windows",
    "Fix the bug in the date parser.",
    "fix the failing tests",
    "CI is red on main",
    "The build failed, can you take a look?",
    "I'm getting a 500 from /orders after the upgrade",
    "When I click Save, nothing happens.",
    "The total shows 12 but it should be 10.",
    "parse_size('1k') returns 1000 instead of 1024",
    "Search stopped working after yesterday's merge.",
    "The sidebar overlaps the footer on small screens.",
    "Users report that the reset email never arrives.",
    "Why does the worker hang on shutdown? Please fix.",
    "There's a race condition in the cache refresh.",
    "The dates in the report are off by one day.",
    "I can't log in since the last deploy.",
    "It looks like the retry setting is being ignored.",
    "Bug: the badge counts archived threads",
    "The avatar is missing on the profile page.",
    "Each notification is sent twice.",
    "hm, the list is empty even though there are three rows in the table",
    "The --quiet flag has no effect.",
    "If I press Escape twice, the editor freezes.",
    "Thanks. Now the dropdown won\u2019t close.",
    "The modal doesn't keep its scroll position anymore",
    "We have a memory leak in the image resizer.",
    "total() gives the wrong answer for negative numbers",
    "Can you fix the crash on startup?",
    "I expected a list but got None.",
    "/debug the upload times out for big files",
    "the toggle doesn't stick after a refresh",
    "the dates are showing as Invalid Date",
    "ci failures",
    "add() gives the wrong sum.",
    "I tried the preview, but there is no caret in it. [Image #1]",
    "# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request for Codex:\nIt crashes.",
    TRACEBACK,
    f"Look at this:\n```\n{TRACEBACK}\n```",
    "src/app.ts(4,7): error TS2322: Type 'string' is not assignable to type 'number'.",
    "--- FAIL: TestSum (0.00s)\n    sum_test.go:9: got 3, want 4",
    "info: a line of the log\n" * 5000 + "\nThe import crashes here, please fix.",
]
FAILED_FIXES = [
    "It still fails.",
    "still broken",
    "That didn't work.",
    "Same error as before.",
    "Nope, I still get the 404.",
    "The button is still not showing.",
    "Your fix didn't help.",
    "The problem persists after a restart.",
    "No change, the page is blank.",
    "I still can't log in.",
    "It's failing again.",
    "still no luck",
    "Nope, it crashes on the second click.",
    "The list is still empty.",
    "Even with your patch the import fails.",
    "Same thing.",
    "The query you rewrote still fails.",
    "I restarted and got the error again.",
    "No, it still shows the old name.",
    f"Still:\n{TRACEBACK}",
]
OTHERS = [
    "",
    "yes, fix it",
    "Fix all of them.",
    "Please fix those issues and push.",
    "Add a retry when the upload fails.",
    "Show an error if the file is missing.",
    "If the tests fail, tell me.",
    "Make sure that nothing is broken.",
    "Review this branch for bugs and regressions.",
    "What happens when the request times out?",
    "Does it still fail?",
    "Are there any failing tests?",
    "How does the error handling work?",
    "Write a test that fails without the patch.",
    "It works now, no more errors.",
    "It doesn't crash anymore, thanks.",
    "The crash is fixed. Commit it.",
    "Use a set instead of a list.",
    "I don't see why we need this class.",
    "Still not sure about the name.",
    "That approach won't work for us.",
    "The sync is flaky. Don't fix it yet, only explain.",
    "We don't show prices on that page, so leave them out.",
    "You didn't update the changelog.",
    "Group the report by the failing checks.",
    "Skip every row that fails validation.",
    "The plan can be broken into three steps.",
    "Explain why the old parser crashes.",
    "Log the reason, not return it.",
    "Never run the migration by hand.",
    "can we retry when it is offline and the sync fails",
    "Do the same thing.",
    "I still want the dark theme.",
    "We still need to update the docs.",
    "Don't open a pull request yet.",
    "Implement issue 42.",
    "The command should fail on a bad flag.",
    "Rename the 'build failed' label.",
    "I'd like a page that lists failed jobs.",
    "Fix the typo in the README.",
    "Only the second heading is wrong.",
    "the plan is missing a rollback step",
    "you are wrong, read the file again",
    "the subagent failed, try again",
    "the comment is still there, remove it",
    "The tests fail as expected, now implement it.",
    "never mind, it wasn't loading because my vpn was off",
    "Looks good but the naming seems odd.",
    "Commit this. The nightly build failed last week.",
    "Implement the following plan:\n\n# Retries\n\n## Context\nUploads fail now and then.",
    "# Release\n\n## Steps\n1. Run the tests.\n2. The build fails untagged.\n\n## Errors\nStop.",
    "Add this handler:\n```python\ntry:\n    go()\nexcept KeyError:\n    raise\n```",
]


def short(message):
    return message[-40:]


@pytest.mark.parametrize("message", FAULTS, ids=short)
def test_a_first_report_is_a_fault(message):
    assert (reports_fault(message), still_fails(message)) == (True, False)


@pytest.mark.parametrize("message", FAILED_FIXES, ids=short)
def test_a_failed_fix_is_also_a_fault(message):
    assert (reports_fault(message), still_fails(message)) == (True, True)


@pytest.mark.parametrize("message", OTHERS, ids=short)
def test_other_messages_report_nothing(message):
    assert (reports_fault(message), still_fails(message)) == (False, False)


def test_the_middle_of_a_huge_message_is_not_read():
    filler = "Here is some more text.\n" * 5000
    assert not reports_fault(f"{filler}The page crashes.\n{filler}")
