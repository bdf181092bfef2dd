"""Put our hooks, MCP server and status line into a settings document, and take them out again."""

from collections.abc import Iterator

from guidance_core.wiring.jsonc import Document, Location
from guidance_core.wiring.spec import (
    MCP_NAME,
    STATUS_LINE,
    Json,
    SettingsFile,
    WiringError,
    is_our_status_line,
    is_ours,
)

# The source of each empty object or array that we filled, by its dotted location. Removal
# restores these, and drops any other that it leaves empty.
Empties = dict[str, str]


def our_entries(document: Document) -> Iterator[tuple[Location, Json]]:
    for event, groups in _members(document.value, "hooks").items():
        for group_index, group in enumerate(groups if isinstance(groups, list) else []):
            match group:
                case {"hooks": list(handlers)}:
                    for index, handler in enumerate(handlers):
                        if is_ours(handler):
                            yield ("hooks", event, group_index, "hooks", index), handler
    if is_ours(server := _members(document.value, "mcpServers").get(MCP_NAME, {})):
        yield ("mcpServers", MCP_NAME), server
    if is_our_status_line(line := document.value.get(STATUS_LINE)):
        yield (STATUS_LINE,), line


def is_current(document: Document, wanted: SettingsFile) -> bool:
    entries = [
        # The user may have set the line's other keys, such as its padding.
        (STATUS_LINE, entry["command"]) if location == (STATUS_LINE,) else (location[1], entry)
        for location, entry in our_entries(document)
    ]
    parts = {MCP_NAME: wanted.mcp_server, STATUS_LINE: wanted.status_line}
    expected = [*wanted.handlers, *((name, part) for name, part in parts.items() if part)]
    return len(entries) == len(expected) and all(entry in entries for entry in expected)


def add(document: Document, wanted: SettingsFile) -> tuple[Document, Empties]:
    """Add to a document that holds nothing of ours."""
    empties: Empties = {}
    if wanted.mcp_server and MCP_NAME in _members(document.value, "mcpServers"):
        raise WiringError(
            f'it has an MCP server "{MCP_NAME}" that `connect` did not write; rename or remove it'
        )
    for event, groups in wanted.hooks.items():
        for group in groups:
            document = _put(document, ("hooks", event), [group], empties)
    if wanted.mcp_server:
        document = _put(document, ("mcpServers",), {MCP_NAME: wanted.mcp_server}, empties)
    if wanted.status_line and STATUS_LINE not in document.value:
        line = {"type": "command", "command": wanted.status_line}
        document = _put(document, (), {STATUS_LINE: line}, empties)
    return document, empties


def remove(document: Document, empties: Empties) -> Document:
    # Last first, so that a removal shifts no index that is still to come.
    for location, _ in reversed(list(our_entries(document))):
        document = document.remove(location)
        if location[0] == "hooks" and document.is_empty(location[:-1]):
            # The group goes whole, with its matcher.
            location = location[:-2]
            document = document.remove(location)
        while location:
            location = location[:-1]
            if not document.is_empty(location):
                break
            if not location or _dotted(location) in empties:
                document = document.replace(location, empties.get(_dotted(location), "{}"))
                break
            document = document.remove(location)
    return document


def _put(
    document: Document, keys: tuple[str, ...], content: Json | list[Json], empties: Empties
) -> Document:
    """Add the one item in `content` to the container at `keys`, which may not exist yet."""
    container, depth = document.value, 0
    while depth < len(keys) and keys[depth] in container:
        container, depth = container[keys[depth]], depth + 1
        kind = type(content) if depth == len(keys) else dict
        if not isinstance(container, kind):
            expected = "an object" if kind is dict else "a list"
            raise WiringError(f'"{_dotted(keys[:depth])}" must be {expected}')
    location = keys[:depth]
    for key in reversed(keys[depth:]):
        content = {key: content}
    if document.is_empty(location):
        empties[_dotted(location)] = document.source(location)
    if isinstance(content, list):
        return document.append(location, None, content[0])
    return document.append(location, *next(iter(content.items())))


def _members(settings: Json, key: str) -> Json:
    value = settings.get(key)
    return value if isinstance(value, dict) else {}


def _dotted(location: Location) -> str:
    return ".".join(map(str, location))
