"""The JSON Schemas of the API's bodies and answers."""

from typing import Any

from guidance_core import documents
from guidance_core.judge.prose import MAX_ITEMS
from guidance_core.judge.rules import SWITCHES
from ledger_app.models import Outcome
from profiles_app.models import MAX_KEY_LENGTH, TIERS, Proof, Status, Trigger

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}
NUMBER: Schema = {"type": "integer"}
OBJECT: Schema = {"type": "object"}
TIME = TEXT | {"format": "date-time"}
KEY = TEXT | {"minLength": 1, "maxLength": MAX_KEY_LENGTH, "examples": ["fix-login"]}
_ID = TEXT | {"pattern": f"^[A-Za-z0-9][A-Za-z0-9_-]{{0,{documents.MAX_ID_LENGTH - 1}}}$"}
_WORDS = TEXT | {"maxLength": documents.MAX_TEXT_LENGTH}


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def one_of(*values: str) -> Schema:
    return TEXT | {"enum": list(values)}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def _list(item: Schema, **limits: int) -> Schema:
    return {"type": "array", "items": item, **limits}


def record(fields: dict[str, Schema], *, closed: bool = True) -> Schema:
    """An object. A field whose name ends in "?" is optional."""
    return OBJECT | {
        "properties": {name.removesuffix("?"): schema for name, schema in fields.items()},
        "required": [name for name in fields if not name.endswith("?")],
        "additionalProperties": not closed,
    }


def page(name: str) -> Schema:
    return record({"results": _list(ref(name)), "next": _or_null(TEXT)})


_NOTE = {"id": _ID, "on": one_of(*documents.NOTE_TARGETS), "pattern": _WORDS, "text": _WORDS}
_PROFILE = {
    "id": _ID | {"examples": ["release"]},
    "description?": _WORDS,
    "tier?": one_of(*TIERS),
    **{f"{name}?": FLAG | {"description": meaning} for name, meaning in SWITCHES.items()},
    "bash_output_lines?": _or_null(NUMBER | {"minimum": 1}),
    "checklist?": _or_null(_list(record({"id": _ID, "label": _WORDS}), maxItems=MAX_ITEMS)),
    "check_commands?": _list(_WORDS, maxItems=documents.MAX_ENTRIES),
    "notes?": _list(record(_NOTE), maxItems=documents.MAX_ENTRIES),
    "hold_out_percent?": NUMBER | {"minimum": 0, "maximum": 100},
    "hold_out_signal?": TEXT,
    "builtin?": FLAG | {"readOnly": True},
}
_EVENT = {
    "hook_event_name": TEXT | {"examples": ["UserPromptSubmit", "PostToolUse", "Stop"]},
    "session_id": KEY,
    "cwd?": TEXT,
    "prompt?": TEXT | {"examples": ["profile: bugfix"]},
    "tool_use_id?": TEXT,
    "tool_name?": TEXT | {"examples": ["bash", "edit", "todo"]},
    "tool_input?": record({"command?": TEXT, "path?": TEXT, "todos?": _list(OBJECT)}, closed=False),
    "tool_response?": {"description": "For bash: output, exit_code and duration_ms."},
    "last_assistant_message?": _or_null(TEXT),
}
_HOOK_ANSWER = {
    "hookSpecificOutput?": record({"hookEventName": TEXT, "additionalContext": TEXT}),
    "decision?": TEXT,
    "reason?": TEXT,
    "systemMessage?": TEXT,
}
_RPC_REQUEST = {
    "jsonrpc?": one_of("2.0"),
    "id?": {"type": ["string", "integer"]},
    "method": TEXT | {"examples": ["initialize", "tools/list", "tools/call"]},
    "params?": OBJECT,
}
_RPC_ANSWER = {
    "jsonrpc": one_of("2.0"),
    "id": {"type": ["string", "integer", "null"]},
    "result?": OBJECT,
    "error?": record({"code": NUMBER, "message": TEXT}),
}
_SET_MODE = {
    "session?": KEY,
    "profile": TEXT | {"examples": ["bugfix"]},
    "reason?": TEXT,
}
_SESSION = {
    **dict.fromkeys(("session", "caller", "engine", "profile"), TEXT),
    "profile_source": one_of("assignment", "caller-default", "default"),
    "tier": one_of(*TIERS),
    "proof": one_of(*Proof.values),
    "missing": _list(TEXT),
    "checklist": _list(record({"id": TEXT, "label": TEXT, "covered": FLAG})),
    "tool_calls": NUMBER,
    "assigned_until": _or_null(TIME),
    "started_at": TIME,
    "last_heard_at": _or_null(TIME),
    "outcome": _or_null(record({"success": FLAG, "posted_at": TIME})),
    "pending": _or_null(record({"id": NUMBER, "profile": TEXT, "url": TEXT})),
}
_MODE_CHANGE = {
    **dict.fromkeys(("old_profile_id", "new_profile_id", "confirmed_by?", "operator?"), TEXT),
    "trigger": one_of(*Trigger.values),
}
_ROW = {
    "id": NUMBER,
    "time": TIME,
    **dict.fromkeys(("caller", "session", "engine", "profile", "hook_event", "signal"), TEXT),
    "kind": one_of("note", "send-back", "record"),
    "outcome": one_of(*Outcome.values),
    "reason": TEXT,
    "text": TEXT,
    "mode_change?": record(_MODE_CHANGE),
}
_CHANGE = {
    "id": NUMBER,
    "status": one_of(*Status.values),
    **dict.fromkeys(("url", "caller", "session", "profile", "reason"), TEXT),
    "trigger": one_of(*Trigger.values),
    "requested_at": TIME,
    "expires_at": TIME,
    "current_profile?": TEXT,
    "widens?": _list(one_of("tier", "checklist")),
    "difference?": OBJECT | {"additionalProperties": record({"old": {}, "new": {}})},
    "fingerprint?": TEXT,
    "stale?": FLAG,
    "decided_by?": TEXT,
    "decided_at?": _or_null(TIME),
    "decision_reason?": TEXT,
}
_ERROR = {
    "status": one_of("error"),
    "error": TEXT,
    "fields?": OBJECT | {"additionalProperties": TEXT},
    "database?": TEXT | {"description": "From /healthz: the kind of fault."},
    "change?": ref("Change"),
}

COMPONENTS = {
    "Event": record(_EVENT, closed=False)
    | {"description": "The fields of the condensate format. Other engines send their own."},
    "HookAnswer": record(_HOOK_ANSWER, closed=False),
    "RpcRequest": record(_RPC_REQUEST, closed=False),
    "RpcAnswer": record(_RPC_ANSWER),
    "SetMode": record(_SET_MODE, closed=False),
    "Session": record(_SESSION),
    "Intervention": record(_ROW),
    "Engine": record({"engine": TEXT, "last_heard_at": _or_null(TIME)}),
    "Profile": record(_PROFILE),
    "Change": record(_CHANGE),
    "Error": record(_ERROR),
}
