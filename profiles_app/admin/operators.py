"""The Operators page, in place of Django's pages for users and groups."""

from django.contrib import admin, messages
from django.contrib.auth import admin as _stock_pages  # noqa: F401
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import Group, User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from guidance_core.lib.errors import Refused
from ledger_app.forms import origin, posted
from ledger_app.pages import ONE_ROW, GuardedAdmin, route
from ledger_app.paging import numbered
from profiles_app.access import credentials, password_reset, sign_in_limit
from profiles_app.access.roles import ROLES
from profiles_app.admin.forms.operator_forms import (
    NewOperatorForm,
    PasswordForm,
    RightsForm,
    may_sign_in,
)
from profiles_app.db.storage import write_transaction

LIST = "admin:auth_user_changelist"
CHANGE = "admin:auth_user_change"

# The import of `_stock_pages` has registered them, whichever app comes first.
admin.site.unregister([User, Group])


@admin.register(User)
class OperatorAdmin(GuardedAdmin):
    def has_view_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        # No lesser right will do: whoever manages operators can make themselves anything.
        return request.user.is_superuser

    has_module_permission = has_add_permission = has_change_permission = has_view_permission

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return False

    def has_own_password_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        users = User.objects.order_by("-is_active", "username").prefetch_related("groups")
        rows = numbered(request, users)
        lines = [(user, _role_labels(user), may_sign_in(user)) for user in rows]
        return self.page(request, "operators/list", "Operators", rows=rows, lines=lines)

    @route("add/", needs="add")
    def add_page(self, request: HttpRequest) -> HttpResponse:
        form = NewOperatorForm(posted(request), initial={ROLES[0].group: True})
        with write_transaction():
            if form.is_valid():
                user = User.objects.create_user(form.cleaned_data["username"])
                form.apply_to(user)
                self.log_addition(request, user, [{"added": {}}])
                messages.success(
                    request, f'"{user}" is added. Now make a one-time link or set a password.'
                )
                return redirect(CHANGE, user.pk)
        return self.page(
            request, "form", "Add an operator", form=form, submit="Add operator", back=reverse(LIST)
        )

    @route(ONE_ROW, needs="change")
    def change_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        user = self.found(request, object_id)
        if request.method != "POST":
            form = _rights_form(request, user)
        else:
            with write_transaction():
                user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
                form = _rights_form(request, user)
                if form.is_valid():
                    form.apply_to(user)
                    self.log_change(request, user, [{"changed": {"fields": form.changed_data}}])
                    messages.success(request, f'The operator "{user}" is saved.')
                    return redirect(LIST)
        return self.page(request, "operators/change", user.username, operator=user, form=form)

    @route("<int:pk>/link/", needs="change")
    def link_page(self, request: HttpRequest, pk: int) -> HttpResponse:
        user = self.found(request, str(pk))
        if request.method != "POST":
            return redirect(CHANGE, pk)
        try:
            secret = credentials.create_sign_in_link(user.username)
        except Refused:
            messages.error(request, f'"{user}" may not sign in. Allow that first, and save.')
            return redirect(CHANGE, pk)
        self.log_change(request, user, "Made a one-time link.")
        link = origin(request) + reverse("sign-in", args=[secret])
        return self.page(request, "operators/link", "One-time link", operator=user, link=link)

    @route("<int:pk>/password/", needs="change")
    def password_change_page(self, request: HttpRequest, pk: int) -> HttpResponse:
        user = self.found(request, str(pk))
        form = PasswordForm(posted(request), user=user, ask_current=False)
        return self._set_password(request, form, reverse(CHANGE, args=[pk]))

    @route("password/", needs="own_password", name="own_password")
    def own_password_page(self, request: HttpRequest) -> HttpResponse:
        user = User.objects.get(username=request.user.get_username())
        ask_current = user.has_usable_password() and not password_reset.is_allowed(request)
        form = PasswordForm(posted(request), user=user, ask_current=ask_current)
        return self._set_password(request, form, reverse("admin:index"))

    def _set_password(self, request: HttpRequest, form: PasswordForm, back: str) -> HttpResponse:
        user = form.user
        if not form.is_valid():
            return self.page(
                request, "form", "Set a password", form=form, submit="Set password", back=back
            )
        user.set_password(form.cleaned_data["password"])
        user.save(update_fields=["password"])
        update_session_auth_hash(request, user)
        if user == request.user:
            password_reset.end(request)
        sign_in_limit.forgive(user)
        self.log_change(request, user, "Set the password.")
        messages.success(request, f'The password of "{user}" is set.')
        return redirect(back)


def _rights_form(request: HttpRequest, user: User) -> RightsForm:
    form = RightsForm(posted(request), initial=RightsForm.initial_for(user))
    if user == request.user:
        for name in ("is_superuser", "is_active"):
            form.fields[name].disabled = True
            form.fields[name].help_text = "Only another administrator can take this from you."
    return form


def _role_labels(user: User) -> list[str]:
    if user.is_superuser:
        return ["Administer"]
    groups = {group.name for group in user.groups.all()}
    return [role.label for role in ROLES if role.group in groups]
