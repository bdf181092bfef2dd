"""The profile form's values, to and from a document. `documents` does the validating."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from django.http import QueryDict

from guidance_core import documents
from guidance_core.documents.idle_parts import STRAY_CONTROL
from guidance_core.documents.mistakes import Place
from guidance_core.judge.profile import Need, Profile
from guidance_core.judge.prose import MARKS, make_item
from guidance_core.judge.rules import SWITCHES

_INPUTS = [
    key.name for key in fields(Profile) if key.name not in ("switches", "checklist", "notes")
]
_SECTIONS = {
    "bash_output_lines": "Long output",
    "checklist": "Checklist item",
    "check_commands": "Check command",
    "notes": "Note",
    "hold_out_percent": "Share held out",
    "hold_out_signal": "What to withhold",
}


@dataclass
class TypedEntry:
    """A checklist item or a note, as typed."""

    values: dict[str, str]
    # By field. A fault of the whole row is shown at its id.
    errors: dict[str, str] = field(default_factory=dict)


@dataclass
class Draft:
    """A profile as typed, valid or not."""

    # By the document's keys: those that one input holds.
    values: dict[str, str]
    switches: frozenset[str]
    has_checklist: bool
    checklist: list[TypedEntry]
    notes: list[TypedEntry]
    errors: dict[str, str] = field(default_factory=dict)
    # Every error again, with the name of its field.
    summary: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, profile: Profile) -> Self:
        values = {key: str(getattr(profile, key) or "") for key in _INPUTS}
        return cls(
            values=values | {"check_commands": "\n".join(profile.check_commands)},
            switches=profile.switches,
            has_checklist=profile.checklist is not None,
            checklist=[TypedEntry(asdict(item)) for item in profile.checklist or ()],
            notes=[
                TypedEntry(vars(note) | {"pattern": _one_line(note.pattern)})
                for note in profile.notes
            ],
        )

    @classmethod
    def posted(cls, data: QueryDict, **fixed: str) -> Self:
        return cls(
            values={key: typed(data.get(key, "")) for key in _INPUTS} | fixed,
            switches=frozenset(data.getlist("switches")),
            has_checklist=data.get("has_checklist") == "yes",
            checklist=_rows(data, "item", ("id", "label"), choice="need"),
            notes=_rows(data, "note", ("id", "pattern", "text"), choice="on"),
        )

    def validate(self) -> Profile | None:
        """The profile, or None once each fault has been put beside its field."""
        values = self.values
        document = values | {
            **{name: name in self.switches for name in SWITCHES},
            "bash_output_lines": _number(values["bash_output_lines"]),
            "checklist": self._items() if self.has_checklist else None,
            "check_commands": list(filter(str.strip, values["check_commands"].split("\n"))),
            "notes": [row.values for row in self.notes],
            "hold_out_percent": _number(values["hold_out_percent"].strip().removesuffix("%")) or 0,
        }
        try:
            definition = documents.parse(document)
        except documents.InvalidProfile as error:
            for fault in error.faults:
                self.add_error(fault.place, fault.message)
            return None
        return None if self.summary else definition

    def add_error(self, place: Place, message: str) -> None:
        key, index = str(place[0]), place[1] if len(place) > 1 else None
        name = _SECTIONS.get(key, key.capitalize())
        if not isinstance(index, int):
            self.errors.setdefault(key, message)
        elif key == "check_commands":
            self.errors.setdefault(key, f"Command {index + 1}: {message}")
        else:
            row = (self.notes if key == "notes" else self.checklist)[index]
            row.errors.setdefault(str(place[2]) if len(place) > 2 else "id", message)
        number = f" {index + 1}" if isinstance(index, int) else ""
        self.summary.append(f"{name}{number}: {message}")

    def _items(self) -> list[dict[str, Any]]:
        items = []
        for index, row in enumerate(self.checklist):
            label, need = row.values["label"], row.values["need"]
            if need not in list(Need):
                self.add_error(("checklist", index, "need"), "Choose what covers this item.")
            else:
                label = f"{label} {MARKS[Need(need)]}"
                if (marked := make_item("item", label).need) != need:
                    message = f'"{MARKS[marked]}" contradicts the choice of what covers this item.'
                    self.add_error(("checklist", index, "label"), message)
            items.append({"id": row.values["id"], "label": label})
        return items


def typed(text: str) -> str:
    """A browser sends every line break as CRLF."""
    return text.replace("\r\n", "\n")


def _number(text: str) -> int | str | None:
    """What is no number stays text, for the model to refuse."""
    text = text.strip()
    return int(text) if text.isdecimal() and len(text) < 100 else text or None


def _one_line(pattern: str) -> str:
    """A text input drops line breaks, and hides control characters. RE2 reads these the same."""
    pattern = STRAY_CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", pattern)
    return pattern.replace("\n", r"\n").replace("\r", r"\r")


def _rows(data: QueryDict, prefix: str, texts: tuple[str, ...], choice: str) -> list[TypedEntry]:
    """Each row repeats the same field names. One that was added and left blank is dropped."""
    names = (*texts, choice)
    columns = [data.getlist(f"{prefix}_{name}") for name in names]
    rows = [
        dict(zip(names, map(typed, cells), strict=True)) for cells in zip(*columns, strict=False)
    ]
    return [TypedEntry(row) for row in rows if any(row[name].strip() for name in texts)]
