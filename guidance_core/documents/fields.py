"""The model of a profile's document. Files, the form and the API's schema all follow it."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from guidance_core.documents.mistakes import InvalidProfile, Mistake
from guidance_core.judge import custom_notes
from guidance_core.judge.builtin import BUILTIN_PROFILES
from guidance_core.judge.keyboard import OFF
from guidance_core.judge.profile import CustomNote, Item, Profile, Tier
from guidance_core.judge.prose import MARKS, MAX_ITEMS, make_item
from guidance_core.judge.prose.briefs import MAX_LABEL_LENGTH
from guidance_core.judge.rules import SIGNALS, SWITCHES
from guidance_core.lib import re2_syntax
from guidance_core.lib.ids import ID_PATTERN, MAX_ID_LENGTH, is_id

MAX_TEXT_LENGTH = 1000
MAX_ENTRIES = 50

# The validation context of a document that another build may have written.
_STORED = "stored"
_CUSTOM = custom_notes.RULE.signal
# By pydantic's type of error. Its own words serve for the rest.
_MESSAGES = {
    "missing": "This field is required.",
    "extra_forbidden": "No such field.",
    "model_type": "Use a JSON object.",
    "list_type": "Use a list.",
    "bool_type": "Use true or false.",
    "enum": "Use one of {expected}.",
    "literal_error": "Use one of {expected}.",
    "too_long": "There are {actual_length} entries; the most is {max_length}.",
    "string_type": "Give this as text.",
    "string_too_long": "The text is too long; the most is {max_length} characters.",
    "string_unicode": "The text holds a lone surrogate.",
    "value_error": "{error}",
}


def _whole_number(allowed: str) -> pydantic.WrapValidator:
    def validate(value: object, check: pydantic.ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(value)
        except pydantic.ValidationError:
            raise ValueError(f"Use a whole number {allowed}.") from None

    return pydantic.WrapValidator(validate)


def _storable(text: str) -> str:
    if "\x00" in text:
        raise ValueError("The text holds a NUL.")
    return text


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("The text is empty.")
    return text


def _id(text: str) -> str:
    if not is_id(text := text.strip().lower()):
        raise ValueError(
            f"An id starts with a letter or digit, has only letters, digits, - and _, "
            f"and is at most {MAX_ID_LENGTH} characters."
        )
    return text


Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_storable)]
Words = Annotated[Text, AfterValidator(_filled)]
Id = Annotated[
    Words,
    AfterValidator(_id),
    pydantic.WithJsonSchema(
        {"type": "string", "pattern": f"^{ID_PATTERN.replace('a-z', 'A-Za-z')}$"}
    ),
]
_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class _Part(pydantic.BaseModel, strict=True, extra="forbid"):
    id: Id

    @pydantic.model_validator(mode="before")
    @classmethod
    def _pass_over_unknown_keys(cls, given: object, info: ValidationInfo) -> object:
        if info.context == _STORED and isinstance(given, dict):
            return {key: value for key, value in given.items() if key in cls.model_fields}
        return given


def _item(label: str) -> Item:
    """An item that lacks only its id. The mark leaves the label, and `dump` puts it back."""
    label = " ".join(label.split())
    need = make_item("item", label).need
    words = re.sub(re.escape(MARKS[need]), "", label, flags=re.IGNORECASE).strip()
    if len(words) > MAX_LABEL_LENGTH:
        raise ValueError(f"The label has {len(words)} characters; the most is {MAX_LABEL_LENGTH}.")
    item = replace(make_item("item", words), need=need)
    if not (item.label.strip() or MARKS[need]):
        raise ValueError("The label is empty.")
    return item


class ChecklistItem(_Part):
    label: Words

    @pydantic.field_validator("label")
    @classmethod
    def _makes_an_item(cls, label: str) -> str:
        _item(label)
        return label


class Note(_Part):
    on: Annotated[Literal["command", "output", "reply"], _ANY_CASE]
    pattern: Words
    text: Words

    @pydantic.field_validator("id")
    @classmethod
    def _is_no_signal(cls, note_id: str, info: ValidationInfo) -> str:
        # A signal may be newer than a stored note of the same name.
        if note_id in (*SIGNALS, "mode_change") and info.context != _STORED:
            raise ValueError(f'"{note_id}" is the name of a built-in signal. Choose another id.')
        return note_id

    @pydantic.field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str, info: ValidationInfo) -> str:
        # A stored pattern that is too large for this build costs its own note, not the profile.
        if info.context == _STORED:
            return pattern
        try:
            re2_syntax.searcher(pattern)
        except ValueError as cause:
            raise ValueError(
                f"The pattern cannot be read ({cause}). Use RE2 syntax, which is that of most "
                "regular expressions, less lookaround and backreferences."
            ) from None
        return pattern


class _Settings(_Part):
    id: Id = Field(examples=["release"])
    description: Text = ""
    tier: Annotated[Tier, Field(strict=False), _ANY_CASE] = Tier.AUTONOMOUS
    bash_output_lines: Annotated[int, Field(ge=1), _whole_number("of 1 or more")] | None = None
    checklist: list[ChecklistItem] | None = Field(None, max_length=MAX_ITEMS)
    check_commands: list[Words] = Field([], max_length=MAX_ENTRIES)
    notes: list[Note] = Field([], max_length=MAX_ENTRIES)
    hold_out_percent: Annotated[int, Field(ge=0, le=100), _whole_number("from 0 to 100")] = 0
    hold_out_signal: Text = ""
    # The API's listing adds it, and what it lists can be posted back.
    builtin: Any = Field(False, json_schema_extra={"type": "boolean", "readOnly": True})

    @pydantic.field_validator("id")
    @classmethod
    def _is_not_reserved(cls, name: str, info: ValidationInfo) -> str:
        if name == OFF and info.context != _STORED:
            raise ValueError('"off" is reserved for pausing guidance. Choose another id.')
        if name in BUILTIN_PROFILES:
            raise ValueError(f'"{name}" is reserved for a built-in profile. Choose another id.')
        return name

    @pydantic.field_validator("hold_out_signal")
    @classmethod
    def _is_a_signal(cls, signal: str, info: ValidationInfo) -> str:
        signal = signal.strip().lower()
        is_custom = signal.startswith(_CUSTOM) and is_id(signal.removeprefix(_CUSTOM))
        if is_custom or signal in ("", *SIGNALS) or info.context == _STORED:
            return signal
        raise ValueError(
            f'Use "" for all guidance, {_CUSTOM}ID for a note of the profile\'s own, '
            f"or one of {', '.join(SIGNALS)}."
        )


_SWITCHES: dict[str, Any] = {
    name: (bool, Field(False, description=meaning)) for name, meaning in SWITCHES.items()
}
Document = pydantic.create_model("Profile", __base__=_Settings, **_SWITCHES)


def read(document: object, *, stored: bool) -> Profile:
    try:
        valid = Document.model_validate(document, context=_STORED if stored else None)
    except pydantic.ValidationError as error:
        raise InvalidProfile(*map(_mistake, error.errors())) from None
    values = {key: value for key, value in valid if key != "builtin"}
    values["switches"] = frozenset(name for name in SWITCHES if values.pop(name))
    values["check_commands"] = tuple(command.strip() for command in valid.check_commands)
    values["notes"] = tuple(CustomNote(**dict(note)) for note in valid.notes)
    if valid.checklist is not None:
        values["checklist"] = tuple(replace(_item(one.label), id=one.id) for one in valid.checklist)
    profile = Profile(**values)
    if faults := _repeated_ids(valid) + ([] if stored else _idle_hold_out(profile)):
        raise InvalidProfile(*faults)
    return profile


def _mistake(error: Any) -> Mistake:
    place, kind, details = error["loc"], error["type"], error.get("ctx", {})
    if "expected" in details:
        details["expected"] = details["expected"].replace("'", "")
    message = _MESSAGES[kind].format(**details) if kind in _MESSAGES else f"{error['msg']}."
    if kind == "too_long":
        place += (details["max_length"],)
    elif kind == "extra_forbidden":
        parts: dict[str, type[_Part]] = {"checklist": ChecklistItem, "notes": Note}
        part = parts.get(place[0], Document)
        known = [key for key in part.model_fields if key != "builtin"]
        message += f" The fields are {', '.join(known)}."
    return Mistake(place, message)


def _repeated_ids(valid: _Settings) -> list[Mistake]:
    faults = []
    for key in ("checklist", "notes"):
        ids = [entry.id for entry in getattr(valid, key) or ()]
        faults += [
            Mistake((key, index, "id"), f'The id "{name}" is used twice.')
            for index, name in enumerate(ids)
            if name in ids[:index]
        ]
    return faults


def _idle_hold_out(profile: Profile) -> list[Mistake]:
    # A signal with no switch comes with the checklist.
    sent = [
        signal
        for signal in SIGNALS
        if (signal in profile.switches if signal in SWITCHES else profile.checklist is not None)
    ] + [custom_notes.as_rule(note).signal for note in profile.notes]
    if not profile.hold_out_percent or profile.hold_out_signal in ("", *sent):
        return []
    message = (
        f'This profile never sends "{profile.hold_out_signal}", so there is nothing to '
        f"withhold. It sends: {', '.join(sent) or 'nothing'}."
    )
    return [Mistake(("hold_out_signal",), message)]
