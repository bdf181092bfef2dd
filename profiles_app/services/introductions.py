"""What a session's start tells of its project. The repository may be a stranger's."""

import re
from collections.abc import Mapping

from guidance_core import project_file
from guidance_core.engines.fields import Json, text
from guidance_core.judge import State, set_project_checks
from guidance_core.judge.events import Event, Prompt, SessionStart
from guidance_core.judge.profile import Site
from guidance_core.judge.state import digest
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from profiles_app.models import MAX_NAME_LENGTH, Session
from profiles_app.services import catalog

_MOST_WARNINGS = 5
_COMMIT = re.compile("[0-9a-f]{7,64}")


def stored_name(name: str) -> str:
    return one_line(name.strip()[:MAX_NAME_LENGTH]).strip()


def is_due(session: Session, state: State, event: Event, site: Site) -> bool:
    """A resumed session may stand on a commit of the agent's, so its first introduction holds."""
    if event.subagent:
        return False
    if not session.introduced or (isinstance(event, SessionStart) and event.source == "clear"):
        return True
    begins = event.source == "startup" if isinstance(event, SessionStart) else False
    is_newcomer = digest(site.digest_key, event.conversation) != state.conversations.owner
    return is_newcomer and (begins or isinstance(event, Prompt))


def take(session: Session, state: State, told: Json) -> list[str]:
    """Put it on the session and the state, unsaved. Returns what the person should hear."""
    commit = text(told, "commit").strip().lower()
    session.introduced, session.project_profile = True, ""
    session.project = stored_name(text(told, "project"))
    session.branch = stored_name(text(told, "branch"))
    session.commit = commit if _COMMIT.fullmatch(commit) else ""
    checks: Mapping[str, str] = {}
    try:
        file = _read(told)
    except Refused as error:
        notices = [f"{str(error).rstrip('.')}. This session goes on without the file."]
    else:
        checks, notices = file.checks, file.warnings[:_MOST_WARNINGS]
        session.project = stored_name(file.name or "") or session.project
        try:
            session.project_profile = catalog.find(file.profile).id if file.profile else ""
        except catalog.UnknownProfile as error:
            notices.append(f"{project_file.NAME}: {error}")
    set_project_checks(state, checks)
    return notices


def _read(told: Json) -> project_file.ProjectFile:
    if told.get("config_too_large") is True:
        raise Refused(project_file.TOO_LARGE)
    if told.get("config_unread") is True:
        raise Refused(
            f"{project_file.NAME} is not committed, or git would not read this repository."
        )
    return project_file.parse(text(told, "config"))
