"""What is wrong in a profile, and where."""

from dataclasses import dataclass

_LONGEST_KEY_SHOWN = 40

# Keys and list indexes, from the top of a document down to one value.
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Mistake:
    place: Place
    message: str


class InvalidProfile(ValueError):
    """Each fault has its place, so that a form can name the field and a file the line."""

    def __init__(self, *faults: Mistake) -> None:
        self.faults = faults
        # The first fault under each of the document's keys.
        self.errors: dict[str, str] = {}
        for fault in faults:
            key, *inner = fault.place or ("profile",)
            entry = f"Entry {inner[0] + 1}: " if inner and isinstance(inner[0], int) else ""
            self.errors.setdefault(str(key)[:_LONGEST_KEY_SHOWN], entry + fault.message)
        super().__init__(" ".join(f"{key}: {message}" for key, message in self.errors.items()))
