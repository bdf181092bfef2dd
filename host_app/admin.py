"""The console's Threads page.

A brief, a reply or a refusal that may quote a screen is only ever drawn into the answer.
Django's messages are kept in a cookie or the database, so they get fixed wording alone.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from guidance_core.lib.errors import Refused
from host_app import forms, in_server, models, terminal, threads
from host_app.running import choice, hub, losses, worktrees
from host_app.status import State
from host_app.threads import BRIEF, Thread
from ledger_app.forms import posted
from ledger_app.pages import ReadOnlyAdmin, route
from ledger_app.writing import storable
from profiles_app.models import Session

LIST = "admin:host_app_thread_changelist"
ONE = "admin:host_app_thread_change"

_FILES_SHOWN = 200
_STATES = {
    State.BLOCKED: ("Needs input", "wait"),
    State.FAILED: ("Failed", "bad"),
    State.DONE: ("Exited", "good"),
    State.WORKING: ("Working", "info"),
    State.STOPPED: ("Stopped", ""),
}


@dataclass(frozen=True)
class Result:
    thread_id: str
    text: str
    refused: bool = False
    # What a removal would lose, and the code that accepts it.
    losses: tuple[str, ...] = ()
    code: str = ""

    @property
    def tone(self) -> str:
        return "bad" if self.refused else "wait" if self.text == hub.UNSURE else "good"


@admin.register(models.Thread)
class ThreadAdmin(ReadOnlyAdmin):
    has_stock_pages = False

    def has_run_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request) and _may_run(request)

    def closed_page(self, request: HttpRequest) -> HttpResponse | None:
        if cause := in_server.why_closed(request):
            return self.page(request, "threads/closed", "Threads", status=403, cause=cause)
        return None

    @route("", needs="view", to_post="run")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        results = _act(request, request.POST.getlist("marked"))
        if _announce_if_all_done(request, results):
            return redirect(LIST)
        return self._list_page(request, results)

    def _list_page(self, request: HttpRequest, results: list[Result]) -> HttpResponse:
        config = forms.config_for(forms.last_folder())
        rows, problems = hub.rows()
        if "X-Console-Poll" not in request.headers:
            rows = hub.without_expired(rows, config.cleanup_days)
        return self.page(
            request,
            "threads/list",
            "Threads",
            lines=_lines(rows),
            waiting=sum(row.status.state == State.BLOCKED for row in rows),
            problems=[storable(problem) for problem in (*config.problems, *problems)],
            runs=choice.remembered(config),
            **_after(request, results),
        )

    @route("start/", needs="run")
    def add_page(self, request: HttpRequest) -> HttpResponse:
        form = forms.StartForm(posted(request))
        if form.is_valid():
            try:
                thread = in_server.start(request, form.order())
            except (Refused, OSError) as error:
                form.add_error(None, storable(str(error)))
            else:
                form.remember()
                return redirect(ONE, thread.id)
        problems = [storable(problem) for problem in form.config.problems]
        return self.page(request, "threads/start", "Start a thread", form=form, problems=problems)

    @route("<slug:thread_id>/", needs="view", to_post="run")
    def change_page(self, request: HttpRequest, thread_id: str) -> HttpResponse:
        results = _act(request, [thread_id])
        if _announce_if_all_done(request, results):
            return redirect(request.path if thread_id in threads.ids() else LIST)
        try:
            thread = threads.find(thread_id)
            row, screen = hub.ThreadRow(thread, hub.status(thread)), terminal.screen(thread)
        except Refused:
            if results:
                # It was removed while the reply was written, which must not be lost.
                return self._list_page(request, results)
            # The list says what is wrong with a thread that cannot be read.
            raise Http404("There is no such thread.") from None
        [line] = _lines([row])
        return self.page(
            request,
            "threads/thread",
            line["name"].title if line["name"].place else f"Thread {thread.id}",
            line=line,
            screen=storable(screen).rstrip(),
            brief=storable(thread.read(BRIEF)),
            folder=storable(thread.cwd),
            work=_work(thread),
            **_after(request, results),
        )


def _work(thread: Thread) -> dict[str, Any]:
    if not (work := worktrees.work(thread)):
        return {}
    shown = [storable(name) for name in work.changed[:_FILES_SHOWN]]
    return {"branch": storable(work.branch), "files": shown, "count": len(work.changed)}


def _may_run(request: HttpRequest) -> bool:
    return request.user.has_perm("host_app.run_thread")


def _act(request: HttpRequest, thread_ids: list[str]) -> list[Result]:
    """One thread's refusal does not keep the others from their turn."""
    if request.method != "POST":
        return []
    results = []
    for thread_id in dict.fromkeys(thread_ids):
        try:
            results.append(Result(thread_id, _act_on(request, threads.find(thread_id))))
        except losses.WouldLose as question:
            was_listed = request.POST.get("accepted") == thread_id
            again = " It has changed since it was listed." if was_listed else ""
            text = storable(f"Not removed. {question}{again}")
            results.append(Result(thread_id, text, True, tuple(question.lines), question.code))
        except (Refused, OSError) as error:
            results.append(Result(thread_id[:40], storable(str(error)), refused=True))
    return results or [Result("", "Mark at least one thread first.", refused=True)]


def _act_on(request: HttpRequest, thread: Thread) -> str:
    match request.POST.get("action"):
        case "reply":
            return in_server.reply(request, thread, forms.as_typed(request.POST.get("reply", "")))
        case "stop":
            return hub.stop(thread)
        case "remove":
            if request.POST.get("keep") == thread.id:
                return "kept"
            return hub.remove(thread, request.POST.get("discard", ""))
    raise Refused("The action must be reply, stop or remove.")


def _announce_if_all_done(request: HttpRequest, results: list[Result]) -> bool:
    # A redirect would lose a half-written reply.
    has_draft = request.POST.get("action") != "reply" and request.POST.get("reply")
    if not results or has_draft or any(result.tone != "good" for result in results):
        return False
    messages.success(request, " ".join(f"{one.thread_id}: {one.text}." for one in results))
    return True


def _after(request: HttpRequest, results: list[Result]) -> dict[str, Any]:
    """The reply stays in its box, and only the refused rows stay marked."""
    return {
        "may_run": _may_run(request),
        "results": results,
        "marked": {result.thread_id for result in results if result.refused},
        "reply": request.POST.get("reply", ""),
    }


def _name(thread: Thread, session: Session | None) -> Session:
    """Unsaved: a thread is named as a session is, with its own id for the key."""
    place = thread.place(session.project, session.branch) if session else thread.place()
    return Session(key=thread.id, **place)


def _lines(rows: list[hub.ThreadRow]) -> list[dict[str, Any]]:
    sessions = in_server.sessions_of(row.thread for row in rows)
    return [
        {
            "id": row.thread.id,
            "name": _name(row.thread, sessions.get(row.thread.id)),
            "title": storable(row.title),
            "agent": row.thread.agent,
            "model": storable(row.thread.model),
            "by_head": row.thread.depth > 0,
            "started_at": datetime.fromtimestamp(row.thread.created_at, UTC),
            "state": "Idle" if row.status.is_idle else _STATES[row.status.state][0],
            "tone": _STATES[row.status.state][1],
            "blocked_on": row.status.blocked_on,
            "delivery": row.status.delivery,
            "delivery_note": row.status.delivery_note,
            "ended": row.status.ended_at is not None,
            "says": storable(row.status.question or row.status.failure or row.status.summary),
            "session": sessions.get(row.thread.id),
        }
        for row in rows
    ]
