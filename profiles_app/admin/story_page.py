"""What the pages of sessions and of pending changes share."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from ledger_app.admin import ReadOnlyAdmin

PAGE_SIZE = 50


class StoryAdmin(ReadOnlyAdmin):
    """Keeps the admin's URLs and rights, and draws its own list and page.

    The stock page runs in a transaction, which on SQLite takes the lock that hooks need.
    """

    def check_may_view(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise PermissionDenied

    def find(self, request: HttpRequest, object_id: str) -> Any:
        self.check_may_view(request)
        if (found := self.get_object(request, object_id)) is None:
            raise Http404(f"There is no such {self.opts.verbose_name}.")
        return found

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        request.current_app = self.admin_site.name
        shared = self.admin_site.each_context(request) | {"opts": self.opts}
        return TemplateResponse(request, f"console/{template}.html", shared | context)


def cursor(request: HttpRequest) -> int | None:
    """The id below which a page starts. Unlike a page number, it holds still as rows arrive."""
    before = request.GET.get("before", "")
    return int(before) if before.isdecimal() and len(before) < 19 else None
