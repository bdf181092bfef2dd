"""What the console's forms share."""

import hashlib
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
