from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from ledger_app import export, words
from ledger_app.filters import LedgerFilter
from ledger_app.models import Intervention, WrongMark
from ledger_app.pages import ReadOnlyAdmin, listing


class MarkForm(forms.Form):
    mark = forms.ChoiceField(choices=[("wrong", "wrong"), ("none", "none")])
    reason = forms.CharField(required=False, max_length=WrongMark.MAX_REASON_LENGTH)


@admin.register(Intervention)
class InterventionAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        export_view = self.admin_site.admin_view(self.export_view)
        mark_view = self.admin_site.admin_view(require_POST(self.mark_view))
        return [
            path("export.<slug:extension>", export_view, name="ledger_app_intervention_export"),
            path("<object_id>/mark/", mark_view, name="ledger_app_intervention_mark"),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.require(self.has_view_permission(request))
        form = LedgerFilter(request.GET)
        form.offer_choices()
        found = listing(request, form.rows().with_marks(), indexed=form.is_indexed)
        return self.page(
            request,
            "ledger/list",
            "Ledger",
            status=400 if form.errors else 200,
            form=form,
            filtered=bool(form.conditions),
            lines=[_line(row) for row in found.rows],
            older=found.older,
            reach=found.reach,
        )

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        self.require(self.has_view_permission(request) and request.method != "POST")
        row = self.found(request, object_id)
        return self.page(request, "ledger/row", f"Ledger row {row.pk}", lines=[_line(row)])

    def mark_view(self, request: HttpRequest, object_id: str) -> HttpResponse:
        self.require(request.user.has_perm("ledger_app.mark_intervention"))
        row, form = self.found(request, object_id), MarkForm(request.POST)
        if not row.is_guidance:
            messages.error(request, "Only a note or a send-back can be marked as wrong.")
        elif not form.is_valid():
            faults = (f"The {name}: {errors[0]}" for name, errors in form.errors.items())
            messages.error(request, f"Nothing was marked. {' '.join(faults)}")
        elif form.cleaned_data["mark"] == "none":
            WrongMark.objects.filter(row=row).delete()
        else:
            mark = {
                "marked_by": request.user.get_username(),
                "marked_at": timezone.now(),
                "reason": form.cleaned_data["reason"],
            }
            WrongMark.objects.update_or_create(row=row, defaults=mark)
        back = request.POST.get("next", "")
        if not (back.startswith("/") and url_has_allowed_host_and_scheme(back, None)):
            back = reverse("admin:ledger_app_intervention_change", args=[row.pk])
        # A message is at the top of the page, so only without one is the row scrolled to.
        return redirect(back if messages.get_messages(request) else f"{back}#row-{row.pk}")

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
