"""Profiles, and each saved version of a custom one."""

import json
from dataclasses import replace

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

from guidance_core import documents, judge
from guidance_core.judge.builtin import BUILTIN_PROFILES

MAX_SAVED_BY_LENGTH = 150


class ProfileQuerySet(models.QuerySet["Profile"]):
    def live(self) -> "ProfileQuerySet":
        """Those that can be listed or chosen. A past session may still name any other."""
        return self.filter(deleted_at__isnull=True)

    def custom(self) -> "ProfileQuerySet":
        return self.filter(document__isnull=False)


class Profile(models.Model):
    id = models.CharField(primary_key=True, max_length=documents.MAX_ID_LENGTH)
    # Null for a built-in profile, whose row exists only for foreign keys to point at.
    document = models.JSONField(null=True)
    updated_at = models.DateTimeField(auto_now=True)
    # Counts saves, so that a form opened before another's save cannot overwrite it.
    version = models.PositiveIntegerField(default=0)
    # Past sessions and decisions still name a deleted profile, so its row stays.
    deleted_at = models.DateTimeField(null=True, blank=True)

    objects = ProfileQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="builtin_ids_are_reserved",
                condition=Q(id__in=sorted(BUILTIN_PROFILES), document__isnull=True)
                | ~Q(id__in=sorted(BUILTIN_PROFILES)) & Q(document__isnull=False),
            ),
            models.CheckConstraint(name="profile_id_is_lower_case", condition=Q(id=Lower("id"))),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def builtin(self) -> bool:
        return self.id in BUILTIN_PROFILES

    @property
    def definition(self) -> judge.profile.Profile:
        if self.builtin:
            return self.definition_of(self.id)
        return documents.parse_stored(json.dumps(self.document))

    @classmethod
    def definition_of(cls, profile_id: str) -> judge.profile.Profile:
        """Costs no query for a built-in profile."""
        if builtin := BUILTIN_PROFILES.get(profile_id):
            return replace(builtin, tier=settings.CONDENSATE_CONSENT_TIER)
        return cls.objects.get(pk=profile_id).definition

    def revise(self, definition: judge.profile.Profile | None, saved_by: str) -> None:
        """Save the next version, or with None delete it. The row must be locked, or new."""
        earlier = None if self.deleted_at else self.document
        document = documents.dump_over(earlier or {}, definition) if definition else None
        self.document = document or self.document
        self.deleted_at = None if document else timezone.now()
        self.version += 1
        self.save()
        self.revisions.create(
            version=self.version, document=document, saved_by=saved_by[:MAX_SAVED_BY_LENGTH]
        )


class ProfileRevision(models.Model):
    """A custom profile as one save left it."""

    profile = models.ForeignKey(Profile, models.CASCADE, related_name="revisions")
    version = models.PositiveIntegerField()
    # Null for the revision that deleted it.
    document = models.JSONField(null=True)
    saved_by = models.CharField(max_length=MAX_SAVED_BY_LENGTH, blank=True)
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(name="one_revision_per_version", fields=["profile", "version"])
        ]

    def __str__(self) -> str:
        return f"{self.profile_id}, version {self.version}"
