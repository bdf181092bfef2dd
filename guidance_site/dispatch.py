"""A shorter way through Django for hooks, which have no cookie, form or static file."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve
from django.utils.module_loading import import_string

# The rest, which holds the Host check and the settings for a proxy, runs for hooks too.
_FOR_BROWSERS = (
    "whitenoise.",
    "django.contrib.",
    "django.middleware.csrf.",
    "django.middleware.clickjacking.",
    "guidance_site.web.wanted_page.",
)


class Handler(WSGIHandler):
    def __init__(self) -> None:
        super().__init__()
        self.answer_hook: Any = convert_exception_to_response(_call_view)
        for name in reversed(settings.MIDDLEWARE):
            if not name.startswith(_FOR_BROWSERS):
                with suppress(MiddlewareNotUsed):
                    middleware = import_string(name)(self.answer_hook)
                    self.answer_hook = convert_exception_to_response(middleware)

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        answer = (
            self.answer_hook if request.path_info.startswith("/hooks/") else super().get_response
        )
        response: HttpResponseBase = answer(request)
        return response


def _call_view(request: HttpRequest) -> Any:
    request.resolver_match = match = resolve(request.path_info)
    response = match.func(request, *match.args, **match.kwargs)
    return response.render() if hasattr(response, "render") else response
