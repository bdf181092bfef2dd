"""Put our lines into a text file between two marker comments, and take them out again.

TOML is edited by lines too. tomlkit deletes the user's comments below a table along with it, and
reorders arrays of tables that are interleaved.
"""

import re
import tomllib
from collections.abc import Iterator

from guidance_core.wiring.jsonc import BOM, value_at
from guidance_core.wiring.spec import MCP_NAME, Json, TextBlock, WiringError, is_ours

START = "Added by `condensate connect`; `--remove` takes it out again."
END = "End of what `condensate connect` added."
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def add(text: str, block: TextBlock) -> str:
    """Add to a text that holds nothing of ours."""
    newline = "\r\n" if "\r\n" in text else "\n"
    start, end = _markers(block)
    ours = newline.join([start, *block.text.splitlines(), end])
    # A text with no final line break stays so, which tells `split` to take that break back.
    is_unended = text.removeprefix(BOM) and not text.endswith("\n")
    added = text + newline + ours if is_unended else text + ours + newline
    if _is_toml(block):
        if _server(_load(text)) is not None:
            raise WiringError(
                f'it has an MCP server "{MCP_NAME}" that `connect` did not write; '
                "rename or remove it"
            )
        try:
            _load(added)
        except WiringError as error:
            raise WiringError(
                'nothing can be added to "mcp_servers"; write each server as a '
                "[mcp_servers.NAME] table"
            ) from error
    return added


def split(text: str, block: TextBlock) -> tuple[str, str | None]:
    """The text without our lines, and those lines without the markers (None if there are none)."""
    lines = _LINE.findall(text.removeprefix(BOM))
    marked = list((_toml_lines if _is_toml(block) else _marked_lines)(lines, block))
    if not any(is_own for _, is_own in marked):
        return text, None
    rest = "".join(line for line, is_own in marked if not is_own)
    if marked[-1][1] and not text.endswith("\n"):
        rest = rest.removesuffix("\n").removesuffix("\r")
    if _is_toml(block):
        _load(rest)
    ours = [line for line, is_own in marked if is_own and line.strip() not in _markers(block)]
    return BOM * text.startswith(BOM) + rest, "\n".join(line.rstrip("\r\n") for line in ours)


def is_current(text: str, block: TextBlock) -> bool:
    ours = split(text, block)[1]
    if ours is None or not _is_toml(block):
        return ours == "\n".join(block.text.splitlines())
    # Codex respells our table, and keeps the user's choices for the server in it.
    found, wanted = _server(_load(text)) or {}, _server(_load(block.text)) or {}
    return all(found.get(key) == value for key, value in wanted.items())


def entries(text: str, block: TextBlock) -> list[tuple[str, str, Json]]:
    ours = split(text, block)[1]
    if ours is None:
        return []
    if _is_toml(block):
        return [("mcp_servers", MCP_NAME, _server(_load(text)) or {})]
    return [("text", block.path.name, {"lines": len(ours.splitlines())})]


def _markers(block: TextBlock) -> tuple[str, str]:
    return f"{block.comment} {START}", f"{block.comment} {END}"


def _marked_lines(lines: list[str], block: TextBlock) -> Iterator[tuple[str, bool]]:
    start, end = _markers(block)
    inside = False
    for line in lines:
        inside = inside or line.strip() == start
        yield line, inside
        inside = inside and line.strip() != end
    if inside:
        raise WiringError(f'the line "{end}" is missing; put it back where our lines end')


def _toml_lines(lines: list[str], block: TextBlock) -> Iterator[tuple[str, bool]]:
    """Ours are the markers and our server's tables, wherever they are.

    Codex puts tables of its own between the markers, and may drop a marker when it rewrites.
    """
    server = _server(_load("".join(lines)))
    is_signed = "X-Condensate-Off" in str(server) or is_ours(server)
    inside = False
    for statement, value in _statements(lines):
        if statement.lstrip().startswith("["):
            inside = is_signed and _server(value) is not None
        yield statement, inside if value else statement.strip() in _markers(block)


def _statements(lines: list[str]) -> Iterator[tuple[str, Json]]:
    """Each header, pair, comment or blank line of valid TOML. A value may span lines."""
    statement = ""
    for line in lines:
        statement += line
        try:
            value = tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            continue
        yield statement, value
        statement = ""
    if statement:
        yield statement, {}


def _is_toml(block: TextBlock) -> bool:
    return block.path.suffix == ".toml"


def _load(text: str) -> Json:
    try:
        return tomllib.loads(text.removeprefix(BOM))
    except tomllib.TOMLDecodeError as error:
        raise WiringError(f"not valid TOML: {error}") from error


def _server(settings: Json) -> Json | None:
    server = value_at(settings, "mcp_servers", MCP_NAME)
    return server if isinstance(server, dict) else None
