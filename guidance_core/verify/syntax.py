"""Parse source with tree-sitter."""

import ast
import importlib
import os
import warnings
from functools import cache, lru_cache

import tree_sitter
from tree_sitter import Node as Node

from guidance_core.verify.languages import PYTHON, Language

# Past this, a file is taken for generated, and is not parsed.
MOST_CHARACTERS = 1_000_000
# Their children need not cover their text.
_ATOMS = ("string", "char", "regex", "jsx_text")
# These comments steer the compiler or the system.
_DIRECTIVES = (b"//go:", b"// +build", b"#!")


@lru_cache(maxsize=16)
def parse(language: Language, text: str) -> Node:
    roots = []
    for grammar in language.grammars:
        roots.append(_parser(grammar).parse(os.fsencode(text)).root_node)
        if not roots[-1].has_error:
            return roots[-1]
    return roots[0]


def parses(language: Language, text: str) -> bool:
    if language is not PYTHON:
        return not parse(language, text).has_error
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(os.fsencode(text))
    except IndentationError:
        return False
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # The project's Python may be newer than ours.
        return not parse(language, text).has_error
    return True


def is_same_code(language: Language, old: str, new: str) -> bool:
    """Whether only comments and layout differ."""
    pairs = [(parse(language, old), parse(language, new))]
    if any(root.has_error for root in pairs[0]):
        return False
    while pairs:
        one, other = pairs.pop()
        if one.type != other.type:
            return False
        if one.text == other.text:
            continue
        is_leaf = one.parent and not (one.child_count and other.child_count)
        ours, theirs = code_in(one), code_in(other)
        if is_leaf or any(atom in one.type for atom in _ATOMS) or len(ours) != len(theirs):
            return False
        pairs += zip(ours, theirs, strict=True)
    return True


def code_in(node: Node) -> list[Node]:
    return [child for child in node.children if not _is_comment(child)]


def _is_comment(node: Node) -> bool:
    text = node.text or b""
    if "comment" in node.type:
        return not text.startswith(_DIRECTIVES)
    is_string = node.child_count == 1 and node.children[0].type == "string"
    # In JavaScript such a statement is "use strict" or its like.
    return is_string and node.type == "expression_statement" and text.endswith((b'"""', b"'''"))


@cache
def _parser(grammar: str) -> tree_sitter.Parser:
    package, _, function = grammar.partition(".")
    compiled = getattr(importlib.import_module(package), function)()
    return tree_sitter.Parser(tree_sitter.Language(compiled))
