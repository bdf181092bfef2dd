"""Forms that draw themselves with the console's own parts."""

from typing import Any

from django import forms
from django.http import HttpRequest, QueryDict


class PlainForm(forms.Form):
    """Include `console/operators/fields.html` to draw one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if not isinstance(field.widget, forms.CheckboxInput):
                field.widget.attrs["class"] = "c-input"


def posted(request: HttpRequest) -> QueryDict | None:
    # Not `request.POST or None`: a form with every box cleared may post nothing.
    return request.POST if request.method == "POST" else None


def origin(request: HttpRequest) -> str:
    """Where a form was posted from, which the CSRF check has verified.

    Behind a proxy that ends TLS, only the browser knows that this is https.
    """
    return request.headers.get("Origin") or request.build_absolute_uri("/").rstrip("/")
