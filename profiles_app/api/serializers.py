"""The API's bodies and answers. A profile's are `documents.fields.Document`."""

import re
from typing import Any

from rest_framework import serializers
from rest_framework.fields import (
    BooleanField,
    CharField,
    ChoiceField,
    DateTimeField,
    DictField,
    IntegerField,
    ListField,
    SkipField,
    empty,
)

from guidance_core.findings import STANDINGS, Finding, Ruling
from guidance_core.judge.decisions import Kind
from guidance_core.judge.evidence import VERIFY
from guidance_core.judge.shell import Result, RunKind
from guidance_core.judge.tasks import EDIT, VERIFY_RESULTS
from guidance_core.lib.errors import Refused
from ledger_app.serializers import InterventionSerializer
from ledger_app.words import DEFAULT_CHANGED, EXPIRED, PROFILE_EDITED
from profiles_app.models import TIERS, Proof, Status, Trigger


class Shape(serializers.Serializer[Any]):
    @classmethod
    def read(cls, body: dict[str, Any]) -> dict[str, Any]:
        reader = cls(data=body)
        if not reader.is_valid():
            name, causes = next(iter(reader.errors.items()))
            raise Refused(f'"{name}" {causes[0]}')
        return dict(reader.validated_data)


class Text(CharField):
    """Taken as it is. The stock field reads a number as text, and refuses a NUL in a reason."""

    def run_validation(self, data: Any = empty) -> str:
        if data in (empty, None, ""):
            if self.required:
                raise serializers.ValidationError("is required.")
            return ""
        if not isinstance(data, str):
            raise serializers.ValidationError("must be text.")
        return data


class Flag(BooleanField):
    """Not coerced, since a script that quotes its booleans may mean anything."""

    def run_validation(self, data: Any = empty) -> bool:
        if data is empty and not self.required:
            raise SkipField
        if not isinstance(data, bool):
            raise serializers.ValidationError("must be true or false, without quotes.")
        return data


class Count(IntegerField):
    def __init__(self, *, required: bool = True) -> None:
        super().__init__(min_value=0, max_value=10**9, required=required)

    def run_validation(self, data: Any = empty) -> int:
        if data is empty and not self.required:
            raise SkipField
        if type(data) is not int or not 0 <= data <= 10**9:
            raise serializers.ValidationError("must be a whole number from 0 to 1,000,000,000.")
        return data


