from typing import Any

from django import forms
from django.contrib.auth import authenticate, password_validation
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.models import Group, User
from django.contrib.auth.validators import UnicodeUsernameValidator

from ledger_app.forms import EditForm, PlainForm
from profiles_app.access import credentials, password_reset
from profiles_app.access.roles import ROLES


class RightsForm(EditForm):
    is_superuser = forms.BooleanField(
        label="Administer",
        required=False,
        help_text="All of the above, and add operators and callers.",
    )
    is_active = forms.BooleanField(
        label="May sign in",
        required=False,
        help_text="Clear this to shut the operator out at once. Past decisions keep the name.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for role in ROLES:
            self.fields[role.group] = forms.BooleanField(
                label=role.label, required=False, help_text=role.help
            )
        self.order_fields(["username", *(role.group for role in ROLES)])

    @staticmethod
    def initial_for(user: User) -> dict[str, bool]:
        groups = {group.name: True for group in user.groups.all()}
        return groups | {"is_superuser": user.is_superuser, "is_active": may_sign_in(user)}

    def apply_to(self, user: User) -> None:
        if user.last_login and not may_sign_in(user):
            # Whatever shut them out may have left their sign-ins in place.
            credentials.end_sign_ins(user)
        user.is_superuser = self.cleaned_data["is_superuser"]
        user.is_active = self.cleaned_data.get("is_active", True)
        user.is_staff = True
        user.save(update_fields=["is_superuser", "is_active", "is_staff"])
        for group in Group.objects.filter(name__in=[role.group for role in ROLES]):
            (user.groups.add if self.cleaned_data[group.name] else user.groups.remove)(group)


class NewOperatorForm(RightsForm):
    username = UsernameField(
        label="Name",
        max_length=150,
        validators=[UnicodeUsernameValidator()],
        help_text="Used to sign in, and shown beside this operator's decisions.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["is_active"]

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError(f'There is an operator "{name}" already.')
        return name


def _password(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, help_text=help_text)


class PasswordForm(PlainForm):
    current = _password(
        "Current password",
        "current-password",
        "Forgot it? Open a one-time link, then come back here within "
        f"{password_reset.MINUTES} minutes.",
    )
    password = _password(
        "New password", "new-password", "At least 8 characters, and not a common password."
    )
    again = _password("New password again", "new-password")

    def __init__(self, *args: Any, user: User, ask_current: bool) -> None:
        super().__init__(*args)
        self.user = user
        if not ask_current:
            del self.fields["current"]

    def clean_current(self) -> None:
        # Through the backend, so that wrong guesses here count against the limit too.
        if not authenticate(username=self.user.username, password=self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your current password.")

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        password_validation.validate_password(password, self.user)
        return password

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


def may_sign_in(user: User) -> bool:
    return user.is_active and user.is_staff
