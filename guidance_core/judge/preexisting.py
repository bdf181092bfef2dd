"""Notice failures that a reply calls pre-existing, though nothing was run on the old code.

The agent is often right, so it is not sent back. The person who reads the verdict is told.
"""

from guidance_core.judge import evidence
from guidance_core.judge.events import Stop
from guidance_core.judge.prose import calls_preexisting
from guidance_core.judge.shell import CHECKS
from guidance_core.judge.state import State

REMARK = "The agent called failures pre-existing, but no run on the old code shows that."


def at_stop(state: State, stop: Stop) -> None:
    known = state.evidence
    is_unshown = (
        known.source_edited
        and not (known.old_code_seen or known.began_unseen)
        and any(evidence.failing(known, kind) for kind in CHECKS - known.reproduced_by.keys())
    )
    known.called_preexisting = is_unshown and (
        known.called_preexisting or calls_preexisting(stop.reply)
    )


def remark(state: State) -> str:
    """The sentence for a verdict, as of the last stop, or an empty one."""
    return REMARK if state.evidence.called_preexisting else ""
