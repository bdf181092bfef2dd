"""The Profiles pages. A profile is a document, so they replace the stock model forms."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.signing import BadSignature
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from guidance_core import documents
from guidance_core.documents import files, idle_parts
from guidance_core.judge.builtin import BUILTIN_PROFILES, DEFAULT_PROFILE_ID
from guidance_core.judge.profile import Profile as Definition
from guidance_core.judge.prose import MAX_ITEMS
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import count
from ledger_app.pages import ONE_ROW, GuardedAdmin, route
from ledger_app.paging import numbered
from ledger_app.writing import storable
from profiles_app.admin.display import profile_running, profile_trial
from profiles_app.admin.display import profile_words as words
from profiles_app.admin.forms import profile_steps
from profiles_app.admin.forms.profile_form import Draft
from profiles_app.admin.forms.profile_import import Import
from profiles_app.models import Profile
from profiles_app.services import catalog, consent

PAGE = "admin:profiles_app_profile_"
PROFILES_PER_PAGE = 10
REVISIONS_PER_PAGE = 20
# A search finds the others.
MOST_DELETED = 20
# On one page of differences.
MOST_IMPORTED = 1000


@admin.register(Profile)
class ProfileAdmin(GuardedAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Profile]:
        return Profile.objects.live().order_by("id")

    def has_change_permission(self, request: HttpRequest, obj: Profile | None = None) -> bool:
        return not (obj and obj.builtin) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Profile | None = None) -> bool:
        return not (obj and obj.builtin) and super().has_delete_permission(request, obj)

    def has_try_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request) or self.has_add_permission(request)

    def has_raise_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(["profiles_app.view_profile", "profiles_app.change_session"])

    @route("", needs="view")
    def changelist_page(self, request: HttpRequest) -> HttpResponse:
        query = storable(request.GET.get("q", "").strip())
        profiles = Profile.objects.live().alias(is_builtin=Q(document__isnull=True))
        if query:
            described = Q(document__description__icontains=query) | Q(
                id__in=[
                    builtin.id
                    for builtin in BUILTIN_PROFILES.values()
                    if query.lower() in builtin.description.lower()
                ]
            )
            profiles = profiles.filter(Q(id__icontains=query) | described)
        page = numbered(request, profiles.order_by("-is_builtin", "id"), PROFILES_PER_PAGE)
        deleted = Profile.objects.filter(deleted_at__isnull=False, id__icontains=query)
        latest = deleted.order_by("-deleted_at").values_list("id", flat=True)[:MOST_DELETED]
        return self._page(request, "list", "Profiles", page=page, query=query, deleted=latest)

    @route("add/", needs="add")
    def add_page(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            if "copy" in request.GET:
                self.require(self.has_view_permission(request))
                source = _find(request.GET["copy"]).definition
                start = replace(source, id=f"{source.id[: documents.MAX_ID_LENGTH - 5]}-copy")
            else:
                start = replace(Profile.definition_of(DEFAULT_PROFILE_ID), id="", description="")
            return self._page(request, "form", "New profile", draft=Draft.of(start))
        draft = Draft.posted(request.POST)
        try:
            if definition := draft.validate():
                return _saved(request, catalog.create(definition, request.user.get_username()))
            typed_id = draft.values["id"].strip().lower()
            if "id" not in draft.errors and Profile.objects.live().filter(pk=typed_id).exists():
                raise catalog.Taken(typed_id)
        except catalog.Taken as error:
            draft.add_error(("id",), f"{error} Choose another id.")
        return self._page(request, "form", "New profile", draft=draft)

    @route(ONE_ROW, needs="view", to_post="change")
    def change_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        profile = _find(object_id, or_deleted=True)
        if request.method == "POST":
            return self._save(request, profile)
        if profile.deleted_at:
            return redirect(f"{PAGE}history", profile.id)
        draft = Draft.of(profile.definition)
        template = "form" if self.has_change_permission(request, profile) else "detail"
        running = profile_running.under(profile.definition)
        return self._page(request, template, profile.id, profile, draft=draft, running=running)

    @route("<path:object_id>/tier/", needs="view", to_post="raise")
    def tier_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        profile = _find(object_id)
        definition = profile.definition
        below = profile_running.below(definition)
        if request.method != "POST":
            title, may_raise = (
                f"Sessions below {profile.id}'s tier",
                self.has_raise_permission(request),
            )
            return self._page(request, "tier", title, profile, below=below, may_raise=may_raise)
        if request.POST.get("tier") != definition.tier:
            messages.error(request, "The profile's tier has changed meanwhile. Nothing was raised.")
        else:
            chosen = (one for one in below if str(one.pk) in request.POST.getlist("session"))
            operator = request.user.get_username()
            raised = sum(consent.raise_tier(one, definition, operator) for one in chosen)
            messages.success(request, f"Raised {count(raised, 'session')} to {definition.tier}.")
        return redirect(f"{PAGE}tier", profile.id)

    def _may_save(self, request: HttpRequest, profile: Profile) -> bool:
        """To bring a deleted profile back is to add one."""
        may_add = not profile.deleted_at or self.has_add_permission(request)
        return may_add and self.has_change_permission(request, profile)

    def _save(self, request: HttpRequest, profile: Profile) -> HttpResponse:
        self.require(self._may_save(request, profile))
        draft, version = Draft.posted(request.POST, id=profile.id), _opened_version(request)
        definition, conflict = draft.validate(), None
        running = profile_running.under(profile.definition, definition)
        # A form sends each of these until it has shown that warning.
        warnings = {"warn": running.released, "warn_tier": running.lowered_to}
        is_unwarned = any(due and name in request.POST for name, due in warnings.items())
        is_held = is_unwarned and version == profile.version
        if definition and not is_held:
            try:
                saved = catalog.save(definition, request.user.get_username(), version=version)
                return _saved(request, saved)
            except catalog.Outdated as error:
                profile, version = error.profile, error.profile.version
                conflict = {
                    "revision": profile.revisions.filter(version=version).first(),
                    "changes": words.changes(profile.definition, definition),
                }
        return self._page(
            request,
            "form",
            profile.id,
            profile,
            draft=draft,
            version=version,
            conflict=conflict,
            running=running,
            is_held=is_held,
        )

    @route("<path:object_id>/history/", needs="view")
    def history_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        profile = _find(object_id, or_deleted=True)
        revisions = profile.revisions.order_by("-version")
        page = numbered(request, revisions, REVISIONS_PER_PAGE)
        # One more than the page shows, to compare its last revision with.
        rows = list(revisions[max(page.start_index() - 1, 0) : page.end_index() + 1])
        entries = []
        for revision, earlier in zip_longest(rows[:REVISIONS_PER_PAGE], rows[1:]):
            old, new = words.revised(earlier), words.revised(revision)
            action = "Deleted" if new is None else "Changed" if old else "Created"
            changes = words.changes(old, new) if new else []
            entries.append({"revision": revision, "action": action, "changes": changes})
        title = f"History of {profile.id}"
        return self._page(
            request,
            "history",
            title,
            profile,
            page=page,
            entries=entries,
            may_restore=self._may_save(request, profile),
        )

    @route("<path:object_id>/history/<int:number>/restore/", needs="change")
    def restore_page(self, request: HttpRequest, object_id: str, number: int) -> HttpResponse:
        profile = _find(object_id, or_deleted=True)
        self.require(self._may_save(request, profile))
        revision = profile.revisions.filter(version=number).first()
        if not (definition := words.revised(revision)):
            raise Http404
        if request.method == "POST":
            saved_by = catalog.credit(request.user.get_username(), f"restored version {number}")
            try:
                catalog.save(definition, saved_by, version=_opened_version(request))
                messages.success(request, f'Version {number} of "{profile.id}" was restored.')
                _offer_tier(request, definition)
                return redirect(f"{PAGE}history", profile.id)
            except catalog.Outdated as error:
                profile = error.profile
        draft = Draft.of(definition)
        for fault in idle_parts.find(definition):
            draft.add_error(fault.place, fault.message)
        return self._page(
            request,
            "restore",
            f"Restore {profile.id}",
            profile,
            revision=revision,
            changes=words.changes(None if profile.deleted_at else profile.definition, definition),
            idle=draft.summary,
            running=profile_running.under(profile.definition, definition),
            is_outdated=request.method == "POST",
            latest=profile.revisions.filter(version=profile.version).first(),
        )

    @route("<path:object_id>/delete/", needs="delete")
    def delete_page(self, request: HttpRequest, object_id: str) -> HttpResponse:
        profile = _find(object_id, or_deleted=True)
        self.require(not profile.builtin)
        if profile.deleted_at:
            return redirect(f"{PAGE}history", profile.id)
        if request.method == "POST":
            try:
                catalog.delete(profile.id, request.user.get_username())
            except Refused:
                messages.error(request, "Nothing was deleted.")
                return redirect(f"{PAGE}delete", profile.id)
            messages.success(request, f'The profile "{profile.id}" was deleted.')
            return redirect(f"{PAGE}changelist")
        title = f"Delete {profile.id}"
        return self._page(request, "delete", title, profile, uses=catalog.uses(profile))

    @route("import/", needs="add")
    def import_page(self, request: HttpRequest) -> HttpResponse:
        faults = []
        try:
            if uploads := request.FILES.getlist("files"):
                named = ((str(file), file.read(files.MAX_BYTES + 1)) for file in uploads)
                return self._difference(request, files.read(named, will_save=catalog.differs))
            if "held" in request.POST:
                return self._import(request, Import.unpack(request.POST["held"]))
            if request.method == "POST":
                faults = ["Choose a file."]
        except files.BadFile as error:
            faults = error.faults
        except catalog.Taken as error:
            faults = [f"{error} Replacing it needs the right to change profiles."]
        except (BadSignature, documents.InvalidProfile):
            faults = ["That page is out of date. Choose the files again."]
        return self._page(request, "import", "Import profiles", faults=faults)

    def _difference(
        self, request: HttpRequest, definitions: list[Definition], outdated: str = ""
    ) -> HttpResponse:
        if len(definitions) > MOST_IMPORTED:
            found = f"There are {len(definitions):,} profiles; the most is {MOST_IMPORTED:,}."
            raise files.BadFile([f"{found} Import more from a terminal."])
        held, differences = Import.compare(definitions)
        existing = [one.id for one in differences if one.effect != "created"]
        if existing and not self.has_change_permission(request):
            raise catalog.Taken(existing[0])
        return self._page(
            request,
            "import_difference",
            "Import profiles",
            held=held.pack(),
            outdated=outdated,
            created=[one for one in differences if one.effect == "created"],
            replaced=[one for one in differences if one.effect == "replaced"],
            unchanged=[one for one in differences if one.effect == "unchanged"],
        )

    def _import(self, request: HttpRequest, held: Import) -> HttpResponse:
        may_replace = self.has_change_permission(request)
        try:
            effects = held.save(request.user.get_username(), may_replace=may_replace)
        except catalog.Outdated as error:
            return self._difference(request, held.definitions, str(error))
        named = [f"{id} {effect}" for id, effect in effects.items()]
        told = ", ".join(named) if len(named) <= 10 else f"{len(named)} profiles"
        messages.success(request, f"Imported: {told}.")
        running = profile_running.by_profile(effects.keys())
        for definition in held.definitions:
            if running[definition.id].count:
                _offer_tier(request, definition)
        return redirect(f"{PAGE}changelist")

    @route("export/", needs="view")
    @route("<object_id>/export/", needs="view")
    def export_page(self, request: HttpRequest, object_id: str | None = None) -> HttpResponse:
        if object_id is None:
            name = "profiles"
            text = files.render(row.definition for row in Profile.objects.live().custom())
        else:
            profile = _find(object_id)
            name, text = profile.id, files.render(profile.definition)
        headers = {"Content-Disposition": content_disposition_header(True, f"{name}.json")}
        return HttpResponse(text, "application/json", headers=headers)

    @route("try/", needs="try")
    @method_decorator(require_POST)
    def try_page(self, request: HttpRequest) -> HttpResponse:
        if "saved" not in request.POST:
            # The id plays no part in judging, so a draft need not have one yet.
            draft = Draft.posted(request.POST, id="draft")
            definition, faults = draft.validate(), draft.summary
        else:
            self.require(self.has_view_permission(request))
            definition, faults = _find(request.POST["saved"]).definition, []
        context: dict[str, Any] = {"faults": faults}
        try:
            steps = profile_steps.read(request.POST)
        except Refused as error:
            faults.append(str(error))
        if definition and not faults:
            context = profile_trial.run(definition, steps)
        return render(request, "console/profile/trial_result.html", context)

    def _page(
        self,
        request: HttpRequest,
        template: str,
        title: str,
        profile: Profile | None = None,
        **more: Any,
    ) -> HttpResponse:
        context: dict[str, Any] = {
            "profile": profile,
            "version": profile and profile.version,
            "may_add": self.has_add_permission(request),
            "may_delete": self.has_delete_permission(request, profile),
            "switches": words.switches(),
            "checklist_overrides": words.checklist_overrides(),
            "tiers": words.TIERS,
            "needs": words.NEEDS,
            "targets": words.TARGETS,
            "hold_out_signals": words.hold_out_signals(more.get("draft")),
            "trial": profile_steps,
            "most_items": MAX_ITEMS,
            "site_lines": settings.CONDENSATE_SITE.bash_output_lines,
        }
        return self.page(request, f"profile/{template}", title, **context | more)


def _find(object_id: str, *, or_deleted: bool = False) -> Profile:
    # The admin's own links escape "_", and a plain `reverse` does not.
    profile_id = object_id if documents.is_id(object_id) else unquote(object_id).lower()
    profiles = Profile.objects.all() if or_deleted else Profile.objects.live()
    if documents.is_id(profile_id) and (profile := profiles.filter(pk=profile_id).first()):
        return profile
    raise Http404


def _opened_version(request: HttpRequest) -> int:
    opened = request.POST.get("version", "")
    return int(opened) if opened.isdecimal() and len(opened) < 10 else -1


def _offer_tier(request: HttpRequest, definition: Definition) -> None:
    if below := profile_running.below(definition):
        offer = format_html(
            '{} under "{}" kept a lower tier. <a class="c-link" href="{}">Raise to {}</a>',
            count(len(below), "running session"),
            definition.id,
            reverse(f"{PAGE}tier", args=[definition.id]),
            definition.tier,
        )
        messages.warning(request, offer)


def _saved(request: HttpRequest, profile: Profile) -> HttpResponse:
    messages.success(request, f'The profile "{profile.id}" was saved.')
    return redirect(f"{PAGE}change", profile.id)
