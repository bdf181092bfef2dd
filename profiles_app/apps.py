from typing import Any

from django.apps import AppConfig, apps
from django.contrib.auth.signals import user_logged_in
from django.core.management import call_command
from django.db.models.signals import post_migrate, post_save

from guidance_core.judge.builtin import BUILTIN_PROFILES


class ProfilesConfig(AppConfig):
    name = "profiles_app"
    verbose_name = "Guidance"

    def ready(self) -> None:
        from profiles_app.access import credentials, sign_in_limit

        user_logged_in.connect(sign_in_limit.forgive)
        post_save.connect(credentials.end_outdated_access, sender="auth.User")
        post_migrate.connect(self.add_builtin_profiles, sender=self)
        # After every app, since each app's permissions appear only with its own signal.
        post_migrate.connect(self.prepare_for_operators)

    def prepare_for_operators(self, using: str, **kwargs: Any) -> None:
        from profiles_app.access import roles

        try:
            kwargs.get("apps", apps).get_model("auth", "Group")
        except LookupError:
            return
        roles.keep_in_step(using)
        call_command("createcachetable", database=using, verbosity=0)

    def add_builtin_profiles(self, using: str, **kwargs: Any) -> None:
        """Like Django's permissions, these rows follow the code and come back after a flush."""
        try:
            profile = kwargs.get("apps", apps).get_model(self.label, "Profile")
        except LookupError:
            return
        rows = [profile(id=profile_id) for profile_id in BUILTIN_PROFILES]
        profile.objects.using(using).bulk_create(rows, ignore_conflicts=True)
