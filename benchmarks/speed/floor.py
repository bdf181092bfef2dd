"""The `condensate` command, with a route to an empty view that the product does not ship."""

from typing import Any

from django.core.signals import request_started
from django.http import HttpRequest, HttpResponse
from django.urls import clear_url_caches, path
from django.views.decorators.csrf import csrf_exempt

from guidance_site.cli import main


@csrf_exempt
def empty(request: HttpRequest) -> HttpResponse:
    request.read()  # The server may close a connection whose body is left unread.
    return HttpResponse(b"{}", content_type="application/json")


def add_route(**_: Any) -> None:
    """At the first request, since the URLs cannot be imported before `serve` sets Django up."""
    from guidance_site.urls import urlpatterns

    request_started.disconnect(add_route)
    urlpatterns.insert(0, path("empty", empty))
    clear_url_caches()


request_started.connect(add_route)

if __name__ == "__main__":
    main()
