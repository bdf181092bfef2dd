"""Makes a request that came through the TLS proxy look as it did to the proxy."""

import ipaddress
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]


def forwarded(get_response: View) -> View:
    if not settings.CONDENSATE_PUBLIC_URL:
        raise MiddlewareNotUsed

    def middleware(request: HttpRequest) -> HttpResponse:
        # A proxy may put its upstream's address in Host, and a health check nearly always does.
        if request.is_secure() or request.path.rstrip("/") == "/healthz":
            request.META["HTTP_HOST"] = settings.SECURE_SSL_HOST
        # Only the last entry is the proxy's own word. The client wrote any before it.
        client = request.META.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip()
        with suppress(ValueError):
            request.META["REMOTE_ADDR"] = str(ipaddress.ip_address(client))
        return get_response(request)

    return middleware
