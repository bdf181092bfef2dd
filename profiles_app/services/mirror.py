"""CONDENSATE_PROFILES_PATH: custom profiles and live assignments, mirrored in a JSON file."""

import hashlib
import json
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import locks
from django.db import Error, connection, transaction
from django.utils import timezone
from rest_framework import serializers

from guidance_core import documents
from guidance_core.judge import assign_task
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private
from profiles_app import models
from profiles_app.access.caller_names import check_caller_name
from profiles_app.db.storage import write_transaction
from profiles_app.models import (
    ASSIGNMENT_LIFETIME,
    MAX_KEY_LENGTH,
    TIERS,
    Assignment,
    Caller,
    Trigger,
)
from profiles_app.services import sessions, tasks

logger = logging.getLogger(__name__)

# Up to this size a change waits for the file. A larger one is written behind, by a thread.
SMALL_BYTES = 16 * 1024
# Changes within this time share a write. It must end well before a shutdown's patience does.
GATHER_SECONDS = 0.5
# Held from a change until a thread is about to read the database for it.
_SCHEDULED = threading.Lock()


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
    with write_transaction():
        if not models.Profile.objects.custom().exists() and not Assignment.objects.exists():
            contents = _read(path)
            _restore(contents)
            if contents.profiles or contents.assignments:
                return
    _write(path)


def write_on_commit() -> None:
    if path := settings.CONDENSATE_PROFILES_PATH:
        transaction.on_commit(lambda: _write_now_or_soon(path), robust=True)


def _write_now_or_soon(path: Path) -> None:
    size = 0
    with suppress(OSError):
        size = path.stat().st_size
    if size <= SMALL_BYTES:
        _write_or_log(path)
    elif _SCHEDULED.acquire(blocking=False):
        # No daemon, so that the process ends only once the file has the last change.
        writer = threading.Thread(target=_write_soon, args=[path], name="mirror", daemon=False)
        try:
            writer.start()
        except RuntimeError:
            _SCHEDULED.release()
            raise


def _write_soon(path: Path) -> None:
    time.sleep(GATHER_SECONDS)
    _SCHEDULED.release()
    try:
        _write_or_log(path)
    except Error:
        logger.exception("CONDENSATE_PROFILES_PATH was not written. The database has the change.")
    finally:
        connection.close()


def _write_or_log(path: Path) -> None:
    try:
        _write(path)
    except BadMirror as error:
        logger.error("%s The database has the change.", error)


@contextmanager
def _turn() -> Iterator[IO[str]]:
    """Without it, an older snapshot could be the last to reach the file.

    The lock's own file has the digest of the last snapshot, which needs no checking again.
    """
    with (home.home() / "profiles_file.lock").open("a+") as file:
        locks.lock(file, locks.LOCK_EX)
        file.seek(0)
        yield file


def _write(path: Path) -> None:
    try:
        with _turn() as last_digest:
            if not path.is_file() or _digest(path.read_bytes()) != last_digest.read():
                # A file that does not parse may be somebody's half-finished edit.
                _read(path)
            text = json.dumps(_snapshot(), indent=2, ensure_ascii=False) + "\n"
            write_private(path, text)
            last_digest.truncate(0)
            last_digest.write(_digest(text.encode(errors="surrogateescape")))
    except OSError as error:
        raise BadMirror(path, f"it cannot be written: {error.strerror}") from None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _snapshot() -> dict[str, Any]:
    live = Assignment.objects.filter(assigned_at__gt=timezone.now() - ASSIGNMENT_LIFETIME)
    # Plain values, since models and a serializer cost several times as much.
    assignments = list(
        live.order_by("pk").values_list(
            "session__caller__name", "session__key", "profile_id", "tier", "trigger", "assigned_at"
        )
    )
    profiles = {row.id: row for row in models.Profile.objects.live().order_by("id")}
    return {
        "profiles": [
            documents.dump_over(row.document, row.definition)
            for row in profiles.values()
            if row.document
        ],
        "assignments": [
            {
                "caller": caller,
                "session": key,
                "profile": profile,
                "tier": tier,
                "trigger": trigger,
                "assigned_at": at.isoformat().replace("+00:00", "Z"),
            }
            for caller, key, profile, tier, trigger, at in assignments
            # One that was made while its profile was being deleted would make the file unreadable.
            if profile in profiles
        ],
    }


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
            check_caller_name(assignment["session"]["caller"]["name"])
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
        earlier = session.state
        state = assign_task(earlier, sessions.settle(session, now), asked_at=now.timestamp())
        tasks.save(session, state, earlier.record, now)
        session.save()
        Assignment.objects.update_or_create(session=session, defaults=entry)
