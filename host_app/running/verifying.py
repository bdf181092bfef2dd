"""Verify a thread's work, and hand the verdict back to its agent."""

import os
import shutil
import sysconfig
import textwrap
from collections.abc import Mapping
from pathlib import Path

from guidance_core.lib.errors import Refused
from guidance_core.verify import Verdict, report
from guidance_core.verify.git import Repository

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


def hand_back(verdict: Verdict) -> str:
    return _HAND_BACK.format(report=textwrap.indent(report.text(verdict), "    "))
