"""The roles that an operator can have. Each is a Django group that follows this table."""

from dataclasses import dataclass

from django.contrib.auth.models import Group, Permission
from django.db.models import Q

CONSOLE_APPS = ("ledger_app", "profiles_app", "host_app")


@dataclass(frozen=True)
class Role:
    group: str
    label: str
    help: str
    # Beyond viewing, which every role may do.
    rights: tuple[str, ...] = ()


ROLES = (
    Role(
        "Viewers",
        "View",
        "Read sessions, pending changes, profiles, callers, the ledger and Effect.",
    ),
    Role(
        "Confirmers",
        "Confirm",
        "View, decide a pending change, change a session's profile or tier, post its outcome, "
        "and mark a row as wrong.",
        ("confirm_pendingchange", "change_session", "mark_intervention"),
    ),
    Role(
        "Editors",
        "Edit",
        "View, add, change and delete profiles, change or revoke callers, and mark a row as wrong.",
        ("add_profile", "change_profile", "delete_profile", "change_caller", "mark_intervention"),
    ),
    Role(
        "Runners",
        "Run agents",
        "View, read threads' briefs and screens, and start, type into, stop and remove them. "
        "That can run any command on the server's machine.",
        ("view_thread", "run_thread"),
    ),
)


def keep_in_step(using: str) -> None:
    rights = Permission.objects.using(using).filter(content_type__app_label__in=CONSOLE_APPS)
    # Threads hold briefs and screens, which are private.
    viewing = Q(codename__startswith="view_") & ~Q(content_type__app_label="host_app")
    for role in ROLES:
        group, _ = Group.objects.using(using).get_or_create(name=role.group)
        group.permissions.set(rights.filter(viewing | Q(codename__in=role.rights)))
