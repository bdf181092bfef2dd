"""Split Markdown into code blocks and the sentences that its writer says in their own voice."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

BULLET = re.compile(r"(?:[-*+•]|\(?\d{1,3}[.)]|\(?[A-Da-d]\))[ \t]++(?:\[[ xX]\][ \t]*+)?")

_FENCE = re.compile(r"(?:[-*+] |\d{1,3}\. )?(`{3,}+|~{3,}+)([^`]*+)$")
_INLINE_CODE = re.compile(r"`([^`]{1,400}+)`")
_LINK = re.compile(r"\[([^\[\]]{1,200}+)\]\([^()\s]{1,400}+\)|https?://[^\s)>*]++")
_QUOTATION = re.compile(
    r"\"[^\"]{1,400}+\"|\u201c[^\u201c\u201d]{1,400}+\u201d|(?<!\w)'\w[^']{1,200}+'(?!\w)"
    r"|~~[^~]{1,400}+~~"
)
_SENTENCE_END = re.compile(r"(?<=[.!?…])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.) ")


@dataclass(frozen=True)
class Block:
    """A fenced code block."""

    language: str
    lines: list[str]


def lines_and_blocks(text: str) -> Iterator[str | Block]:
    """Each line outside a fence, and each fenced block whole. An unclosed block runs to the end."""
    lines = iter(text.replace("\ufeff", "").splitlines())
    for line in lines:
        opening = _FENCE.match(line.strip()) if "```" in line or "~~~" in line else None
        if opening:
            yield Block(opening[2].strip().lower(), _block_body(lines, opening[1]))
        else:
            yield line


def _block_body(lines: Iterator[str], fence: str) -> list[str]:
    body = []
    inside_example = False
    for line in lines:
        bare = line.strip()
        if bare.startswith(fence):
            if bare.strip(fence[0]):
                # People nest fences of one length, though CommonMark does not allow it.
                inside_example = inside_example or bare.lstrip(fence[0]).strip().isalpha()
            elif inside_example:
                inside_example = False
            else:
                break
        body.append(line)
    return body


def own_lines(text: str) -> list[str]:
    """The stripped lines that are not blank, quoted, a rule or in a code block."""
    lines = (part.strip() for part in lines_and_blocks(text) if isinstance(part, str))
    return [line for line in lines if line.strip("-*_= ") and not line.startswith(">")]


def sentences(line: str, name_code: Callable[[str], str] = lambda code: "CODE") -> list[str]:
    """A line's sentences in lower case, single-spaced and without markup.

    Capitals are left for stand-ins: QUOTE for a quotation, and `name_code`'s word for inline code.
    """
    if bullet := BULLET.match(line):
        line = line[bullet.end() :]
    line = line.lower().replace("\u2019", "'").replace("\u2018", "'").replace("\ufe0f", "")
    line = _INLINE_CODE.sub(lambda code: name_code(code[1]), line)
    line = _LINK.sub(lambda link: link[1] or "LINK", line)
    if any(mark in line for mark in ('"', "\u201c", " '", "~~")):
        line = _QUOTATION.sub("QUOTE", line)
    line = " ".join(line.replace("*", "").replace("__", "").strip("#_ ").split())
    return _SENTENCE_END.split(line) if line else []
