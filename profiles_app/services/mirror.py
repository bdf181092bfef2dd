"""CONDENSATE_PROFILES_PATH: custom profiles and live assignments, mirrored in a JSON file."""

import json
import logging
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from rest_framework import serializers

from guidance_core import documents
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private
from profiles_app import models
from profiles_app.access import credentials
from profiles_app.db.storage import write_transaction
from profiles_app.models import (
    ASSIGNMENT_LIFETIME,
    MAX_KEY_LENGTH,
    TIERS,
    Assignment,
    Caller,
    Trigger,
)
from profiles_app.services import sessions

logger = logging.getLogger("profiles_app.mirror")

# Without it, an older snapshot could be the last to reach the file.
_WRITER = threading.Lock()


class _AssignmentEntry(serializers.Serializer[Any]):
    caller = serializers.CharField(source="session.caller.name", max_length=64)
    session = serializers.CharField(
        source="session.key", max_length=MAX_KEY_LENGTH, trim_whitespace=False
    )
    profile = serializers.CharField(source="profile_id")
    tier = serializers.ChoiceField(TIERS)
    trigger = serializers.ChoiceField(Trigger.values)
    assigned_at = serializers.DateTimeField()


@dataclass(frozen=True)
class _Contents:
    profiles: list[models.Profile]
    assignments: list[dict[str, Any]]


class BadMirror(Refused):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(
            f"CONDENSATE_PROFILES_PATH ({path}): {fault.rstrip('.')}. "
            "The file was left as it is; mend it or move it away."
        )


def start() -> None:
    """Fill an empty database from the file, or else bring the file up to date."""
    path = settings.CONDENSATE_PROFILES_PATH
    if path is None:
        return
    contents = _read(path)
    with write_transaction():
        if not models.Profile.objects.custom().exists() and not Assignment.objects.exists():
            _restore(contents)
            if contents.profiles or contents.assignments:
                return
    _write(path)


def write_on_commit() -> None:
    if path := settings.CONDENSATE_PROFILES_PATH:
        transaction.on_commit(lambda: _write_or_log(path), robust=True)


def _write_or_log(path: Path) -> None:
    try:
        _write(path)
    except BadMirror as error:
        logger.error("%s The database has the change.", error)


def _write(path: Path) -> None:
    with _WRITER:
        # A file that does not parse may be somebody's half-finished edit.
        _read(path)
        profiles = models.Profile.objects.live().custom().order_by("id")
        live = Assignment.objects.filter(assigned_at__gt=timezone.now() - ASSIGNMENT_LIFETIME)
        # One that was made while its profile was being deleted would make the file unreadable.
        live = live.filter(profile__deleted_at__isnull=True)
        live = live.select_related("session__caller").defer("session__state_json").order_by("pk")
        snapshot = {
            "profiles": [
                documents.dump_over(row.document or {}, row.definition) for row in profiles
            ],
            "assignments": _AssignmentEntry(live, many=True).data,
        }
        try:
            write_private(path, json.dumps(snapshot, indent=2, ensure_ascii=False) + "\n")
        except OSError as error:
            raise BadMirror(path, f"it cannot be written: {error.strerror}") from None


def _read(path: Path) -> _Contents:
    try:
        raw = path.read_bytes()
        return _parse(json.loads(raw) if raw.strip() else {})
    except FileNotFoundError:
        return _Contents([], [])
    except OSError as error:
        raise BadMirror(path, f"it cannot be read: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadMirror(path, f"it is not JSON: {error}") from None
    except ValueError as error:
        raise BadMirror(path, str(error)) from None


def _parse(data: object) -> _Contents:
    if not (
        isinstance(data, dict)
        and data.keys() <= {"profiles", "assignments"}
        and all(isinstance(entries, list) for entries in data.values())
    ):
        raise ValueError('it must be an object with two lists, "profiles" and "assignments"')
    profiles: dict[str, models.Profile] = {}
    for number, document in enumerate(data.get("profiles", []), 1):
        try:
            profile = documents.parse_stored(json.dumps(document))
        except documents.InvalidProfile as error:
            raise ValueError(f"profile {number}: {error}") from None
        if profile.id in profiles:
            raise ValueError(f'profile {number}: the id "{profile.id}" is used twice')
        profiles[profile.id] = models.Profile(id=profile.id, document=document)
    reader = _AssignmentEntry()
    assignments = []
    for number, entry in enumerate(data.get("assignments", []), 1):
        try:
            assignment = reader.run_validation(entry)
            credentials.check_caller_name(assignment["session"]["caller"]["name"])
            sessions.check_key(assignment["session"]["key"])
        except serializers.ValidationError as error:
            raise ValueError(f"assignment {number}: {json.dumps(error.detail)}") from None
        except Refused as error:
            raise ValueError(f"assignment {number}: {error}") from None
        if assignment["profile_id"] not in profiles.keys() | BUILTIN_PROFILES.keys():
            raise ValueError(f"assignment {number}: unknown profile {assignment['profile_id']!r}")
        assignments.append(assignment)
    return _Contents(list(profiles.values()), assignments)


def _restore(contents: _Contents) -> None:
    for profile in contents.profiles:
        profile.revise(profile.definition, "CONDENSATE_PROFILES_PATH")
    for entry in contents.assignments:
        named = entry.pop("session")
        # The file holds no tokens: `condensate token create` gives such a caller a new one.
        caller, _ = Caller.objects.get_or_create(name=named["caller"]["name"])
        session = sessions.lock(caller, named["key"])
        session.profile_id, session.tier = entry["profile_id"], entry["tier"]
        session.assigned_until = entry["assigned_at"] + ASSIGNMENT_LIFETIME
        now = timezone.now()
        sessions.update_proof(session, sessions.settle(session, now), session.state, now)
        session.save()
        Assignment.objects.update_or_create(session=session, defaults=entry)
