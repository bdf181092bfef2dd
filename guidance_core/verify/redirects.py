"""Where each of the user's paths is for the tests, so that no link or script leads back to it."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from guidance_core.verify.git import GitFailed, Repository, git

_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?")


class Redirects:
    def __init__(self, repository: Repository, root: Path, elsewhere: Path) -> None:
        self._repository, self._root, self._elsewhere = repository, root, elsewhere
        self.other_checkouts = repository.other_checkouts()
        # What the project reaches beyond its own folder, and where the copy of each belongs.
        self.outside: dict[Path, Path] = {}
        # Folders that hold the project, or the copy, and so cannot be copied into it.
        self.endless: set[Path] = set()

    def link(self, link: Path, text: str) -> str:
        """The text that the copy of the user's `link` gets."""
        if self._stays_inside(link, text):
            return text
        real = Path(os.path.realpath(link.parent / text))
        is_interpreter = _INTERPRETER.fullmatch(link.name) and (
            (link.parent.parent / "pyvenv.cfg").exists()
        )
        # An interpreter finds its libraries from where it is installed.
        if is_interpreter and not self._checkout_of(real):
            return text if text.startswith("/") and not self._checkout_of(Path(text)) else str(real)
        return str(self.place(real))

    def place(self, path: Path) -> Path:
        """What stands for `path`. One that must be copied first is added to `outside`."""
        real = Path(os.path.realpath(path))
        if real.is_relative_to(self._repository.common_folder):
            return self._root / ".git" / real.relative_to(self._repository.common_folder)
        checkout = self._checkout_of(real)
        for source, target in self.outside.items():
            if real.is_relative_to(source) and checkout == self._checkout_of(source):
                return target / real.relative_to(source)
        if checkout and (checkout == self._repository.root or _is_source(checkout, real)):
            return self._root / real.relative_to(checkout)
        if _is_beyond_harm(real):
            return real
        if self._repository.root.is_relative_to(real) or self._root.is_relative_to(real):
            self.endless.add(real)
            return self._elsewhere / "left-out"
        # A package needs those beside it.
        whole = next((up for up in reversed(real.parents) if up.name == "node_modules"), real)
        name = hashlib.sha256(bytes(whole)).hexdigest()[:10]
        self.outside[whole] = self._elsewhere / name / whole.name
        return self.outside[whole] / real.relative_to(whole)

    def in_words(self, text: str) -> str:
        """For a command or a variable, which may name a tool that only another checkout has."""
        return _replace(text, {**self.outside, self._repository.root: self._root})

    def in_file(self, content: bytes) -> bytes:
        checkouts = dict.fromkeys((*self.other_checkouts, self._repository.root), self._root)
        return os.fsencode(_replace(os.fsdecode(content), self.outside | checkouts))

    def _checkout_of(self, path: Path) -> Path | None:
        holding = filter(path.is_relative_to, (self._repository.root, *self.other_checkouts))
        return max(holding, key=lambda checkout: len(checkout.parts), default=None)

    def _stays_inside(self, link: Path, text: str) -> bool:
        climbs = text.split("/").count("..")
        # After another name, `..` may climb from wherever that name leads.
        if text.startswith("/") or text.split("/")[:climbs] != [".."] * climbs:
            return False
        folder = f"{link.parent}/"
        tops = (f"{top}/" for top in (*self.outside, self._repository.root))
        depths = [folder[len(top) :].count("/") for top in tops if folder.startswith(top)]
        return bool(depths) and climbs <= min(depths)


def _is_source(checkout: Path, path: Path) -> bool:
    if {"node_modules", ".venv"} & set(path.relative_to(checkout).parts):
        return False
    try:
        git(checkout, "check-ignore", "-q", "--", str(path))
    except GitFailed:
        return True
    return False


def _is_beyond_harm(path: Path) -> bool:
    """A device, or a part of the system that this user cannot write to."""
    if not os.access(path, os.F_OK):
        return False
    if path.is_dir():
        # A folder such as /home is read-only, but not what it holds.
        return not os.access(path, os.W_OK) and path.parts[1:2] in (("usr",), ("nix",))
    return not path.is_file() or (
        path.stat().st_uid != os.getuid() and not os.access(path, os.W_OK)
    )


def _replace(text: str, places: Mapping[Path, Path]) -> str:
    paths = sorted((str(path) for path in places if str(path) in text), key=len, reverse=True)
    if not paths:
        return text
    # `file:///app` and `sqlite:////app` name the folder /app, but `http://app` does not.
    start = r"(?:(?<![\w/.-])|(?<=file://)|(?<=:///))"
    pattern = rf"{start}({'|'.join(map(re.escape, paths))})(?![\w.-])"
    return re.sub(pattern, lambda found: str(places[Path(found[1])]), text)
