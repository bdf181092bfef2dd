"""What the console's pages share."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from ledger_app.reach import EVERYTHING, Reach

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    from unfold.admin import ModelAdmin

PAGE_SIZE = 50
ONE_ROW = "<path:object_id>/change/"

View = TypeVar("View", bound=Callable[..., Any])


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


def route(pattern: str, *, needs: str, to_post: str = "", name: str = "") -> Callable[[View], View]:
    """Serve a method `x_page` of a `GuardedAdmin`, by default as `admin:APP_MODEL_x`.

    A right "y" is the class's `has_y_permission`. A POST needs `to_post` as well.
    """

    def declare(view: View) -> View:
        vars(view).setdefault("routes", []).append((pattern, needs, to_post or needs, name))
        return view

    return declare


class GuardedAdmin(PageAdmin):
    """Refuses by default: `route` names each page's right, and a stock page needs "view"."""

    has_stock_pages = True

    def get_urls(self) -> list[URLPattern]:
        urls = []
        for method in dict.fromkeys(name for cls in type(self).__mro__ for name in vars(cls)):
            usual = f"{self.opts.app_label}_{self.opts.model_name}_{method.removesuffix('_page')}"
            for pattern, *rights, name in getattr(getattr(type(self), method), "routes", ()):
                view = self._guarded(getattr(self, method), *rights)
                urls.append(path(pattern, view, name=name or usual))
        for url in super().get_urls() if self.has_stock_pages else ():
            url.callback = self._guarded(url.callback, "view", "view")
            urls.append(url)
        return urls

    def _guarded(self, view: Callable[..., Any], needs: str, to_post: str) -> Callable[..., Any]:
        def guarded(request: HttpRequest, **named: Any) -> Any:
            for right in {needs, to_post if request.method == "POST" else needs}:
                self.require(getattr(self, f"has_{right}_permission")(request))
            return self.closed_page(request) or view(request, **named)

        return self.admin_site.admin_view(guarded)

    def closed_page(self, request: HttpRequest) -> HttpResponse | None:
        """An answer in place of every page, for an operator who has the right."""
        return None


class ReadOnlyAdmin(GuardedAdmin):
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission


class PlainForm(forms.Form):
    """Include `console/operators/fields.html` to draw one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if not isinstance(field.widget, forms.CheckboxInput):
                field.widget.attrs["class"] = "c-input"


class EditForm(PlainForm):
    """Refuses to save over a change that was made after it was opened.

    Give it the row's present values as `initial`, read under the row's lock.
    """

    @property
    def present(self) -> str:
        values = [self.initial.get(name) or None for name in self.fields]
        return hashlib.sha256(repr(values).encode()).hexdigest()

    @property
    def seen(self) -> str:
        """What the next save is checked against. Once a conflict is shown, it has been seen."""
        return self.present if self.conflict else self.data.get("seen", self.present)

    @property
    def conflict(self) -> list[tuple[str, str, str]]:
        """Each setting that saving would change: its label, their value and this form's."""
        if self.data.get("seen", self.present) == self.present:
            return []
        changed = (self[name] for name in self.changed_data)
        return [
            (str(one.label), _shown(one, one.initial), _shown(one, one.data)) for one in changed
        ]

    def is_valid(self) -> bool:
        return super().is_valid() and not self.conflict


def _shown(field: forms.BoundField, value: object) -> str:
    if field.widget_type == "checkbox":
        return "Yes" if value else "No"
    return str(value or "(none)")


def posted(request: HttpRequest) -> QueryDict | None:
    # Not `request.POST or None`: a form with every box cleared may post nothing.
    return request.POST if request.method == "POST" else None


def origin(request: HttpRequest) -> str:
    """Where a form was posted from, which the CSRF check has verified.

    Behind a proxy that ends TLS, only the browser knows that this is https.
    """
    return request.headers.get("Origin") or request.build_absolute_uri("/").rstrip("/")


def numbered(request: HttpRequest, rows: QuerySet[Any], size: int = PAGE_SIZE) -> "Page[Any]":
    """The page asked for, of a table that is small enough to count."""
    return Paginator(rows, size).get_page(request.GET.get("p"))


@dataclass(frozen=True)
class Listing:
    """One page of a table that is too large to count, newest first."""

    rows: list[Any]
    # The next page's `before`.
    older: int | None
    # Has an edge only if the page ran out of reach before it was full.
    reach: Reach = EVERYTHING


def listing(
    request: HttpRequest, matches: QuerySet[Any], *, indexed: bool, period: Q | None = None
) -> Listing:
    """Unless an index finds the matches, only the rows within reach are read.

    With a `period`, a condition on an indexed `time`, the reach starts at that period's end.
    """
    table = matches.model.objects.all()
    if (before := cursor(request)) is not None:
        table, matches = table.filter(pk__lt=before), matches.filter(pk__lt=before)
    if indexed:
        reach = EVERYTHING
    elif period:
        reach = Reach.of_period(table.filter(period), request)
    else:
        reach = Reach.over(table, request)
    # One more than a page tells whether older rows exist.
    rows = list(reach.limit(matches).order_by("-pk")[: PAGE_SIZE + 1])
    if len(rows) > PAGE_SIZE:
        return Listing(rows[:PAGE_SIZE], rows[PAGE_SIZE - 1].pk)
    return Listing(rows, None, reach)


def cursor(request: HttpRequest) -> int | None:
    """The id below which a page starts. Unlike a page number, it holds still as rows arrive."""
    before = request.GET.get("before", "")
    return int(before) if before.isdecimal() and len(before) < 19 else None
