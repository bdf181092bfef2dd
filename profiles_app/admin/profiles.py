import json
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from ledger_app.admin import ModelAdmin
from profiles_app import catalog, documents, mirror
from profiles_app.models import (
    Profile,
)


class ProfileForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Profile
        fields = ("document",)

    def clean_document(self) -> dict[str, Any]:
        try:
            definition = documents.parse(self.cleaned_data["document"])
        except documents.InvalidProfile as error:
            raise forms.ValidationError(str(error)) from None
        if self.instance.pk and definition.id != self.instance.pk:
            raise forms.ValidationError("id: A profile's id cannot change.")
        if not self.instance.pk and Profile.objects.filter(pk=definition.id).exists():
            raise forms.ValidationError("id: A profile with this id exists already.")
        self.instance.pk = definition.id
        return documents.dump(definition)


@admin.register(Profile)
class ProfileAdmin(ModelAdmin):
    form = ProfileForm
    list_display = ("id", "tier", "description")
    ordering = ("id",)
    actions = None

    def tier(self, profile: Profile) -> str:
        return profile.definition.tier

    def description(self, profile: Profile) -> str:
        return profile.definition.description

    @admin.display(description="Definition")
    def as_json(self, profile: Profile) -> str:
        return json.dumps(documents.dump(profile.definition), indent=2)

    def get_fields(self, request: HttpRequest, obj: Profile | None = None) -> Any:
        return ["as_json"] if obj and not self.has_change_permission(request, obj) else ["document"]

    def has_change_permission(self, request: HttpRequest, obj: Profile | None = None) -> bool:
        return not (obj and obj.builtin) and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Profile | None = None) -> bool:
        return not (obj and obj.builtin) and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: Profile, form: Any, change: bool) -> None:
        catalog.save(obj.definition)

    def delete_model(self, request: HttpRequest, obj: Profile) -> None:
        obj.delete()
        mirror.write_on_commit()
