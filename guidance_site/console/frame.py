"""What surrounds every console page: the navigation, and the count of pending changes."""

from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest, JsonResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from profiles_app.models import PendingChange


@dataclass(frozen=True)
class Section:
    title: str
    # A name in Material Symbols, the icon font that Unfold ships.
    icon: str
    model: str

    @property
    def url(self) -> str:
        return reverse(f"admin:{self.model.replace('.', '_')}_changelist")

    def is_open_to(self, request: HttpRequest) -> bool:
        try:
            page = admin.site.get_model_admin(apps.get_model(self.model))
        except LookupError:
            # The site works without host_app.
            return False
        return admin.site.has_permission(request) and page.has_view_or_change_permission(request)


PENDING = Section("Pending changes", "pending_actions", "profiles_app.pendingchange")
SECTIONS = (
    PENDING,
    Section("Threads", "terminal", "host_app.thread"),
    Section("Sessions", "forum", "profiles_app.session"),
    Section("Ledger", "receipt_long", "ledger_app.intervention"),
    Section("Effect", "science", "profiles_app.effect"),
    Section("Profiles", "tune", "profiles_app.profile"),
    Section("Callers", "key", "profiles_app.caller"),
    Section("Operators", "group", "auth.user"),
)


def context(request: HttpRequest) -> dict[str, Any]:
    sections = [section for section in SECTIONS if section.is_open_to(request)]
    return {
        "frame": {
            "sections": sections,
            "current": next((s for s in sections if request.path.startswith(s.url)), None),
            "pending": PENDING if PENDING in sections else None,
            "waiting": _waiting(request),
        }
    }


@never_cache
@require_safe
def status(request: HttpRequest) -> JsonResponse:
    """Every open page polls this. It answers 401 where the admin would redirect to a form."""
    if not admin.site.has_permission(request):
        return JsonResponse({"error": "Sign in to the console."}, status=401)
    return JsonResponse({"pending": _waiting(request)})


def _waiting(request: HttpRequest) -> int | None:
    return PendingChange.objects.waiting().count() if PENDING.is_open_to(request) else None
