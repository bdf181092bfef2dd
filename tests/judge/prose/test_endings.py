import pytest

from profiles_app.judge.prose import (
    announces_next_step,
    asks_user,
    explains_inability,
    says_waiting,
)

READERS = {
    "early": announces_next_step,
    "asks": asks_user,
    "waits": says_waiting,
    "unable": explains_inability,
}
ENDINGS = {
    "let-me": ("The cache key is wrong. Let me patch the loader:", "early"),
    "curly": ("Next, I\u2019ll wire up the route.", "early"),
    "will-now": ("I will now update the serializer.", "early"),
    "progressive": ("The model is in. I'm adding the migration next.", "early"),
    "gerund": ("Running the suite now.", "early"),
    "need": ("Now I need to update the callers.", "early"),
    "see-if": ("Let's see if that helps.", "early"),
    "own-plan": ("I'll do these in order:\n1. Add the field\n2. Migrate", "early"),
    "with-reason": ("I'll rename the column. That keeps the API stable.", "early"),
    "dangling-colon": ("Now add the import:", "early"),
    "two-steps": ("I'm checking the callers, then I'll patch it.", "early"),
    "assumption": ("I'm working from the assumption that it is v2.", ""),
    "after-the-user": ("Restart the daemon and I'll take another look.", ""),
    "empty": ("", ""),
    "courtesy": ("Fixed. Anything else?", ""),
    "let-me-know": ("Done. Let me know if you need more.", ""),
    "offer": ("If you want, I'll add a benchmark.", ""),
    "could": ("I can add a benchmark too.", ""),
    "users-steps": ("Next steps:\n1. Restart the worker\n2. Deploy", ""),
    "users-command": ("Now run this:\n```\nmake deploy\n```", ""),
    "description": ("Now the menu has:\n- Open\n- Save", ""),
    "gerund-subject": ("Running the importer works now.", ""),
    "summary": ("Let me summarize:\n- Added a flag", ""),
    "taken": ("Let me check the config.\n\nThe port was wrong, and I changed it.", ""),
    "taken-in-line": ("Let me check. Yes, the port is right.", ""),
    "standing-down": ("I'll leave the schema alone.", ""),
    "promise": ("I'll use tabs from now on.", ""),
    "rhetorical": ("Why did it hang? Because the lock was held.", ""),
    "quoted-question": ('The prompt now reads "Delete it?"', ""),
    "question": ("The cause is a stale lock. May I remove it?", "asks"),
    "options": ("Which do you prefer?\n\n1. Retry\n2. Fail fast\n\nI lean to 2.", "asks"),
    "permission": ("Please confirm and I'll drop the table.", "asks"),
    "waits-for-user": ("I'm waiting for your approval.", "asks"),
    "subagents": ("Two reviewers are still running. I'll merge their notes.", "waits"),
    "ci": ("I'll tag the release once CI finishes.", "waits"),
    "waiting": ("Waiting for the benchmark.", "waits"),
    "cause": ("I couldn't run the tests because Docker is not installed.", "unable"),
    "cause-first": ("There is no network here. I can't verify the upload.", "unable"),
    "no-cause": ("I did not run the tests.", ""),
}


@pytest.mark.parametrize(("reply", "ending"), ENDINGS.values(), ids=ENDINGS)
def test_it_reads_how_a_reply_ends(reply, ending):
    assert [name for name, reader in READERS.items() if reader(reply)] == ending.split()
