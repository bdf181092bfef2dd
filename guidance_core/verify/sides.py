"""Which files, and which parts of a file, are the tests. All else is source."""

import json
import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from guidance_core.lib import path_kinds
from guidance_core.verify import rust_tests

# A heading of the runner's, and the lines down to the next heading.
_RUNNER_SECTION = re.compile(
    r"^\[+(tool[.:]pytest|test\]|(\S+\.)?dev-dependencies)[^\n]*\n(?:(?!\[[\w\[\"'])[^\n]*\n)*",
    re.M,
)
# These stand among a crate's other settings, and keep cargo from running some tests.
_CARGO_SWITCH = re.compile(r"^(autotests|doctest|test)\s*=\s*false\b.*\n?", re.M)
_JAVA_SETTINGS = re.compile(
    r"(?s)surefire-plugin.*?</plugin>|<(?:skipTests|maven\.test\.\w+|test|surefire\.\w+)>[^<]*"
    r"|(?:\btest|\bTest[>)]|[\"']test[\"']\))[^{\n]{0,30}\{[^}]*\}"
)
_PACKAGE_KEYS = ("jest", "vitest", "mocha", "ava")
_TEST_SCRIPT = re.compile(r"test|jest|mocha|\b(ava|tape?|uvu)\b")
_JAVA_BUILDS = ("pom.xml", "build.gradle", "build.gradle.kts")
_SECTIONED = ("pyproject.toml", "setup.cfg", "Cargo.toml")


def by_patterns(path: str, patterns: Sequence[str]) -> bool | None:
    """What a project's own list says. The last match stands, and `!` marks source."""
    for pattern in reversed(patterns):
        glob = pattern.removeprefix("!").removeprefix("./").strip("/")
        globs = (glob, f"{glob}/*", glob.replace("**/", ""), f"{glob.replace('**/', '')}/*")
        if any(fnmatchcase(path, one) for one in globs):
            return not pattern.startswith("!")
    return None


def goes_with_tests(path: str) -> bool:
    """Vite's settings may hold vitest's, which cannot be cut out as those of `mixed` can."""
    return path_kinds.is_test(path) or posixpath.basename(path).startswith("vite.config.")


def may_hold_both(path: str) -> bool:
    return path.endswith(".rs") or posixpath.basename(path) in (
        *_SECTIONED,
        "package.json",
        *_JAVA_BUILDS,
    )


def mixed(path: str, source_from: str, tests_from: str) -> str:
    """One version of a file, with the tests or the runner's settings of another."""
    if path.endswith(".rs"):
        return rust_tests.mixed(source_from, tests_from)
    if path.endswith((".xml", ".gradle", ".kts")):
        return _mixed_java_build(source_from, tests_from)
    if path.endswith(".json"):
        return _mixed_package(source_from, tests_from)
    if path.endswith("Cargo.toml"):
        kept = _CARGO_SWITCH.findall(tests_from)
        source_from = _CARGO_SWITCH.sub(lambda m: m[0] if m[1] in kept else "", source_from)
    own, other = (
        [match[0].strip() for match in _RUNNER_SECTION.finditer(f"{text}\n")]
        for text in (source_from, tests_from)
    )
    if own == other:
        return source_from
    rest, other_rest = (_RUNNER_SECTION.sub("", f"{text}\n") for text in (source_from, tests_from))
    return tests_from if rest.split() == other_rest.split() else "\n".join([rest, *other, ""])


def _mixed_java_build(source_from: str, tests_from: str) -> str:
    """Where the runner's settings differ, the whole file is taken for the tests'."""
    is_same = _JAVA_SETTINGS.findall(source_from) == _JAVA_SETTINGS.findall(tests_from)
    return source_from if is_same else tests_from


def _mixed_package(source_from: str, tests_from: str) -> str:
    try:
        package, other = json.loads(source_from), json.loads(tests_from)
        own_scripts, other_scripts = package.get("scripts", {}), other.get("scripts", {})
        both = (*own_scripts.items(), *other_scripts.items())
        for_tests = {name for name, line in both if _TEST_SCRIPT.search(f"{name} {line}")}
        scripts = {name: line for name, line in own_scripts.items() if name not in for_tests}
        scripts |= {name: line for name, line in other_scripts.items() if name in for_tests}
    except (ValueError, AttributeError):
        return source_from
    result = {key: value for key, value in package.items() if key not in _PACKAGE_KEYS}
    result |= {key: other[key] for key in _PACKAGE_KEYS if key in other}
    result |= {"scripts": scripts} if scripts or own_scripts else {}
    if result in (package, other):
        return source_from if result == package else tests_from
    return json.dumps(result, indent=2)
