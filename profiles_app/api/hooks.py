import logging
import traceback
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import pydantic
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from guidance_core.engines import ADAPTERS, BadPayload, observed
from guidance_core.engines.base import INTRODUCTION_FIELD, SIGNATURE, without_paste_tags
from guidance_core.judge.bounds import MOST_ENTRIES
from guidance_core.judge.events import Stop
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import one_line
from ledger_app.writing import storable
from profiles_app.access.credentials import hash_secret
from profiles_app.api import crowding, modes, openapi, rate_limit, wire
from profiles_app.api.access import CallerAuthentication, bearer_token, caller_of
from profiles_app.db.storage import fault_of
from profiles_app.models import MAX_KEY_LENGTH
from profiles_app.services import gaps, own_calls
from profiles_app.services.incoming import Incoming, Outgoing
from profiles_app.services.judging import Crowded, record_event

logger = logging.getLogger(__name__)
_unjudged = logging.LoggerAdapter(logger, {"counted_as": "unjudged_hooks"})


# These two only describe the route. The adapters read and write each engine's format.
class Event(pydantic.BaseModel):
    """The fields of the condensate format. Other engines send their own."""

    hook_event_name: str = pydantic.Field(examples=["UserPromptSubmit", "PostToolUse", "Stop"])
    session_id: str = pydantic.Field(examples=["fix-login"])
    cwd: str = ""
    prompt: str = pydantic.Field("", examples=["profile: bugfix"])
    tool_use_id: str = ""
    tool_name: str = pydantic.Field("", examples=["bash", "edit", "todo"])
    tool_input: dict[str, object] = pydantic.Field(
        {}, description="command, todos, or path with an optional old_string and new_string."
    )
    tool_response: object = pydantic.Field(None, description="output, exit_code and duration_ms.")
    last_assistant_message: str | None = None
    condensate_introduction: dict[str, object] = pydantic.Field(
        {}, description="With the first event: project, branch, commit and config, each optional."
    )
    condensate_tree: dict[str, object] = pydantic.Field(
        {}, description="At a prompt, a command's end and a stop: root, and changes since the last."
    )
    condensate_verification: dict[str, object] = pydantic.Field(
        {}, description="At a stop: a verification, with optional checks, names and failures."
    )


class HookAnswer(pydantic.BaseModel):
    """A note, a send-back, or {}."""

    hookSpecificOutput: dict[
        Literal["hookEventName", "additionalContext", "suppressOriginalPrompt"], str | bool
    ] = {}
    decision: str = ""
    reason: str = ""
    systemMessage: str = ""
    condensate_verify: list[int] = []


class HookView(APIView):
    authentication_classes = [CallerAuthentication]

    @extend_schema(
        "judge_event",
        [
            OpenApiParameter("engine", str, "path", enum=sorted(ADAPTERS)),
            openapi.SESSION_HEADER,
            openapi.header("Never-Continue", "1: never send the agent back."),
            openapi.header("Off", "1: answer {} and record nothing."),
            openapi.header("Missed", "1: an earlier event of this session was not delivered."),
        ],
        request=Event,
        responses=HookAnswer,
    )
    def post(self, request: Request, engine: str) -> Response:
        """Judge one event, in the engine's own format."""
        adapter = ADAPTERS.get(engine)
        if adapter is None:
            raise exceptions.NotFound(f"Unknown engine. Known engines: {', '.join(ADAPTERS)}.")
        if wire.flag_header(request, "OFF"):
            wire.discard_body(request)
            return Response({})
        raw = wire.read_body(request)
        if crowding.has_too_many_values(raw):
            raise Crowded
        payload = wire.parse_object(raw)
        try:
            hook = adapter.parse(payload)
        except BadPayload as error:
            raise exceptions.ParseError(str(error)) from None
        caller, name = caller_of(request), wire.session_header(request)
        key, event = name or hook.session_id, hook.event
        if event is None:
            if not name and (call := adapter.own_call(payload)):
                rate_limit.spend_for_session(caller, key)
                own_calls.hear(caller, key, call)
            return Response({})
        if isinstance(event, Stop) and (prompts := adapter.scheduled_prompts(payload)):
            event = replace(event, scheduled=tuple(map(without_paste_tags, prompts[:MOST_ENTRIES])))
        event, told = observed.with_observations(event, payload), payload.get(INTRODUCTION_FIELD)
        rate_limit.spend_for_session(caller, key)
        incoming = Incoming(
            event=event,
            is_abandoned=partial(wire.is_abandoned, request),
            engine=engine,
            hook_event=hook.name,
            never_continue=wire.flag_header(request, "NEVER_CONTINUE"),
            client_missed=wire.flag_header(request, "MISSED"),
            introduction=told if isinstance(told, dict) else None,
            may_answer=adapter.answers_prompts,
        )
        judged = record_event(caller, key, incoming)
        if judged.to_verify:
            return Response({observed.REQUEST_FIELD: judged.to_verify})
        notice = _notice(request, judged)
        if judged.is_answered:
            return Response(adapter.answer_prompt(notice))
        answer = adapter.render(hook, judged.decisions, notice)
        return Response(adapter.sign(answer) if judged.is_introduced else answer)

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        response = super().dispatch(request, *args, **kwargs)
        wire.forget_body(self.request)
        return response

    def handle_exception(self, exc: Exception) -> Response:
        _note_drop(self.request, exc)
        if isinstance(exc, exceptions.APIException | Refused):
            return super().handle_exception(exc)
        if isinstance(exc, Crowded):
            _unjudged.error("A hook was not judged: it had too many values, or too many rivals.")
            return Response({})
        if fault := fault_of(exc):
            _unjudged.error("A hook was not judged: the database is %s.", fault.name.lower())
            return Response({})
        # Our fault must not stop the agent. The message may quote a command, so only the type
        # and the frames are logged, whichever formatter the site uses.
        frames = "".join(traceback.format_tb(exc.__traceback__)).rstrip()
        _unjudged.error("A hook was not judged: %s\n%s", type(exc).__name__, frames)
        return Response({})


def _note_drop(request: Request, error: Exception) -> None:
    is_refusal = isinstance(error, exceptions.APIException | Refused)
    was_an_event = (exceptions.ParseError, wire.TooLarge, rate_limit.TooManyRequests)
    token = bearer_token(request)
    if not token or (is_refusal and not isinstance(error, was_an_event)):
        return
    if wire.flag_header(request, "OFF"):
        return
    key = wire.session_of_unread(request)
    # A body that is no event and names no session must not silence all of the caller's.
    is_known = key or not isinstance(error, exceptions.ParseError)
    if is_known and len(key) <= MAX_KEY_LENGTH and storable(key) == key:
        gaps.note_drop(hash_secret(token), key)


def _notice(request: Request, judged: Outgoing) -> str:
    lines = list(judged.notices)
    if change := judged.waiting:
        url = modes.change_url(request, change)
        lines.append(f'the change to "{change.profile_id}" waits for an operator: {url}')
    return "\n".join(SIGNATURE + one_line(line) for line in lines)
