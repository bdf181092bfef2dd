"""Finding and saving profiles."""

from profiles_app import documents, mirror
from profiles_app.errors import Refused
from profiles_app.judge.profile import Profile as Definition
from profiles_app.models import Profile
from profiles_app.storage import write_transaction


class UnknownProfile(Refused):
    def __init__(self, profile_id: str) -> None:
        known = ", ".join(Profile.objects.order_by("id").values_list("id", flat=True))
        super().__init__(f'Unknown profile "{profile_id[:80]}". Known profiles: {known}.')


def find(name: str) -> Definition:
    """The profile that a person or an agent means by this name, in any letter case."""
    profile_id = name.strip().lower()
    if not documents.is_id(profile_id):
        raise UnknownProfile(name)
    try:
        return Profile.definition_of(profile_id)
    except Profile.DoesNotExist:
        raise UnknownProfile(name) from None


def save(definition: Definition) -> Profile:
    """Create or replace a custom profile."""
    with write_transaction():
        profile, _ = Profile.objects.update_or_create(
            id=definition.id, defaults={"document": documents.dump(definition)}
        )
        mirror.write_on_commit()
    return profile
