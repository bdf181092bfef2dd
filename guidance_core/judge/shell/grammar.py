"""Run tree-sitter-bash within a budget.

Every token that the grammar is given is counted, quoted or not, since after an error it may
disagree with any other reader about where a string ends.
"""

import re
from itertools import islice

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from guidance_core.judge.shell.budget import Budget

_BASH = Language(tree_sitter_bash.language())
_PIECE_BYTES = 256
_TOKEN = re.compile(rb"\w+|[^ ]")
# An escape, a comment, or a string that runs nothing.
_INERT = re.compile(
    rb"""\\.|(?<!\S)#([^\n]*)|'([^']*)'|"((?>(?:[^"\\$`]++|\\.|\$(?!\())*))\"""", re.DOTALL
)
_INERT_NODES = ("comment", "raw_string", "string", "ansi_c_string")


def top_nodes(source: bytes, budget: Budget) -> list[Node]:
    """The script's statements, as far as the budget goes. Take their text from `source`."""
    shown, blanked = source, list[tuple[int, int]]()
    tokens, operators = budget.tokens, budget.operators
    if len(_affordable(shown, budget)) < len(source):
        # A long program or message in quotes is one word, and need not count as more.
        budget.tokens, budget.operators = tokens, operators
        shown, blanked = _blank_strings(source, tokens)
        shown = _affordable(shown, budget)
        budget.is_cut |= len(shown) < len(source)

    # Calling back also lets other threads run.
    def piece(start: int, _: object) -> bytes:
        budget.pieces -= 1
        return shown[start : start + _PIECE_BYTES] if budget.pieces >= 0 else b""

    # A parser is not thread-safe, and costs little to make.
    root = Parser(_BASH).parse(piece).root_node
    if budget.pieces < 0:
        # No more is read of this line than a start too short to be costly.
        root = Parser(_BASH).parse(shown[:_PIECE_BYTES]).root_node
        budget.is_cut, budget.tokens = True, 0
    budget.is_cut = budget.is_cut or not all(_is_inert(root, *span) for span in blanked)
    return [root] if root.is_error else root.children


def _affordable(source: bytes, budget: Budget) -> bytes:
    for token in _TOKEN.finditer(source):
        is_operator = token[0] in b"|<>`"
        if not budget.tokens or (is_operator and not budget.operators):
            return source[: token.start()]
        budget.tokens -= 1
        budget.operators -= is_operator
    return source


def _blank_strings(source: bytes, most: int) -> tuple[bytes, list[tuple[int, int]]]:
    """The script with letters in place of its strings' contents, and where those strings are."""
    blank, spans = bytearray(source), []
    for match in islice(_INERT.finditer(source), most):
        if match.lastindex:
            start, end = match.span(match.lastindex)
            blank[start:end] = b"x" * (end - start)
            spans.append(match.span())
    return bytes(blank), spans


def _is_inert(root: Node, start: int, end: int) -> bool:
    node = root.descendant_for_byte_range(start, end)
    return node is not None and node.type in _INERT_NODES
