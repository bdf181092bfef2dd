"""An import: what it would change, and then the saving of exactly that."""

import json
from dataclasses import dataclass
from typing import Self

from django.core import signing
from django.db.models import F

from guidance_core import documents, judge
from profiles_app.admin.display import profile_running
from profiles_app.admin.display import profile_words as words
from profiles_app.models import Profile, ProfileRevision
from profiles_app.services import catalog

_SALT = "profile-import"


@dataclass(frozen=True)
class Difference:
    id: str
    effect: catalog.Effect
    changes: list[words.Change]
    # The latest save or deletion, which the import may undo.
    revision: ProfileRevision | None
    running: profile_running.Running


@dataclass(frozen=True)
class Import:
    definitions: list[judge.profile.Profile]
    # By id, the version that was compared with: 0 for a new profile.
    versions: dict[str, int]

    @classmethod
    def compare(cls, definitions: list[judge.profile.Profile]) -> tuple[Self, list[Difference]]:
        stored = Profile.objects.in_bulk([definition.id for definition in definitions])
        latest = ProfileRevision.objects.filter(profile__in=stored, version=F("profile__version"))
        revisions = {revision.profile_id: revision for revision in latest.defer("document")}
        running = profile_running.by_profile(stored.keys())
        versions, differences = {}, []
        for new in sorted(definitions, key=lambda definition: definition.id):
            row = stored.get(new.id)
            versions[new.id] = row.version if row else 0
            old = row.definition if row and not row.deleted_at else None
            effect: catalog.Effect = "created"
            reached = profile_running.Running()
            if old and documents.dump(old) == documents.dump(new):
                effect = "unchanged"
            elif old:
                effect, reached = "replaced", running[new.id].under_change(old, new)
            changes = words.changes(old, new)
            differences.append(Difference(new.id, effect, changes, revisions.get(new.id), reached))
        return cls(definitions, versions), differences

    @classmethod
    def unpack(cls, packed: str) -> Self:
        found, versions = signing.loads(packed, salt=_SALT)
        return cls([documents.parse_stored(json.dumps(document)) for document in found], versions)

    def pack(self) -> str:
        """For a hidden field, since a page cannot send the same files again."""
        dumped = [documents.dump(definition) for definition in self.definitions]
        return signing.dumps([dumped, self.versions], salt=_SALT, compress=True)

    def save(self, importer: str, *, may_replace: bool = True) -> dict[str, catalog.Effect]:
        """Raises `catalog.Outdated` if a profile has been saved since it was compared."""
        saved_by = catalog.credit(importer, "import")
        return catalog.save_all(
            self.definitions, saved_by, may_replace=may_replace, versions=self.versions
        )
