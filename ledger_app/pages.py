"""What the console's pages share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from ledger_app.reach import EVERYTHING, Reach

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


@dataclass(frozen=True)
class Listing:
    """One page of a table that is too large to count, newest first."""

    rows: list[Any]
    # The next page's `before`.
    older: int | None
    # Has an edge only if the page ran out of reach before it was full.
    reach: Reach = EVERYTHING


def listing(request: HttpRequest, matches: QuerySet[Any], *, indexed: bool) -> Listing:
    """Unless an index finds the matches, only the rows within reach are read."""
    table = matches.model.objects.all()
    if (before := cursor(request)) is not None:
        table, matches = table.filter(pk__lt=before), matches.filter(pk__lt=before)
    reach = EVERYTHING if indexed else Reach.over(table, request)
    # One more than a page tells whether older rows exist.
    rows = list(reach.limit(matches).order_by("-pk")[: PAGE_SIZE + 1])
    if len(rows) > PAGE_SIZE:
        return Listing(rows[:PAGE_SIZE], rows[PAGE_SIZE - 1].pk)
    return Listing(rows, None, reach)


def cursor(request: HttpRequest) -> int | None:
    """The id below which a page starts. Unlike a page number, it holds still as rows arrive."""
    before = request.GET.get("before", "")
    return int(before) if before.isdecimal() and len(before) < 19 else None
