"""Plan the changes to an engine's settings files, then make all of them or none."""

import contextlib
import hashlib
import json
import os
import stat
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from guidance_core.lib.git import is_versioned
from guidance_core.lib.private_files import replace_file
from guidance_core.wiring import block, merge
from guidance_core.wiring.jsonc import BOM, SPACE, Document
from guidance_core.wiring.spec import File, Json, TextBlock, WholeFile, WiringError

NEW_FILE = "{}\n"
PRIVATE = 0o600
SHARED = 0o644


@dataclass(frozen=True)
class Content:
    text: str = field(repr=False)
    mode: int
    # Set where the text is not JSON.
    block: TextBlock | None = field(default=None, compare=False)
    # Set for a file that is all ours.
    is_whole: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Receipt:
    """What removal cannot tell from the connected file. It holds none of the user's settings."""

    created_file: bool = False
    created_folders: list[str] = field(default_factory=list)
    blank_text: str | None = None
    mode: int | None = None
    empties: merge.Empties = field(default_factory=dict)


@dataclass(frozen=True)
class Change:
    """`before` or `after` is None where the file does not exist."""

    path: Path
    before: Content | None
    after: Content | None
    receipt: Receipt
    removing: bool = False

    @property
    def is_needed(self) -> bool:
        return self.before != self.after

    @property
    def keeps_comments(self) -> bool:
        after = self.after
        return bool(after and not (after.block or after.is_whole) and _parse(after).has_comments)


def plan_connect(file: File, home: Path) -> Change:
    with _naming(file.path):
        before = _read_file(file)
        if before and _is_current(before, file):
            receipt, text, mode = _load_receipt(file.path, home), before.text, before.mode
        else:
            earlier = plan_removal(file, home)
            original = earlier.after
            text, empties = _add(original, file)
            receipt = Receipt(
                created_file=original is None,
                created_folders=_missing_folders(file.path) or earlier.receipt.created_folders,
                blank_text=original.text if original and _is_blank(original) else None,
                empties=empties,
            )
            mode = original.mode if original else SHARED
    if file.holds_token and mode & 0o077:
        receipt, mode = replace(receipt, mode=mode), mode & 0o700
    return Change(file.path, before, Content(text, mode, _block(file)), receipt)


def plan_removal(file: File, home: Path) -> Change:
    with _naming(file.path):
        before = _read_file(file)
        if before is None or not entries(before):
            return Change(file.path, before, before, Receipt(), removing=True)
        receipt = _load_receipt(file.path, home)
        if before.block:
            text = block.split(before.text, before.block)[0]
        else:
            text = merge.remove(_parse(before), receipt.empties).text
    is_bare = text.strip() == ("" if before.block else NEW_FILE.strip())
    if receipt.created_file:
        # What the engine has since put in a file that we made may be private: keep its mode.
        after = None if is_bare else replace(before, text=text)
    else:
        if receipt.blank_text is not None and is_bare:
            text = receipt.blank_text
        after = replace(before, text=text, mode=receipt.mode or before.mode)
    return Change(file.path, before, after, receipt, removing=True)


def plan_whole(file: WholeFile, home: Path, *, removing: bool) -> Change | None:
    """None where the user has a file of their own by that name."""
    with _naming(file.path):
        if os.path.lexists(file.path) and not (
            file.path.is_file() and file.mark.encode() in file.path.read_bytes()
        ):
            return None
        before = (found := _read(file.path)) and replace(found, is_whole=True)
    receipt = (
        _load_receipt(file.path, home)
        if before
        else Receipt(created_file=True, created_folders=_missing_folders(file.path))
    )
    after = (
        None if removing else Content(file.text, before.mode if before else SHARED, is_whole=True)
    )
    return Change(file.path, before, after, receipt, removing)


def _missing_folders(path: Path) -> list[str]:
    return [str(folder) for folder in path.resolve().parents if not folder.exists()]


