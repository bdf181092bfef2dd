"""The profile form's values, to and from a document. `documents` does the validating."""

from dataclasses import dataclass, field
from typing import Any, Self

from django.http import QueryDict

from guidance_core import documents
from guidance_core.judge.profile import Need, Profile
from guidance_core.judge.prose import MARKS, make_item
from guidance_core.judge.rules import SWITCHES

_SECTIONS = {
    "bash_output_lines": "Long output",
    "checklist": "Checklist item",
    "check_commands": "Check command",
    "notes": "Note",
    "hold_out_percent": "Share held out",
    "hold_out_signal": "What to withhold",
}


@dataclass
class Row:
    """A checklist item or a note, as typed."""

    values: dict[str, str]
    # By field. A fault of the whole row is shown at its id.
    errors: dict[str, str] = field(default_factory=dict)


@dataclass
class Draft:
    """A profile as typed, valid or not."""

    id: str
    description: str
    tier: str
    switches: frozenset[str]
    bash_output_lines: str
    has_checklist: bool
    checklist: list[Row]
    check_commands: str
    notes: list[Row]
    hold_out_percent: str
    hold_out_signal: str
    errors: dict[str, str] = field(default_factory=dict)
    # Every error again, with the name of its field.
    summary: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, profile: Profile) -> Self:
        return cls(
            id=profile.id,
            description=profile.description,
            tier=profile.tier.value,
            switches=profile.switches,
            bash_output_lines=str(profile.bash_output_lines or ""),
            has_checklist=profile.checklist is not None,
            checklist=[
                Row({"id": item.id, "label": item.label, "need": item.need.value})
                for item in profile.checklist or ()
            ],
            check_commands="\n".join(profile.check_commands),
            notes=[
                Row(vars(note) | {"pattern": _one_line(note.pattern)}) for note in profile.notes
            ],
            hold_out_percent=str(profile.hold_out_percent or ""),
            hold_out_signal=profile.hold_out_signal,
        )

    @classmethod
    def posted(cls, data: QueryDict) -> Self:
        return cls(
            id=data.get("id", ""),
            description=typed(data.get("description", "")),
            tier=data.get("tier", ""),
            switches=frozenset(data.getlist("switches")),
            bash_output_lines=data.get("bash_output_lines", "").strip(),
            has_checklist=data.get("has_checklist") == "yes",
            checklist=_rows(data, "item", ("id", "label"), choice="need"),
            check_commands=typed(data.get("check_commands", "")),
            notes=_rows(data, "note", ("id", "pattern", "text"), choice="on"),
            hold_out_percent=data.get("hold_out_percent", "").strip(),
            hold_out_signal=data.get("hold_out_signal", ""),
        )

    def validate(self) -> Profile | None:
        """The profile, or None once each fault has been put beside its field."""
        limit = self.bash_output_lines
        if limit and not (limit.isdecimal() and len(limit) < 100 and int(limit)):
            self.add_error(("bash_output_lines",), "Use a whole number of 1 or more, or nothing.")
            limit = ""
        share = self.hold_out_percent.removesuffix("%").strip() or "0"
        document = {
            "id": self.id,
            "description": self.description,
            "tier": self.tier,
            **{name: name in self.switches for name in SWITCHES},
            "bash_output_lines": int(limit) if limit else None,
            "checklist": self._items() if self.has_checklist else None,
            "check_commands": [line for line in self.check_commands.split("\n") if line.strip()],
            "notes": [row.values for row in self.notes],
            "hold_out_percent": int(share) if share.isdecimal() and len(share) < 10 else share,
            "hold_out_signal": self.hold_out_signal,
        }
        try:
            definition = documents.parse(document)
        except documents.InvalidProfile as error:
            for fault in error.faults:
                self.add_error(fault.place, fault.message)
            return None
        return None if self.summary else definition

    def add_error(self, place: documents.Place, message: str) -> None:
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


def _one_line(pattern: str) -> str:
    """A text input drops line breaks, and to RE2 these escapes mean the same."""
    return pattern.replace("\n", r"\n").replace("\r", r"\r")


def _rows(data: QueryDict, prefix: str, texts: tuple[str, ...], choice: str) -> list[Row]:
    """Each row repeats the same field names. One that was added and left blank is dropped."""
    names = (*texts, choice)
    columns = [data.getlist(f"{prefix}_{name}") for name in names]
    rows = [
        dict(zip(names, map(typed, cells), strict=True)) for cells in zip(*columns, strict=False)
    ]
    return [Row(row) for row in rows if any(row[name].strip() for name in texts)]
