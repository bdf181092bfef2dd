from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate

from profiles_app.judge.builtin import BUILTIN_PROFILES


class ProfilesConfig(AppConfig):
    name = "profiles_app"
    verbose_name = "Guidance"

    def ready(self) -> None:
        post_migrate.connect(self.add_builtin_profiles, sender=self)

    def add_builtin_profiles(self, using: str, **kwargs: Any) -> None:
        """Like Django's permissions, these rows follow the code and come back after a flush."""
        try:
            profile = kwargs.get("apps", apps).get_model(self.label, "Profile")
        except LookupError:
            return
        rows = [profile(id=profile_id) for profile_id in BUILTIN_PROFILES]
        profile.objects.using(using).bulk_create(rows, ignore_conflicts=True)
