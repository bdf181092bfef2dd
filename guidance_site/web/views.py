import re

from django.contrib import admin, auth, messages
from django.contrib.auth.models import User
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from guidance_site.web import wanted_page
from profiles_app.access import credentials, password_reset
from profiles_app.api.wire import error_body

_PREFETCH_HEADERS = ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")
# A chat program fetches a link that is pasted into it, to draw a preview.
_PREVIEWER = re.compile("bot|preview|externalhit|whatsapp", re.IGNORECASE)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def sign_in(request: HttpRequest, secret: str) -> HttpResponse:
    signed_in = request.user.get_username()
    owner = credentials.owner_of_sign_in_link(secret)
    switches = bool(signed_in and owner and owner != request.user)
    if switches and request.method != "POST":
        return _sign_in_page(
            request, "console/operators/switch.html", "Switch accounts", owner=owner
        )
    if _only_looks(request):
        # With a button, in case a person does come to see this answer.
        return _sign_in_page(request, "console/operators/use_link.html", "Sign in")
    if user := credentials.redeem_sign_in_link(secret):
        auth.login(request, user)
        password_reset.allow(request)
        _greet(request, user, switched=switches)
    elif signed_in:
        messages.info(
            request, f'That link no longer works. You are still signed in as "{signed_in}".'
        )
    else:
        return _sign_in_page(request, "spent_link.html", "This link no longer works", 403)
    return HttpResponseRedirect(wanted_page.recall(request))


def _greet(request: HttpRequest, user: User, *, switched: bool) -> None:
    if switched:
        messages.success(request, f'You are now signed in as "{user}".')
    if user.has_usable_password():
        offer = format_html(
            'Forgot your password? <a class="c-link" href="{}">Replace it</a> within {} minutes.',
            reverse("admin:own_password"),
            password_reset.MINUTES,
        )
        messages.info(request, offer)


def _only_looks(request: HttpRequest) -> bool:
    if request.method != "GET":
        return request.method == "HEAD"
    return any(name in request.headers for name in _PREFETCH_HEADERS) or bool(
        _PREVIEWER.search(request.headers.get("User-Agent", ""))
    )


def _sign_in_page(
    request: HttpRequest, template: str, title: str, status: int = 200, owner: User | None = None
) -> HttpResponse:
    context = admin.site.each_context(request) | {"title": title, "owner": owner}
    return render(request, template, context, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    cause = "The request is malformed."
    if isinstance(exception, DisallowedHost):
        cause = "The server does not answer to this host name. Add it to CONDENSATE_ALLOWED_HOSTS."
    return JsonResponse(error_body(cause), status=400)