def entries(content: Content | None) -> list[tuple[str, str, Json]]:
    """What is ours in a file: its section, the event or server name, and the entry."""
    if content and content.block:
        return block.entries(content.text, content.block)
    if content and content.is_whole:
        return []
    found = merge.our_entries(_parse(content))
    return [
        (str(section), str(rest[0]) if rest else "", entry) for (section, *rest), entry in found
    ]


def exposes_token(path: Path, content: Content | None) -> bool:
    """Whether our entries hold a token, in a file that git tracks or would."""
    return '"Bearer ' in json.dumps(entries(content)) and is_versioned(path)


def is_connected(file: File) -> bool:
    with _naming(file.path):
        return bool(entries(_read_file(file)))


def apply(changes: list[Change], home: Path) -> None:
    needed = [change for change in changes if change.is_needed]
    with contextlib.ExitStack() as undo:
        for change in needed:
            with _naming(change.path):
                if _read(change.path) != change.before:
                    raise WiringError("another program has just changed it; try again")
                if not change.removing:
                    path = _receipt_path(change.path, home)
                    undo.callback(_write, path, _read(path))
                    home.mkdir(mode=0o700, parents=True, exist_ok=True)
                    _write(path, Content(json.dumps(asdict(change.receipt)), PRIVATE))
                    undo.callback(_remove_empty, change.receipt.created_folders)
                _write(change.path, change.after)
                undo.callback(_write, change.path, change.before)
        undo.pop_all()
    for change in reversed(needed):
        if change.removing:
            _receipt_path(change.path, home).unlink(missing_ok=True)
            _remove_empty(change.receipt.created_folders)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise WiringError(f"{path}: not valid JSON at {where}: {error.msg}") from error
    except UnicodeError as error:
        raise WiringError(f"{path}: not UTF-8 text") from error
    except RecursionError as error:
        raise WiringError(f"{path}: nested too deeply") from error
    except (OSError, WiringError) as error:
        if isinstance(error, WiringError) and str(error).startswith(str(path)):
            raise
        raise WiringError(f"{path}: {error}") from error


def _block(file: File) -> TextBlock | None:
    return file if isinstance(file, TextBlock) else None


def _read_file(file: File) -> Content | None:
    content = _read(file.path)
    return content and replace(content, block=_block(file))


def _is_current(content: Content, file: File) -> bool:
    if isinstance(file, TextBlock):
        return block.is_current(content.text, file)
    return merge.is_current(_parse(content), file)


def _add(original: Content | None, file: File) -> tuple[str, merge.Empties]:
    if isinstance(file, TextBlock):
        return block.add(original.text if original else "", file), {}
    document, empties = merge.add(_parse(original), file)
    return document.text, empties


def _is_blank(content: Content) -> bool:
    return not content.text.strip(BOM + SPACE)


def _parse(content: Content | None) -> Document:
    document = Document(NEW_FILE if content is None or _is_blank(content) else content.text)
    if not isinstance(document.value, dict):
        raise WiringError("the settings must be a JSON object")
    return document


def _read(path: Path) -> Content | None:
    try:
        return Content(path.read_bytes().decode(), stat.S_IMODE(path.stat().st_mode))
    except FileNotFoundError:
        return None


def _write(path: Path, content: Content | None) -> None:
    if content is None:
        path.resolve().unlink(missing_ok=True)
    else:
        # Under sudo, the engine must still be able to write its own settings.
        replace_file(path, content.text.encode(), mode=content.mode, keep_owner=True)


def _remove_empty(folders: list[str]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            Path(folder).rmdir()


def _receipt_path(path: Path, home: Path) -> Path:
    return home / "connected" / f"{hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]}.json"


def _load_receipt(path: Path, home: Path) -> Receipt:
    try:
        return Receipt(**json.loads(_receipt_path(path, home).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        # Our entries can still be removed; at worst an empty file or object is left or lost.
        return Receipt()
