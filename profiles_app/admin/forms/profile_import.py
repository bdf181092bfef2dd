"""An import, held back while an operator looks at the changes that it would undo."""

from dataclasses import dataclass
from typing import Any, Self

from django.core import signing

from guidance_core import documents, judge
from profiles_app.admin.display import profile_words as words
from profiles_app.models import Profile

_SALT = "profile-import"


@dataclass(frozen=True)
class Import:
    definitions: list[judge.profile.Profile]
    # By id, the version that would be replaced: 0 for a new profile.
    versions: dict[str, int]

    @classmethod
    def of(cls, definitions: list[judge.profile.Profile]) -> Self:
        stored = dict(Profile.objects.values_list("id", "version"))
        return cls(definitions, {one.id: stored.get(one.id, 0) for one in definitions})

    @classmethod
    def unpack(cls, packed: str) -> Self:
        found, versions = signing.loads(packed, salt=_SALT)
        return cls([documents.parse(document) for document in found], versions)

    def pack(self) -> str:
        """For a hidden field, since a page cannot send the same files again."""
        dumped = [documents.dump(definition) for definition in self.definitions]
        return signing.dumps([dumped, self.versions], salt=_SALT, compress=True)

    def conflicts(self, username: str) -> list[dict[str, Any]]:
        """A file does not say which version it began from.

        So it may undo any save of somebody else's, and it does undo one if it is an old version.
        """
        mine = (username, f"{username} (import)")
        found = []
        for definition in self.definitions:
            if not self.versions[definition.id]:
                continue
            profile = Profile.objects.get(pk=definition.id)
            changes = words.changes(profile.definition, definition)
            revisions = list(profile.revisions.order_by("-version"))
            if profile.deleted_at:
                undoes = bool(revisions) and revisions[0].saved_by not in mine
            else:
                document = documents.dump(definition)
                undoes = bool(changes) and any(
                    one.saved_by not in mine or one.document == document for one in revisions
                )
            if undoes:
                found.append({"profile": profile, "revision": revisions[0], "changes": changes})
        return found
