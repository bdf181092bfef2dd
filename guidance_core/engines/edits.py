"""An edit's old and new text, from the forms in which engines send it. It is never stored."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from guidance_core.engines.fields import Json, maybe_text
from guidance_core.judge.events import EditText

# Reading more would hold up the hook, and a file that large is data or generated.
MOST_CHARACTERS = 200_000
_PATCH_HEADER = re.compile(r"\*\*\* (?:(Add|Update|Delete) File|Move to):(.+)")


@dataclass(frozen=True)
class Replacement:
    old: str = field(repr=False)
    new: str = field(repr=False)
    everywhere: bool = False


def replacements(changes: Iterable[Json], old_key: str, new_key: str) -> list[Replacement]:
    return [
        Replacement(old, new, change.get("replace_all") is True)
        for change in changes
        if (old := maybe_text(change, old_key)) is not None
        and (new := maybe_text(change, new_key)) is not None
    ]


def rewritten(path: str, old: str | None, new: str | None) -> tuple[EditText, ...]:
    """Nothing if the new text is unknown, or either text is too large."""
    if new is None or max(len(old or ""), len(new)) > MOST_CHARACTERS:
        return ()
    return (EditText(path, old, new),)


def replaced(
    path: str, changes: Sequence[Replacement], original: str | None = None
) -> tuple[EditText, ...]:
    """The whole file before and after if `original` allows, else the stretches that changed."""
    if not changes:
        return ()
    if original and (after := _applied(changes, original)) is not None:
        return (EditText(path, original, after),)
    old, new = "\n".join(each.old for each in changes), "\n".join(each.new for each in changes)
    return rewritten(path, old, new)


def _applied(changes: Iterable[Replacement], content: str) -> str | None:
    for change in changes:
        # An engine may match loosely, as to quotes and line ends.
        if len(content) > MOST_CHARACTERS or not change.old or change.old not in content:
            return None
        times = content.count(change.old) if change.everywhere else 1
        if len(content) + times * (len(change.new) - len(change.old)) > MOST_CHARACTERS:
            return None
        content = content.replace(change.old, change.new, times)
    return content


@dataclass
class _Section:
    action: str
    path: str
    moved_to: str = ""
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)

    def read(self, line: str) -> None:
        # What follows `@@` is a line of the file, such as the function that the hunk is in.
        sign, content = (" ", line[3:]) if line.startswith("@@") else (line[:1], line[1:])
        if line != "@@" and sign in ("", " ", "-"):
            self.old.append(content)
        if line != "@@" and sign in ("", " ", "+"):
            self.new.append(content)

    def text(self) -> EditText:
        old, new = "\n".join(self.old), "\n".join(self.new)
        match self.action:
            case "Add":
                # It overwrites a file that is there, without showing it.
                return EditText(self.path, None, new)
            case "Delete":
                return EditText(self.path, None, None)
        return EditText(self.path, old, new, self.moved_to)


def patched(patch: str) -> tuple[EditText, ...]:
    """One text for each file of an `apply_patch` call: its hunks, with their context."""
    if len(patch) > 2 * MOST_CHARACTERS:
        return ()
    sections: list[_Section] = []
    for line in patch.replace("\r\n", "\n").partition("\n*** End Patch")[0].split("\n"):
        header = _PATCH_HEADER.match(line)
        if header and header[1]:
            sections.append(_Section(header[1], header[2].strip()))
        elif header and sections:
            sections[-1].moved_to = header[2].strip()
        elif sections:
            sections[-1].read(line)
    return tuple(section.text() for section in sections)
