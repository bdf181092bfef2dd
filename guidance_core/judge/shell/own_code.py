"""Tell whether a program may run any of the project's code. When unsure, it may."""

import re

from guidance_core.judge.shell.flow import Stage
from guidance_core.judge.shell.tables import names, programs

_LOCAL_HOST = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|\.(local|test)\b|\$")
_PUBLIC_URL = re.compile(r"https?://[\w-]+\.[\w.-]+")
_PYTHON_IMPORT = re.compile(r"\bfrom +([\w.]+) +import\b|\bimport +([\w., ]+)")
_PYTHON_STANDARD = names(
    """argparse ast base64 collections contextlib copy csv dataclasses datetime decimal difflib enum
    fractions functools glob gzip hashlib html io itertools json logging math os pathlib platform
    pprint random re secrets shlex shutil sqlite3 statistics string struct sys tarfile tempfile
    textwrap time tomllib typing unicodedata urllib uuid xml zipfile zoneinfo"""
)
_NODE_IMPORT = re.compile(
    r"\b(?:require *\(|import *\(|from +(?=['\"])|import +(?=['\"]))(.{0,80})"
)
_NODE_STANDARD = re.compile(
    r" *['\"](node:)?(assert|buffer|crypto|events|fs|os|path|stream|url|util|zlib)(/\w+)?['\"]"
)
# Ways to reach the project's code without naming it in an import.
_INDIRECT = re.compile(
    r"subprocess|importlib|runpy|__import__|\b(exec\w*|eval|system|popen|spawn\w*|fetch) ?\("
    r"|urllib\.request|http\.client|socket|ctypes|unittest|doctest|pickle|\$[\w({]"
)


def runs_own_code(stage: Stage) -> bool:
    call = stage.call
    if call.name in ("python", "node"):
        script = _inline_script(stage)
        return not script or bool(_INDIRECT.search(script)) or _imports_more(call.name, script)
    if "/" in call.path and not call.path.startswith(("/usr/", "/bin/", "/opt/")):
        return True
    if call.name in ("curl", "wget", "http"):
        text = " ".join(call.words)
        return bool(_LOCAL_HOST.search(text)) or not _PUBLIC_URL.search(text)
    if call.name in programs.DATABASE_CLIENTS and _is_fed_a_file(stage):
        return True
    return not call.match(programs.OUTSIDE_TOOLS) or bool(call.match(programs.START_OWN_CODE))


def _is_fed_a_file(stage: Stage) -> bool:
    words = [*stage.call.words, *(target for _, target in stage.step.redirects)]
    return any(word.endswith((".sql", ".js", ".lua")) for word in words)


def _inline_script(stage: Stage) -> str:
    words = stage.call.words[1:]
    for position, word in enumerate(words[:-1]):
        if word in ("-c", "-e", "-p", "--eval", "--print"):
            return words[position + 1]
        if not word.startswith("-"):
            return ""
    return stage.step.stdin if words[:1] in ((), ("-",)) else ""


def _imports_more(language: str, script: str) -> bool:
    """Whether the script imports anything beyond the standard library."""
    if language == "node":
        return not all(map(_NODE_STANDARD.match, _NODE_IMPORT.findall(script)))
    return any(
        module.strip().partition(" ")[0].partition(".")[0] not in _PYTHON_STANDARD
        for source, modules in _PYTHON_IMPORT.findall(script)
        for module in (source or modules).split(",")
    )
