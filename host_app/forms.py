"""The console's form for a new thread. It chooses among agents, and can never define one."""

# Path's methods raise on a name that is too long, or on ~ with an unknown user.
# ruff: noqa: PTH111, PTH112

import shutil
from os.path import expanduser, isdir
from typing import Any

from django import forms

from guidance_core.lib import home
from guidance_core.lib.private_files import write_private
from guidance_core.lib.text import storable
from host_app import agents, threads
from host_app.running import choice, steering
from host_app.running.starting import Order
from ledger_app.forms import PlainForm
from profiles_app.models import Profile


def last_folder() -> str:
    path = threads.root() / "folder"
    return path.read_text() if path.exists() else ""


def config_for(folder: str) -> agents.Config:
    """A project's presets count only where there is such a project."""
    folder = expanduser(folder)
    return agents.load(folder if isdir(folder) else str(home.home()))


def as_typed(text: str) -> str:
    """A browser sends each newline as CRLF, and a terminal would take the CR for Enter."""
    return text.replace("\r\n", "\n")


class StartForm(PlainForm):
    brief = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "autofocus": True}),
        help_text="The agent's first task. Without one, it waits at its prompt.",
    )
    guidance = forms.ChoiceField(
        label="Type or kind", required=False, help_text="Sets the guidance profile."
    )
    folder = forms.CharField(help_text="A full path on this machine.")
    agent = forms.ChoiceField(label="Agent or preset", help_text="Remembered for the next thread.")
    model = forms.CharField(required=False, help_text="Empty for the agent's or the preset's own.")
    worktree = forms.BooleanField(
        label="Use a git worktree",
        required=False,
        help_text="The agent works in a checkout and on a branch of its own. It starts from the "
        "last commit, without your uncommitted edits or the files that git ignores.",
    )

    def __init__(self, data: Any) -> None:
        folder = last_folder()
        self.config = config_for(storable(data.get("folder", "")).strip() if data else folder)
        super().__init__(data, initial={"folder": folder, "agent": choice.remembered(self.config)})
        self._offer("guidance", [("", "The default profile"), *_guidance_choices()])
        self._offer("agent", _agent_choices(self.config))

    def _offer(self, name: str, choices: list[Any]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def clean_folder(self) -> str:
        folder: str = expanduser(self.cleaned_data["folder"])
        if not (folder.startswith("/") and isdir(folder)):
            raise forms.ValidationError("Give the full path of a folder that exists.")
        return folder

    def order(self) -> Order:
        given = self.cleaned_data
        group, _, name = given["guidance"].partition(":")
        return Order(
            brief=as_typed(given["brief"]),
            cwd=given["folder"],
            kind=name if group == "kind" else "",
            type=name if group == "type" else "",
            agent=given["agent"],
            model=given["model"],
            worktree=given["worktree"],
        )

    def remember(self) -> None:
        choice.remember(self.cleaned_data["agent"])
        write_private(threads.root() / "folder", self.cleaned_data["folder"])


def _guidance_choices() -> list[Any]:
    types = [(f"type:{name}", f"{name} ({kind})") for name, kind in steering.KIND_OF_TYPE.items()]
    profiles = Profile.objects.live().order_by("id").values_list("id", flat=True)
    return [("Type", types), ("Kind", [(f"kind:{name}", name) for name in profiles])]


def _agent_choices(config: agents.Config) -> list[Any]:
    entries = [
        (name, name if _may_be_installed(entry.command[0]) else f"{name} (not installed)")
        for name, entry in config.agents.items()
    ]
    presets = [(name, name) for name in config.presets if name not in config.agents]
    return [("Agents", entries), ("Presets", presets)] if presets else entries


def _may_be_installed(program: str) -> bool:
    # A relative path depends on the folder, which is not chosen yet.
    return "/" in program or bool(shutil.which(program))
