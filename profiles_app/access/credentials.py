"""Callers' tokens and operators' sign-in links. Only their hashes are stored."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from guidance_core.lib.errors import Refused
from ledger_app.writing import storable
from profiles_app.access.caller_names import check_caller_name
from profiles_app.db import statements
from profiles_app.db.storage import write_transaction
from profiles_app.models import Caller, SignInLink
from profiles_app.services import consent

LINK_LIFETIME = timedelta(hours=1)
FIRST_OPERATOR = "operator"


def hash_secret(secret: str) -> str:
    # The secrets are 256 random bits, so a slow hash would add nothing but time.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def check_no_twin(name: str) -> None:
    """A search ignores case, and so does a reader. A pair that is stored already may stay."""
    names = list(Caller.objects.values_list("name", flat=True))
    twins = [other for other in names if other.casefold() == name.casefold()]
    if twins and name not in twins:
        raise Refused(
            f'"{name}" differs from the caller "{twins[0]}" only in case. Choose another name.'
        )


def create_token(name: str, token: str = "") -> str:
    """Give a new or revoked caller a token. A revoked caller gets its sessions back with it."""
    check_caller_name(name)
    token = token or f"cnd_{secrets.token_urlsafe(32)}"
    with write_transaction():
        check_no_twin(name)
        caller, _ = Caller.objects.select_for_update().get_or_create(name=name)
        if caller.token_hash:
            raise Refused(
                f'The caller "{name}" has a token already. '
                f"To replace it, first run: condensate token revoke {name}"
            )
        caller.token_hash, caller.revoked_at = hash_secret(token), None
        caller.save()
    return token


def revoke_token(name: str, operator: str = "") -> None:
    callers = Caller.objects.filter(name=storable(name))
    if not callers.update(token_hash=None, revoked_at=timezone.now()):
        known = ", ".join(Caller.objects.order_by("name").values_list("name", flat=True))
        raise Refused(f"There is no caller {name!r}. Known callers: {known or 'none'}.")
    # In a transaction of its own: an event may hold a session's lock and wait for the caller's.
    consent.close_for(callers.get(), operator)


def caller_with(token: str) -> Caller | None:
    return statements.find(Caller, token_hash=hash_secret(token))


def create_sign_in_link(username: str | None = None) -> str:
    """Return a link's secret. With no name it is for the oldest superuser, made if need be."""
    now = timezone.now()
    secret = secrets.token_urlsafe(32)
    with write_transaction():
        user = _operator(username)
        SignInLink.objects.filter(expires_at__lte=now).delete()
        SignInLink.objects.create(
            user=user, secret_hash=hash_secret(secret), expires_at=now + LINK_LIFETIME
        )
    return secret


def _operator(username: str | None) -> User:
    if not User.objects.filter(is_superuser=True).exists():
        rights = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
        User.objects.get_or_create(username=FIRST_OPERATOR, defaults=rights)
    operators = User.objects.filter(is_active=True, is_staff=True).order_by("pk")
    if username is None:
        user = operators.filter(is_superuser=True).first()
    else:
        user = operators.filter(username=storable(username)).first()
    if user is None:
        wanted = "superuser" if username is None else f"operator {username!r}"
        known = ", ".join(operators.values_list("username", flat=True))
        raise Refused(f"There is no active {wanted}. Known operators: {known or 'none'}.")
    return user


def owner_of_sign_in_link(secret: str) -> User | None:
    """Whom the link would sign in. Asking does not spend it."""
    links = SignInLink.objects.filter(
        secret_hash=hash_secret(secret), expires_at__gt=timezone.now(), user__is_active=True
    )
    link = links.select_related("user").first()
    return link.user if link else None


def redeem_sign_in_link(secret: str) -> User | None:
    user = owner_of_sign_in_link(secret)
    # Of two requests at once, only one deletes the row.
    if user and SignInLink.objects.filter(secret_hash=hash_secret(secret)).delete()[0]:
        return user
    return None


def end_sign_ins(user: User) -> None:
    # Django only ignores an inactive user's sessions, so they would work again on reactivation.
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def end_outdated_access(instance: User, created: bool, **kwargs: Any) -> None:
    """Follows every save of a user, so that `manage.py changepassword` counts too."""
    shut_out = not (created or (instance.is_active and instance.is_staff))
    if shut_out:
        end_sign_ins(instance)
    # Django's own sign of a new password, which a mere upgrade of the hash does not set.
    if shut_out or getattr(instance, "_password", None) is not None:
        SignInLink.objects.filter(user=instance).delete()
