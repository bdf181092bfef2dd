"""`harness__start_agent`: a head hands out a task, and reads back how it stands."""

import io
from collections.abc import Container
from typing import Any

from rest_framework.request import Request

from guidance_core.engines.base import without_paste_tags
from guidance_core.judge.keyboard import without_request
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import is_storable
from host_app import in_server, threads
from host_app.running import hub, last_reply, starting, steering
from host_app.status import State
from host_app.threads import Thread
from profiles_app.api import modes, wire
from profiles_app.api.access import caller_of
from profiles_app.api.tools import Tool
from profiles_app.services import catalog

MAX_DEPTH = 2
MAX_LIVE = 8


def without_profile_lines(brief: str, known: Container[str] = ()) -> str:
    """A leading `profile: ID` or `/condensate` is the user's word, which a head must not borrow."""
    brief = without_paste_tags(brief)
    read = cut = 0
    for line in io.StringIO(brief, newline=""):
        read += len(line)
        # A terminal or an engine may drop what is invisible, and the adapter drops paste tags.
        visible = without_paste_tags("".join(filter(str.isprintable, line))).strip()
        if (rest := without_request(visible, known)) != visible:
            if rest and without_request(rest, known) == rest:
                return f"{rest}\n{brief[read:]}"
            cut = read
        elif visible:
            break
    return brief[cut:]


def _call(request: Request, arguments: dict[str, Any]) -> dict[str, Any]:
    if cause := in_server.why_closed(request):
        raise Refused(f"{cause} Agents are started only on a person's own machine.")
    caller = caller_of(request)
    if not caller.may_start_agents:
        raise Refused(
            f'The caller "{caller.name}" may not start agents. An operator can tick '
            '"May start agents" for it on the console\'s Callers page.'
        )
    thread_id = _text(arguments, "thread")
    if bool(thread_id) == bool(_text(arguments, "brief")):
        raise Refused('Give either "brief", to start an agent, or "thread", to read one back.')
    try:
        thread = _own_thread(request, thread_id) if thread_id else _start(request, arguments)
        return _describe(request, thread)
    except OSError as error:
        raise Refused(f"The host failed: {error}") from None


def _text(arguments: dict[str, Any], name: str) -> str:
    text = modes.text_argument(arguments, name)
    if not is_storable(text):
        raise Refused(f'"{name}" holds a NUL or a lone surrogate.')
    return text


def _own_thread(request: Request, thread_id: str) -> Thread:
    if thread_id in threads.ids():
        thread = threads.find(thread_id)
        if in_server.caller_of(thread) == caller_of(request):
            return thread
    raise Refused(f"This caller has no thread {thread_id[:40]!r}.")


def _start(request: Request, arguments: dict[str, Any]) -> Thread:
    order = _order(request, arguments)
    # Held until the agent runs, or two calls at once would both take the last place.
    with threads.locked(threads.root() / "heads.lock"):
        rows, _ = hub.rows()
        live = [row.thread.id for row in rows if row.thread.depth and row.status.ended_at is None]
        if len(live) >= MAX_LIVE:
            raise Refused(
                f"Heads have {len(live)} agents running, and the most is {MAX_LIVE}. One that is "
                "done counts until it exits or is stopped: condensate stop THREAD"
            )
        return in_server.start(request, order)


def _order(request: Request, arguments: dict[str, Any]) -> starting.Order:
    head_id = wire.session_header(request)
    head = threads.find(head_id) if head_id in threads.ids() else None
    if head_id and not head:
        head = hub.live_with_session(head_id)
    if head and head.depth >= MAX_DEPTH:
        raise Refused(f"Tasks are handed down at most {MAX_DEPTH} levels. Do this one yourself.")
    brief = without_profile_lines(_text(arguments, "brief"), catalog.CustomIds())
    if not brief.strip():
        raise Refused('"brief" holds no task. The profile comes from "kind" or "type".')
    if brief.lstrip().startswith("!"):
        raise Refused('"brief" cannot start with !, which agents run as a shell command.')
    kind, thread_type = _text(arguments, "kind").strip(), _text(arguments, "type")
    if not (kind or thread_type):
        raise Refused(f'Give "kind" (a profile) or "type" ({", ".join(steering.KIND_OF_TYPE)}).')
    cwd = _text(arguments, "cwd")
    if not cwd and head and in_server.caller_of(head) == caller_of(request):
        cwd = head.cwd
    if not cwd:
        raise Refused('Give "cwd", the full path of the folder to work in.')
    if not isinstance(worktree := arguments.get("worktree"), bool | None):
        raise Refused('"worktree" must be true or false.')
    return starting.Order(
        brief=brief,
        cwd=cwd,
        kind=kind,
        type=thread_type,
        agent=_text(arguments, "agent"),
        model=_text(arguments, "model"),
        worktree=bool(worktree),
        depth=(head.depth if head else 0) + 1,
        token=request.headers["Authorization"].strip().partition(" ")[2].strip(),
    )


def _describe(request: Request, thread: Thread) -> dict[str, Any]:
    status = hub.status(thread)
    session = modes.visible_sessions(request).filter(key=thread.session).first()
    mode = modes.describe_session(request, session) if session else {}
    return {
        "thread": thread.id,
        "agent": thread.agent,
        "cwd": thread.cwd,
        **thread.place(mode.get("project", ""), mode.get("branch", "")),
        "state": status.state.value,
        "blocked_on": status.blocked_on,
        "question": status.question,
        "delivery": status.delivery,
        "summary": status.failure or status.summary,
        # A person's own thread may have the same token, and is not the head's to read.
        "reply": last_reply.read(thread) if thread.depth and status.state != State.WORKING else "",
        "profile": mode.get("task_profile"),
        **{name: mode.get(name) for name in ("proof", "standing", "verified")},
        "missing": mode.get("missing", []),
        "pending": mode.get("pending"),
    }


TOOL = Tool(
    name="harness__start_agent",
    description=(
        "Start another agent on a task: give brief, and kind or type. It returns at once with a "
        "thread id. Later, give only thread to read that agent's state, last reply and proof."
    ),
    arguments={
        "brief": {"type": "string", "description": "The whole task. The agent sees nothing else."},
        "kind": {"type": "string", "description": "A guidance profile's id, such as bugfix."},
        "type": {"type": "string", "enum": list(steering.KIND_OF_TYPE)},
        "agent": {"type": "string", "description": "An agent or preset; else the user's choice."},
        "model": {"type": "string"},
        "worktree": {"type": "boolean", "description": "Work in a git worktree of its own."},
        "cwd": {"type": "string", "description": "A full path; else your own thread's folder."},
        "thread": {"type": "string", "description": "The id of a thread to read back."},
    },
    harmless=False,
    call=_call,
)
