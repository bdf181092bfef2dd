"""Whether a change to Python tests only adds some. The old ones are then the same in every tree."""

import ast
import os
import re
import warnings

from guidance_core.lib import path_kinds
from guidance_core.verify import reach
from guidance_core.verify.change import Change, ChangedFile
from guidance_core.verify.results import Test

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def added_tests(change: Change, files: list[ChangedFile]) -> frozenset[Test] | None:
    """New files, and new functions and classes. None if anything else has changed."""
    added = set()
    for file in files:
        is_module = file.path.endswith(".py") and path_kinds.is_test_module(file.path)
        if not (file.new and is_module) or reach.patches(change, file):
            return None
        names = _added(change.text(file.old), change.text(file.new)) if file.old else [""]
        if names is None:
            return None
        added |= {Test(file.path, name) for name in names}
    return frozenset(added)


def _added(old: str, new: str) -> list[str] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            before, after = ast.parse(os.fsencode(old)), ast.parse(os.fsencode(new))
    except (SyntaxError, ValueError, RecursionError):
        return None
    added = _take_out_new(after, set(re.findall(r"\w+", old)), "")
    return added if ast.dump(before) == ast.dump(after) else None


def _take_out_new(block: ast.Module | ast.ClassDef, known: set[str], prefix: str) -> list[str]:
    added = []
    for node in list(block.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [
                name
                for name in node.names
                if (name.asname or name.name).partition(".")[0] in {*known, "*"}
            ]
            if not node.names:
                block.body.remove(node)
        elif isinstance(node, _DEFINITIONS) and node.name not in known and _is_test(node):
            added.append(prefix + node.name)
            block.body.remove(node)
        elif isinstance(node, ast.ClassDef):
            added += _take_out_new(node, known, f"{prefix}{node.name}::")
    return added


def _is_test(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    is_fixture = any("fixture" in ast.dump(decorator) for decorator in node.decorator_list)
    is_class = isinstance(node, ast.ClassDef)
    return not is_fixture and ("Test" in node.name if is_class else node.name.startswith("test"))
