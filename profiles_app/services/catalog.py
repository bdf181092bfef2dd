"""Finding, saving and deleting profiles. Every change leaves a revision."""

from collections.abc import Iterable, Mapping
from typing import Literal

from django.utils import timezone

from guidance_core import documents
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.profile import Profile
from guidance_core.lib.errors import Conflict, Refused
from profiles_app import models
from profiles_app.db.storage import write_transaction
from profiles_app.models import ASSIGNMENT_LIFETIME, PendingChange
from profiles_app.models.profiles import MAX_SAVED_BY_LENGTH
from profiles_app.services import mirror

Effect = Literal["created", "replaced", "unchanged"]

_MOST_NAMED = 30


class UnknownProfile(Refused):
    def __init__(self, profile_id: str) -> None:
        known = _some(models.Profile.objects.live().order_by("id").values_list("id", flat=True))
        super().__init__(f'Unknown profile "{profile_id[:80]}". Known profiles: {known}.')


class Taken(Conflict):
    def __init__(self, profile_id: str) -> None:
        super().__init__(f'A profile with the id "{profile_id}" exists already.')


class Outdated(Conflict):
    def __init__(self, profile: models.Profile) -> None:
        super().__init__(f'"{profile.id}" was changed meanwhile, so nothing was saved.')
        self.profile = profile


class CustomIds:
    """Costs a query only when it is asked about an id."""

    def __contains__(self, name: object) -> bool:
        return models.Profile.objects.live().custom().filter(pk=name).exists()


def find(name: str) -> Profile:
    """The profile that a person or an agent means by this name, in any letter case."""
    profile_id = name.strip().lower()
    if profile_id in BUILTIN_PROFILES:
        return models.Profile.definition_of(profile_id)
    if documents.is_id(profile_id) and (row := models.Profile.objects.live().filter(pk=profile_id)):
        return row[0].definition
    raise UnknownProfile(name)


def differs(definition: Profile) -> bool:
    """Whether saving it would change anything."""
    row = models.Profile.objects.live().filter(pk=definition.id).first()
    return row is None or documents.dump(row.definition) != documents.dump(definition)


def credit(name: str, how: str) -> str:
    """Who saved a version, and by what way. A long name gives way, so that the way is kept."""
    return f"{name[: MAX_SAVED_BY_LENGTH - len(how) - 3]} ({how})"


def create(definition: Profile, saved_by: str) -> models.Profile:
    with write_transaction():
        return _store(definition, saved_by, may_replace=False)[0]


def save(definition: Profile, saved_by: str = "", *, version: int | None = None) -> models.Profile:
    """Create or replace a custom profile; given a version, only if that is still the latest."""
    with write_transaction():
        return _store(definition, saved_by, version=version)[0]


def save_all(
    definitions: Iterable[Profile],
    saved_by: str,
    *,
    may_replace: bool = True,
    versions: Mapping[str, int] | None = None,
) -> dict[str, Effect]:
    """Save all of them or none; given versions, only if those are still the latest."""
    # Locking in one order keeps two imports from waiting for each other.
    ordered = sorted(definitions, key=lambda definition: definition.id)
    with write_transaction():
        effects = {
            definition.id: _store(
                definition,
                saved_by,
                may_replace=may_replace,
                version=(versions or {}).get(definition.id),
                mirrored=False,
            )[1]
            for definition in ordered
        }
        mirror.write_on_commit()
    return effects


def _store(
    definition: Profile,
    saved_by: str,
    *,
    may_replace: bool = True,
    version: int | None = None,
    mirrored: bool = True,
) -> tuple[models.Profile, Effect]:
    document = documents.dump(definition)
    profile, is_new = models.Profile.objects.select_for_update().get_or_create(
        id=definition.id, defaults={"document": document}
    )
    exists = not is_new and profile.deleted_at is None
    if exists and not may_replace:
        raise Taken(profile.id)
    if exists and documents.dump(profile.definition) == document:
        return profile, "unchanged"
    if version is not None and version != profile.version:
        raise Outdated(profile)
    profile.revise(definition, saved_by)
    if mirrored:
        mirror.write_on_commit()
    return profile, "replaced" if exists else "created"


def uses(profile: models.Profile) -> list[str]:
    """What keeps a profile from being deleted, a sentence for each kind."""
    live = profile.assignments.filter(assigned_at__gt=timezone.now() - ASSIGNMENT_LIFETIME)
    waiting = PendingChange.objects.waiting().filter(profile=profile)
    users = {
        "It is the default profile of": profile.default_for.values_list("name", flat=True),
        "It is assigned to": live.values_list("session__key", flat=True),
        "A waiting change asks for it for": waiting.values_list("session__key", flat=True),
    }
    return [f"{use}: {_some(sorted(names))}." for use, names in users.items() if names]


def delete(profile_id: str, deleted_by: str) -> None:
    with write_transaction():
        profile = (
            models.Profile.objects.live().custom().select_for_update().filter(pk=profile_id).first()
        )
        if profile is None:
            raise Refused(f'There is no custom profile "{profile_id}".')
        if reasons := uses(profile):
            raise Conflict(f'"{profile_id}" is in use. {" ".join(reasons)}')
        profile.revise(None, deleted_by)
        models.Session.objects.filter(project_profile=profile_id).update(project_profile="")
        mirror.write_on_commit()


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _MOST_NAMED} more" if len(listed) > _MOST_NAMED else ""
    return ", ".join(listed[:_MOST_NAMED]) + more
