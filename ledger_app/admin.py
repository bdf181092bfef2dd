from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.decorators import method_decorator
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from ledger_app import export, words
from ledger_app.filters import LedgerFilter
from ledger_app.models import Intervention, WrongMark
from ledger_app.pages import ONE_ROW, ReadOnlyAdmin, listing, route


class MarkForm(forms.Form):
    mark = forms.ChoiceField(choices=[("wrong", "wrong"), ("none", "none")])
    reason = forms.CharField(required=False, max_length=WrongMark.MAX_REASON_LENGTH)


@admin.register(Intervention)
class InterventionAdmin(ReadOnlyAdmin):
    def has_mark_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("ledger_app.mark_intervention")

    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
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

    @route(ONE_ROW, needs="view", to_post="change")
    def change_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row = self.found(request, object_id)
        return self.page(request, "ledger/row", f"Ledger row {row.pk}", lines=[_line(row)])

    @route("<object_id>/mark/", needs="view", to_post="mark")
    @method_decorator(require_POST)
    def mark_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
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

    @route("export.<slug:extension>", needs="view")
    def export_page(self, request: HttpRequest, extension: str) -> HttpResponseBase:
        if extension not in export.FORMATS:
            raise Http404
        form = LedgerFilter(request.GET)
        if not form.is_valid():
            return self.changelist_page(request)
        write, content_type = export.FORMATS[extension]
        headers = {"Content-Disposition": f'attachment; filename="ledger.{extension}"'}
        return StreamingHttpResponse(write(form.rows()), content_type, headers=headers)


def _line(row: Intervention) -> dict[str, Any]:
    happened, tone = words.happened(row)
    return {"row": row, "happened": happened, "tone": tone, "detail": words.detail(row)}
