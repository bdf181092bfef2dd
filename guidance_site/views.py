from django.contrib import auth
from django.core.exceptions import DisallowedHost
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_safe

from profiles_app import credentials
from profiles_app.api.wire import error_body


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return JsonResponse(error_body("The database does not answer."), status=503)
    return JsonResponse({"status": "ok"})


@require_GET
@never_cache
def sign_in(request: HttpRequest, secret: str) -> HttpResponse:
    user = credentials.redeem_sign_in_link(secret)
    if user is not None:
        auth.login(request, user)
    elif not request.user.is_authenticated:
        return render(
            request, "spent_link.html", {"title": "This link no longer works"}, status=403
        )
    return redirect("admin:index")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    cause = "The request is malformed."
    if isinstance(exception, DisallowedHost):
        cause = "The server does not answer to this host name. Add it to CONDENSATE_ALLOWED_HOSTS."
    return JsonResponse(error_body(cause), status=400)
