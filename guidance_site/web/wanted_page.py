"""Carries the page that a signed-out visitor asked for over to a sign-in by one-time link."""

from urllib.parse import quote, unquote

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from guidance_site.web.proxy import View
from profiles_app.access.credentials import LINK_LIFETIME

COOKIE = "condensate_next"


def remember(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        match = request.resolver_match
        if match and match.view_name in ("admin:login", "sign-in"):
            wanted = request.GET.get("next", "")
            if request.user.is_staff:
                response.delete_cookie(COOKIE)
            elif _is_ours(wanted) and _is_a_visit(request):
                response.set_cookie(
                    COOKIE, quote(wanted), LINK_LIFETIME, httponly=True, samesite="Lax"
                )
        return response

    return middleware


def recall(request: HttpRequest) -> str:
    # Checked again, since a site on another port of this host can set our cookies.
    wanted = unquote(request.COOKIES.get(COOKIE, ""))
    return wanted if _is_ours(wanted) else reverse("admin:index")


def _is_ours(url: str) -> bool:
    return url.startswith("/") and url_has_allowed_host_and_scheme(url, allowed_hosts=None)


def _is_a_visit(request: HttpRequest) -> bool:
    """An open tab's polling is sent to the sign-in page too, and must not replace the wish."""
    return "text/html" in request.headers.get("Accept", "text/html") and (
        request.headers.get("Sec-Fetch-Mode", "navigate") == "navigate"
    )
