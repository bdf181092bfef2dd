"""The languages that have a grammar and a runner."""

import posixpath
from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    # Languages of one family run in the same suites.
    family: str
    # Each is a package and its function. The first that reads a file without an error is used.
    grammars: tuple[str, ...]


PYTHON = Language("python", ("tree_sitter_python.language",))
JAVASCRIPT = Language(
    # A file with Flow's types is nearer to TypeScript.
    "javascript",
    ("tree_sitter_javascript.language", "tree_sitter_typescript.language_tsx"),
)
TYPESCRIPT = Language(
    "javascript",
    ("tree_sitter_typescript.language_typescript", "tree_sitter_typescript.language_tsx"),
)
GO = Language("go", ("tree_sitter_go.language",))
RUST = Language("rust", ("tree_sitter_rust.language",))
JAVA = Language("java", ("tree_sitter_java.language",))

_BY_SUFFIX = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".tsx", ".mts", ".cts"), TYPESCRIPT),
    ".go": GO,
    ".rs": RUST,
    ".java": JAVA,
}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])