class Commit(CharField):
    def run_validation(self, data: Any = empty) -> str:
        if not (isinstance(data, str) and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", data)):
            raise serializers.ValidationError("must be a commit's full hash.")
        return data


class SessionChoice(Shape):
    session = Text(required=False, help_text="Its name, else its id. Defaults to the header.")


class SetMode(SessionChoice):
    profile = Text()
    reason = Text(required=False)


class ModeSet(Shape):
    status = ChoiceField(["applied", "pending"])
    id = IntegerField(required=False)
    url = CharField(required=False)


class Outcome(Shape):
    success = Flag()


class RecordedOutcome(Outcome):
    status = ChoiceField(["recorded"])


class PostedOutcome(Outcome):
    posted_at = DateTimeField(source="outcome_at")
    source = ChoiceField(["posted", "verify"], source="outcome_source")  # type: ignore[assignment]


class Verification(Shape):
    """What `condensate verify` found. No field can hold a test's name or a command."""

    proof = ChoiceField(
        ["proven", "none", "unproven"],
        error_messages=dict.fromkeys(
            ("required", "null", "invalid_choice"), 'must be "proven", "none" or "unproven".'
        ),
    )
    needs_review = Flag(required=False, help_text='True only beside the proof "unproven".')
    base = Commit()
    head = Commit()
    uncommitted = Flag()
    refactor = Flag()
    coarse = Flag()
    passing = Count()
    accepted = Count()
    places = Count(required=False)
    places_held = Count(required=False)
    new_failing = Count(required=False)
    fixed_and_changed = Count(required=False)
    not_loaded = Count(required=False)
    left_out = Count(required=False)
    hollow = Flag(required=False)
    dependencies_changed = Flag(required=False)
    only_nearest = Flag(required=False, help_text="Only the tests nearest the change ran.")

    def get_fields(self) -> dict[str, Any]:
        # An older client, and a row that it left, know fewer kinds of finding.
        return super().get_fields() | {kind.value: Count(required=False) for kind in Finding}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.get("needs_review") and attrs["proof"] != "unproven":
            cause = 'must be false unless "proof" is "unproven".'
            raise serializers.ValidationError({"needs_review": cause})
        return attrs


class RecordedVerification(Shape):
    status = ChoiceField(["recorded"])
    is_outcome = BooleanField(
        help_text="False if a posted outcome stands, or the verdict is no success or failure."
    )


class TaskVerification(Verification):
    base = Commit(allow_blank=True, help_text="At a stop, it may be no commit of the repository.")
    head = Commit(allow_blank=True)
    at_stop = BooleanField(required=False, help_text="The hook ran it, against the task's start.")
    verified_at = DateTimeField()


class Rejection(Shape):
    reason = Text(required=False)


class Confirmation(Rejection):
    fingerprint = Text(required=False)


class Coverage(Shape):
    id = CharField(source="item.id")
    label = CharField(source="item.label")  # type: ignore[assignment]
    covered = BooleanField()
    why = CharField(help_text="What covered it, or why nothing did.")


class WaitingChange(Shape):
    id = IntegerField()
    profile = CharField(source="profile_id")
    url = CharField()


class LastDecision(Shape):
    profile = CharField(source="profile_id")
    status = ChoiceField([Status.CONFIRMED.value, Status.REJECTED.value])
    reason = CharField(source="decision_reason")


class Step(Shape):
    time = DateTimeField()
    kind = ChoiceField(
        [EDIT, VERIFY, *(kind.value for kind in RunKind if kind is not RunKind.SETUP)]
    )
    # A stretch of edits.
    changed = ChoiceField(["source", "test"], required=False)
    edits = IntegerField(required=False)
    # A run, with counts if its output has them.
    result = ChoiceField(sorted({*map(str, Result), *VERIFY_RESULTS.values()}), required=False)
    passed = IntegerField(required=False)
    failed = IntegerField(required=False)
    skipped = IntegerField(required=False)


_RULINGS = ["", *(ruling.value for ruling in Ruling)]
_RULING = "What `verify` made of this code. Empty if the proof rests on what the judge saw."
_STANDING = "The verdict, as every page and command shows it."
_VERIFIED = "Whether the verdict rests on what `verify` ran, and not only on what the judge saw."


class Task(Shape):
    profile = CharField()
    standing = ChoiceField(list(STANDINGS), help_text=_STANDING)
    verified = BooleanField(help_text=_VERIFIED)
    proof = ChoiceField(Proof.values)
    ruling = ChoiceField(_RULINGS, help_text=_RULING)
    missing = ListField(child=CharField())
    items = Coverage(many=True, source="findings")
    only_tests = BooleanField()
    gap = BooleanField()
    started_at = DateTimeField()
    ended_at = DateTimeField(allow_null=True)
    steps = Step(many=True, source="described_steps")
    steps_left_out = IntegerField()
    verification = TaskVerification(allow_null=True, source="described_verification")
    verifications = TaskVerification(many=True, source="described_verifications")


class ListedSession(Shape):
    session = CharField(source="key")
    caller = CharField()
    engine = CharField()
    profile = CharField(source="profile_id", help_text="What its next event is judged under.")
    task_profile = CharField(
        source="task.profile", help_text="What its latest work, and so its proof, came under."
    )
    standing = ChoiceField(list(STANDINGS), source="task.standing", help_text=_STANDING)
    verified = BooleanField(source="task.verified", help_text=_VERIFIED)
    ruling = ChoiceField(_RULINGS, source="task.ruling", help_text=_RULING)
    project = CharField()
    branch = CharField()
    commit = CharField()
    paused = BooleanField()
    proof = ChoiceField(Proof.values, source="task.proof")
    missing = ListField(child=CharField(), source="task.missing")
    skipped = IntegerField(help_text="The tests that were skipped in the runs that prove it.")
    started_at = DateTimeField()
    last_heard_at = DateTimeField(allow_null=True)
    url = CharField()


class Session(ListedSession):
    profile_source = ChoiceField(["assignment", "caller-default", "project", "default"])
    tier = ChoiceField(TIERS)
    verdict = CharField()
    checklist = Coverage(many=True)
    tasks = Task(many=True)
    tool_calls = IntegerField()
    assigned_until = DateTimeField(allow_null=True)
    outcome = PostedOutcome(allow_null=True)
    pending = WaitingChange(allow_null=True)
    last_decision = LastDecision(allow_null=True)


class Change(WaitingChange):
    status = ChoiceField(Status.values)
    caller = CharField(source="session.caller.name")
    session = CharField(source="session.key")
    project = CharField(source="session.project")
    branch = CharField(source="session.branch")
    trigger = ChoiceField(Trigger.values)
    reason = CharField()
    requested_at = DateTimeField()
    expires_at = DateTimeField()
    paused = BooleanField(source="session.paused", help_text="No decision resumes the session.")
    # While it waits.
    current_profile = CharField(source="difference.old.id", required=False)
    widens = ListField(
        source="difference.widens", child=ChoiceField(["tier", "checklist"]), required=False
    )
    difference = DictField(source="difference.fields", child=DictField(), required=False)
    fingerprint = CharField(source="difference.fingerprint", required=False)
    stale = BooleanField(required=False)
    last_decision = LastDecision(required=False, help_text="On the session's earlier change.")
    # Once it does not.
    decided_by = CharField(source="decided.decided_by", required=False)
    decided_at = DateTimeField(source="decided.decided_at", required=False)
    decision_reason = CharField(source="decided.decision_reason", required=False)


class ModeChange(Shape):
    old_profile_id = CharField()
    new_profile_id = CharField()
    trigger = ChoiceField([*Trigger.values, EXPIRED, DEFAULT_CHANGED, PROFILE_EDITED])
    confirmed_by = CharField(required=False)
    operator = CharField(required=False)


class Intervention(InterventionSerializer):
    kind = ChoiceField([kind.value for kind in Kind])
    mode_change = ModeChange(required=False)


class Engine(Shape):
    engine = CharField()
    last_heard_at = DateTimeField(allow_null=True)


class Engines(Shape):
    results = Engine(many=True)
    next = CharField(allow_null=True)


class Error(Shape):
    status = ChoiceField(["error"])
    error = CharField()
    database = CharField(required=False, help_text="From /healthz: the kind of fault.")
    change = Change(required=False)

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute of this name.
        return super().get_fields() | {"fields": DictField(child=CharField(), required=False)}
