from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from ledger_app import export, words
from ledger_app.filters import LedgerFilter
from ledger_app.models import Intervention

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    from unfold.admin import ModelAdmin

PAGE_SIZE = 50


class PageAdmin(ModelAdmin):
    """An admin that draws its own pages at the stock URLs."""

    def page(
        self, request: HttpRequest, template: str, title: str, status: int = 200, **context: Any
    ) -> HttpResponse:
        context = self.admin_site.each_context(request) | {"title": title} | context
        return TemplateResponse(request, f"console/{template}.html", context, status=status)

    def found(self, request: HttpRequest, object_id: str) -> Any:
        if (row := self.get_object(request, object_id)) is None:
            raise Http404
        return row

    @staticmethod
    def require(allowed: bool) -> None:
        if not allowed:
            raise PermissionDenied


class ReadOnlyAdmin(ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Intervention)
class InterventionAdmin(ReadOnlyAdmin, PageAdmin):
    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.export_view)
        name = "ledger_app_intervention_export"
        return [path("export.<slug:extension>", view, name=name), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.require(self.has_view_permission(request))
        form = LedgerFilter(request.GET)
        form.offer_choices()
        matches = form.rows().order_by("-pk")
        if before := form.cleaned_data.get("before"):
            matches = matches.filter(pk__lt=before)
        # One more than a page tells whether older rows exist, with no count.
        rows = list(matches[: PAGE_SIZE + 1])
        return self.page(
            request,
            "ledger/list",
            "Ledger",
            status=400 if form.errors else 200,
            form=form,
            filtered=bool(set(form.changed_data) - {"before"}),
            lines=[_line(row) for row in rows[:PAGE_SIZE]],
            older=rows[PAGE_SIZE - 1].pk if len(rows) > PAGE_SIZE else None,
        )

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        self.require(self.has_view_permission(request) and request.method != "POST")
        row = self.found(request, object_id)
        return self.page(request, "ledger/row", f"Ledger row {row.pk}", lines=[_line(row)])

    def export_view(self, request: HttpRequest, extension: str) -> HttpResponseBase:
        self.require(self.has_view_permission(request))
        if extension not in export.FORMATS:
            raise Http404
        form = LedgerFilter(request.GET)
        if not form.is_valid():
            return self.changelist_view(request)
        write, content_type = export.FORMATS[extension]
        headers = {"Content-Disposition": f'attachment; filename="ledger.{extension}"'}
        return StreamingHttpResponse(write(form.rows()), content_type, headers=headers)


def _line(row: Intervention) -> dict[str, Any]:
    happened, tone = words.happened(row)
    return {"row": row, "happened": happened, "tone": tone, "detail": words.detail(row)}
