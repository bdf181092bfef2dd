"""The base classes of the console's pages: their routes, and the right that each needs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    from unfold.admin import ModelAdmin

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
