"""What the engines' launches share: each is wired for one run, through its thread's folder."""

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from guidance_core.lib import home
from guidance_core.lib.text import json_object
from guidance_core.wiring import merge
from guidance_core.wiring.jsonc import read_document
from guidance_core.wiring.spec import Json, Server

CONVERSATION = "conversation"
_START_EVENT = "start-event.json"
_TAIL_BYTES = 2_000_000


class Thread(Protocol):
    """What a launch needs of the host's thread."""

    cwd: str
    model: str
    thinking: str
    url: str
    token: str

    @property
    def folder(self) -> Path: ...

    @property
    def session(self) -> str: ...

    def write(self, name: str, text: str) -> None: ...

    def read(self, name: str) -> str: ...


def server(thread: Thread) -> Server:
    return Server(thread.url or home.server_url(), home.home(), thread.token or home.client_token())


def option(name: str, value: str) -> list[str]:
    return [name, value] if value else []


def user_home(env: dict[str, str]) -> Path:
    """By the agent's variables, which an entry may set apart from ours."""
    return Path(env.get("HOME") or Path.home())


def project_folders(thread: Thread) -> list[Path]:
    """The thread's folder and those above it, as far as its repository's root."""
    folders = [Path(thread.cwd), *Path(thread.cwd).parents]
    root = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[: root + 1]


def is_connected(section: str, *paths: Path) -> bool:
    """Whether `condensate connect` has written to this section of any of these JSON files."""
    return any(
        location[0] == section
        for document in map(read_document, paths)
        if document and isinstance(document.value, dict)
        for location, _ in merge.our_entries(document)
    )


def write_json(thread: Thread, name: str, value: Json) -> str:
    thread.write(name, json.dumps(value, indent=2))
    return str(thread.folder / name)


def conversation(thread: Thread) -> str:
    """The engine's id for the thread's conversation. Empty before it has one."""
    return thread.read(CONVERSATION).strip()


def recorder(thread: Thread) -> str:
    """A SessionStart hook that keeps its event, for an engine that picks the id itself."""
    path = shlex.quote(str(thread.folder / _START_EVENT))
    # The first test is for a nested thread, which may inherit this hook.
    return f'[ "$CONDENSATE_SESSION" = {shlex.quote(thread.session)} ] && cat > {path} || true'


def recorded(thread: Thread) -> tuple[str, Path | None]:
    """The id and the transcript that the recorder learnt of, if that transcript exists."""
    try:
        event = json.loads(thread.read(_START_EVENT))
        known, transcript = str(event["session_id"]), Path(event["transcript_path"])
    except (ValueError, LookupError, TypeError):
        return "", None
    return (known, transcript) if transcript.is_file() else ("", None)


def last_said(transcript: Path | None, content_of: Callable[[Json], object]) -> str:
    """`content_of` gives a record's text, or its parts, if it is a message of the agent's."""
    if not transcript:
        return ""
    with transcript.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
        lines = file.read(_TAIL_BYTES).decode(errors="replace").split("\n")
    said = (_words(content_of(json_object(line))) for line in reversed(lines))
    return next(filter(None, said), "")


def _words(content: object) -> str:
    if isinstance(content, list):
        parts = (part.get("text") for part in content if isinstance(part, dict))
        return "\n".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def near_the_end(mark: str, lines: int) -> str:
    """A pattern for a mark with at most so many lines of text below: higher up, it is a quote."""
    return rf"(?:{mark})(?=.*+(?:\s*+\S.*+){{0,{lines}}}+\s*+\Z)"


def dialog(mark: str, lines: int) -> str:
    """A pattern that matches on a dialog's question, or on its mark if it asks none."""
    question, found = r"\w[]'\")]?\?(?!\S)", near_the_end(mark, lines)
    return rf"{question}(?=.*+(?:\n(?!.*{question}).*+){{0,14}}?\n.*?{found})|{found}"


def is_quoted(task: str) -> bool:
    """yargs, which Gemini CLI and OpenCode use, takes such quotes off an option's value."""
    return task[0] in "'\"" and task[0] == task[-1]
