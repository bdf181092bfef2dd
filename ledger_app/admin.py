from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from ledger_app import export, places, words
from ledger_app.filters import LedgerFilter
from ledger_app.models import Intervention, WrongMark
from ledger_app.pages import ONE_ROW, ReadOnlyAdmin, route
from ledger_app.paging import listing


class MarkForm(forms.Form):
    mark = forms.ChoiceField(choices=[("wrong", "wrong"), ("none", "none")])
    reason = forms.CharField(required=False, max_length=WrongMark.MAX_REASON_LENGTH)
    # When the mark that the page showed was made.
    seen = forms.DateTimeField(required=False)
    # The ids of the rows that the page showed folded into this one.
    repeats = forms.RegexField(r"^[0-9]{1,18}(,[0-9]{1,18}){0,500}$", required=False)


@admin.register(Intervention)
class InterventionAdmin(ReadOnlyAdmin):
    def has_mark_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("ledger_app.mark_intervention")

    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        form = LedgerFilter(request.GET)
        form.offer_choices()
        rows = form.rows().with_marks()
        found = listing(request, rows, indexed=form.is_indexed, period=form.within)
        return self.page(
            request,
            "ledger/list",
            "Ledger",
            status=400 if form.errors else 200,
            form=form,
            filtered=bool(form.conditions),
            lines=_lines(found.rows),
            older=found.older,
            reach=found.reach,
        )

    @route(ONE_ROW, needs="view", to_post="change")
    def change_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row = self.found(request, object_id)
        return self.page(request, "ledger/row", f"Ledger row {row.pk}", lines=_lines([row]))

    @route("<object_id>/mark/", needs="view", to_post="mark")
    def mark_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        row, form = self.found(request, object_id), MarkForm(request.POST)
        back = request.POST.get("next", "")
        if not (back.startswith("/") and url_has_allowed_host_and_scheme(back, None)):
            back = reverse("admin:ledger_app_intervention_change", args=[row.pk])
        if request.method != "POST":
            # The sign-in page leads here after it has stopped a mark.
            messages.warning(request, "Your change to the mark was not saved. Make it again.")
        elif not row.is_guidance:
            messages.error(request, "Only a note or a send-back can be marked as wrong.")
        elif not form.is_valid():
            faults = (f"The {name}: {errors[0]}" for name, errors in form.errors.items())
            messages.error(request, f"Nothing was marked. {' '.join(faults)}")
        elif theirs := _mark(row, request.user.get_username(), **form.cleaned_data):
            context = {"theirs": theirs, "back": back, "row": row, **form.cleaned_data}
            return self.page(request, "ledger/conflict", f"Ledger row {row.pk}", **context)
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


@transaction.atomic
def _mark(
    row: Intervention, by: str, mark: str, reason: str, seen: datetime | None, repeats: str
) -> WrongMark | None:
    """The mark that stands in the way, if there is one that the operator has not seen."""
    same = {name: getattr(row, name) for name in ("caller", "session", "signal", "kind", "text")}
    folded = Intervention.objects.filter(pk__in=filter(None, repeats.split(",")), **same)
    ids = [row.pk, *folded.values_list("pk", flat=True)]
    own, marks = WrongMark.objects.filter(row=row), WrongMark.objects.filter(row__in=ids)
    if mark == "none":
        (marks.filter(marked_at=seen) if seen else own).delete()
        return own.first()
    mine = {"marked_by": by, "marked_at": timezone.now(), "reason": reason}
    if seen:
        marks.filter(marked_at=seen).update(**mine)
    standing, _ = WrongMark.objects.get_or_create(row=row, defaults=mine)
    if (standing.marked_by, standing.reason) != (by, reason):
        return standing
    mine["marked_at"] = standing.marked_at
    others = [WrongMark(row_id=pk, **mine) for pk in ids[1:]]
    WrongMark.objects.bulk_create(others, ignore_conflicts=True)
    return None


def _lines(rows: list[Intervention]) -> list[dict[str, Any]]:
    lines = []
    for row, session in zip(rows, places.sessions_of(rows), strict=True):
        happened, tone = words.happened(row)
        said = {"happened": happened, "tone": tone, "detail": words.detail(row)}
        lines.append({"row": row, "session": session, **said})
    return lines
