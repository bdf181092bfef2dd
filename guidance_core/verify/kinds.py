"""What a changed file is to the verdict. Only a change to source has something to prove."""

import json
import posixpath
import re
import tomllib
from enum import Enum, auto

from guidance_core.verify import syntax
from guidance_core.verify.languages import language_of


class Kind(Enum):
    SOURCE = auto()
    TESTS = auto()
    # It needs no run.
    DOCS = auto()
    # Prose among the code, such as a prompt. It is source if a test shows that it matters.
    TEXT = auto()
    COMMENTS = auto()
    DEPENDENCIES = auto()
    # The settings of git, CI, linters and the like.
    TOOLING = auto()


_PROSE = r"\.(mdx?|markdown|rst|adoc|png|jpe?g|gif|svg|webp|pdf)"
_DOCS = re.compile(
    rf"[^/]*\.(mdx?|markdown|rst|adoc)|(docs?|\.github|\.changeset)/.*({_PROSE}|\.txt)"
    r"|(.*/)?(README|CHANGE(S|LOG)|HISTORY|NEWS|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT(ING|ORS)"
    r"|CODEOWNERS|AGENTS|CLAUDE)([_-][A-Z]+)?(\.(md|rst|adoc|txt))?"
)
_TEXT = re.compile(r".*\.(mdx?|markdown|rst|adoc)")
_LOCKS = re.compile(
    r"(.*/)?([^/]*\.lock(file|b)?|[^/]*-lock\.(json|yaml)|npm-shrinkwrap\.json|pylock[^/]*\.toml"
    r"|go\.(mod|sum|work\.sum)|[^/]*(requirements|constraints)[^/]*\.(txt|in)"
    r"|requirements/[^/]*\.(txt|in)|Pipfile|libs\.versions\.toml)"
)
_TOOLING = re.compile(
    r"docs?/(conf\.py|\.\w+/.*|.*\.config\.\w+)|\.(github|circleci)/.*\.ya?ml|mkdocs\.yml"
    r"|(.*/)?(\.(git\w+|gitlab-ci|editorconfig|condensate|pre-commit-config|readthedocs|mailmap"
    r"|flake8|golangci|prettier\w*|eslint\w*)|(eslint|prettier)\.config|\.?(ruff|mypy))(\.\w+)?"
)
_DEPENDENCY_KEY = re.compile(r"(?i).*dependenc(y|ies).*|overrides|resolutions|requires")


def by_name(path: str) -> Kind:
    named = (
        (_LOCKS, Kind.DEPENDENCIES),
        (_DOCS, Kind.DOCS),
        (_TEXT, Kind.TEXT),
        (_TOOLING, Kind.TOOLING),
    )
    return next((kind for pattern, kind in named if pattern.fullmatch(path)), Kind.SOURCE)


def needs_reading(path: str) -> bool:
    return bool(language_of(path)) or _is_manifest(path)


def by_content(path: str, old: str, new: str) -> Kind:
    if max(len(old), len(new)) > syntax.MOST_CHARACTERS:
        return Kind.SOURCE
    if language := language_of(path):
        return Kind.COMMENTS if syntax.is_same_code(language, old, new) else Kind.SOURCE
    try:
        is_same = _without_dependencies(path, old) == _without_dependencies(path, new)
    except (ValueError, RecursionError):
        return Kind.SOURCE
    return Kind.DEPENDENCIES if is_same else Kind.SOURCE


def _is_manifest(path: str) -> bool:
    return posixpath.basename(path) in ("package.json", "pyproject.toml", "Cargo.toml", "pom.xml")


def _without_dependencies(path: str, text: str) -> object:
    if path.endswith(".xml"):
        return re.sub(r"(?s)<dependency>.*?</dependency>|<([\w.-]*version)>.*?</\1>|\s+", "", text)
    return _pruned((json.loads if path.endswith(".json") else tomllib.loads)(text))


def _pruned(value: object) -> object:
    if not isinstance(value, dict):
        return value
    kept = {key: _pruned(part) for key, part in value.items() if not _DEPENDENCY_KEY.fullmatch(key)}
    return {key: part for key, part in kept.items() if part != {}}
