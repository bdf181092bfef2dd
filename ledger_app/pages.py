"""What the console's pages share."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    from unfold.admin import ModelAdmin

PAGE_SIZE = 50


class PageAdmin(ModelAdmin):
    """Keeps the admin's URLs and rights, and draws its own pages.

    The stock page runs in a transaction, which on SQLite takes the lock that hooks need.
    """

    def page(
        self, request: HttpRequest, template: str, title: str, status: int = 200, **context: Any
    ) -> HttpResponse:
        shared = self.admin_site.each_context(request) | {"title": title, "opts": self.opts}
        return TemplateResponse(
            request, f"console/{template}.html", shared | context, status=status
        )

    def found(self, request: HttpRequest, object_id: str) -> Any:
        self.require(self.has_view_permission(request))
        if (row := self.get_object(request, object_id)) is None:
            raise Http404(f"There is no such {self.opts.verbose_name}.")
        return row

    @staticmethod
    def require(allowed: bool) -> None:
        if not allowed:
            raise PermissionDenied


class ReadOnlyAdmin(PageAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def cursor(request: HttpRequest) -> int | None:
    """The id below which a page starts. Unlike a page number, it holds still as rows arrive."""
    before = request.GET.get("before", "")
    return int(before) if before.isdecimal() and len(before) < 19 else None
