"""Verify a thread's work, and hand the verdict back to its agent."""

import os
import shutil
import sysconfig
import textwrap
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from urllib.parse import quote

from guidance_core.client import ClientError
from guidance_core.leave import Leave
from guidance_core.lib.errors import Refused
from guidance_core.lib.home import home
from guidance_core.verify import Verdict, report
from guidance_core.verify.git import Repository, clone_of
from host_app.running import steering
from host_app.threads import Thread

# The report is set off, or the judge would take its words for a user's report of a new fault.
_HAND_BACK = """\
`condensate verify` ran the tests with and without your change, and could not prove it:

~~~
{report}
~~~

Put that right. If you cannot, say why and stop. It will be verified once more when you stop."""


def starting_commit(folder: str) -> str:
    """Refuses if no change made in this folder could be verified."""
    return Repository.at(Path(folder)).head


def is_at_hand(folder: str, env: Mapping[str, str]) -> bool:
    """Whether an agent can run `condensate verify`. Another installation's may be too old."""
    found = shutil.which("condensate", path=os.pathsep.join(os.get_exec_path(env)))
    ours = Path(sysconfig.get_path("scripts"), "condensate")
    if not found or Path(found).resolve() != ours.resolve():
        return False
    try:
        return bool(Repository.at(Path(folder)).merge_base(None))
    except Refused:
        return False


def with_leave(thread: Thread) -> AbstractContextManager[None]:
    """Whoever asks for `--verify` lets that session's hook run the tests."""
    if not thread.base:
        return nullcontext()
    return Leave(home(), clone_of(Path(thread.cwd))).for_session(thread.session)


def was_sent_back(thread: Thread) -> bool:
    """By its hook. An agent that has none is handed the verdict instead."""
    path = f"/api/sessions/{quote(thread.session, safe='')}/interventions?limit=1000"
    try:
        rows = thread.client(steering.WAIT_SECONDS).call(path)["results"]
    except ClientError:
        return False
    return any((row["signal"], row["outcome"]) == ("verify_stop", "emitted") for row in rows)


def hand_back(verdict: Verdict) -> str:
    return _HAND_BACK.format(report=textwrap.indent(report.text(verdict), "    "))
