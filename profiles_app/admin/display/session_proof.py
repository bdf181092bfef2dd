"""A session's proof, as it stood at the last event."""

from guidance_core.judge import State, reasons, standing
from guidance_core.judge.profile import Profile
from guidance_core.judge.reasons import Finding
from guidance_core.judge.tasks import EDIT
from profiles_app.models import Proof, Session, Task


def checklist(session: Session, state: State, latest: Task, profile: Profile) -> list[Finding]:
    """It agrees with the stored proof, which can outlast the task that it is from."""
    task = latest
    if latest.profile != profile.id:
        task = session.tasks.exclude(proof=Proof.NONE).order_by("pk").last() or latest
    # For a last event that was judged by a server that kept no items.
    afresh = reasons.judged_items(standing(profile, state), state)
    return reasons.findings(
        session.proof, session.missing, state.items_since_stop, task.items or (), afresh
    )


def is_edited_since_verify(task: Task) -> bool:
    found = task.described_verification
    edits = (step["time"] for step in task.described_steps if step["kind"] == EDIT)
    return found is not None and any(time > found["verified_at"] for time in edits)
