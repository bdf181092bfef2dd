"""No console page is open without a right, whoever adds it."""

import re

import pytest
from django.contrib import admin
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.contrib.auth.models import Permission
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.urls import get_resolver, path

from ledger_app.pages import GuardedAdmin, PageAdmin, route
from profiles_app.models import Caller

# They show an operator only what other rights allow, or what is the operator's own.
FOR_ANY_OPERATOR = {
    "/admin/",
    "/admin/status",
    "/admin/login/",
    "/admin/logout/",
    "/admin/jsi18n/",
    "/admin/search/",
    "/admin/auth/user/password/",
    "/admin/password_change/",
    "/admin/password_change/done/",
    "/admin/autocomplete/",
}
# Django's catch-alls and redirects, which draw no page.
NO_PAGE = {"/admin//", "/admin/1", "/admin/1/", "/admin/r/1/1/"}


def console_urls():
    routes = extract_views_from_urlpatterns(get_resolver().url_patterns)
    paths = {simplify_regex(pattern) for _, pattern, *_ in routes}
    return {re.sub("<.*?>", "1", each) for each in paths if each.startswith("/admin/")}


@pytest.mark.parametrize("method", ["get", "post"])
def test_no_url_is_open_to_an_operator_with_no_role(signed_in, method):
    ask = getattr(signed_in("nobody"), method)
    statuses = {url: ask(url).status_code for url in console_urls() - FOR_ANY_OPERATOR - NO_PAGE}
    assert {"/admin/profiles_app/caller/1/revoke/", "/admin/host_app/thread/1/"} <= set(statuses)
    assert {url: status for url, status in statuses.items() if status != 403} == {}


class Forgetful(GuardedAdmin):
    def changelist_view(self, request):
        return HttpResponse("open")

    @route("extra/", needs="view", to_post="change")
    def extra_page(self, request):
        return HttpResponse("open")


class AsReleased(PageAdmin):
    def get_urls(self):
        return [path("extra/", self.admin_site.admin_view(self.extra_view)), *super().get_urls()]

    def changelist_view(self, request, extra_context=None):
        self.require(self.has_add_permission(request))
        return HttpResponse("open")

    def extra_view(self, request):
        return HttpResponse("open")


@pytest.mark.parametrize(
    ("page", "method", "url", "rights", "is_open"),
    [
        (Forgetful, "get", "", [], False),
        (Forgetful, "get", "", ["view_caller"], True),
        (Forgetful, "get", "extra/", [], False),
        (Forgetful, "get", "extra/", ["view_caller"], True),
        (Forgetful, "post", "extra/", ["view_caller"], False),
        (Forgetful, "post", "extra/", ["change_caller"], True),
        (AsReleased, "get", "", ["view_caller"], False),
        (AsReleased, "get", "", ["add_caller"], True),
        (AsReleased, "get", "extra/", [], True),
    ],
)
def test_a_subclass_opens_to_its_rights(rf, signed_in, page, method, url, rights, is_open):
    request = getattr(rf, method)("/")
    request.user, request._dont_enforce_csrf_checks = signed_in("someone").user, True
    request.user.user_permissions.set(Permission.objects.filter(codename__in=rights))
    view = next(found for each in page(Caller, admin.site).urls if (found := each.resolve(url)))
    if is_open:
        assert view.func(request).content == b"open"
    else:
        with pytest.raises(PermissionDenied):
            view.func(request)
