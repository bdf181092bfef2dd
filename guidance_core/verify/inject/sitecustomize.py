"""Runs at the start of each Python that `condensate verify` starts, whatever its version.

It sends imports of the user's tree to the copy, and lists the modules loaded from elsewhere.
"""

from __future__ import annotations

import atexit
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

# Importing `typing` would slow every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ORIGINAL = os.environ.get("CONDENSATE_VERIFY_ORIGINAL", "")
COPY = os.environ.get("CONDENSATE_VERIFY_COPY", "")
REPORTS = os.environ.get("CONDENSATE_VERIFY_REPORTS", "")
STARTED = float(os.environ.get("CONDENSATE_VERIFY_STARTED", "0"))
LIBRARIES = ("/site-packages", "/dist-packages")


def in_copy(path: str) -> str:
    real = os.path.realpath(path)
    is_library = any(part in real for part in LIBRARIES) or real.startswith(
        sys.base_prefix + "/lib/"
    )
    if not os.path.isabs(path) or is_library or not (real + "/").startswith(ORIGINAL + "/"):
        return path
    return COPY + real[len(ORIGINAL) :]


def add_our_report(spec: Any) -> None:
    load = spec.loader.exec_module

    def load_and_patch(module: Any) -> None:
        load(module)
        # The project may have changed `sys.path` by now.
        ours: Any = PathFinder.find_spec("condensate_verify_unittest", [os.path.dirname(__file__)])
        reporter = module_from_spec(ours)
        ours.loader.exec_module(reporter)
        reporter.patch(module)

    if os.path.exists(f"{REPORTS}/choice.json"):
        spec.loader.exec_module = load_and_patch


class Redirect:
    """Some editable installs add a finder, and no folder to `sys.path`."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            spec = hasattr(finder, "find_spec") and finder.find_spec(name, path, target)  # type: ignore[arg-type]
            if not spec:
                continue
            if name == "unittest.runner":
                add_our_report(spec)
            if not (spec.has_location and spec.origin and spec.origin.startswith(ORIGINAL)):
                return spec
            moved = in_copy(spec.origin)
            if not os.path.exists(moved):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return spec if moved == spec.origin else spec_from_file_location(name, moved)
        return None


def is_installed(file: str) -> bool:
    """In an environment, or in another checkout, such as the one that a worktree belongs to."""
    is_standard = file.startswith(os.path.dirname(os.__file__) + "/")
    is_library = any(part in file for part in LIBRARIES)
    if is_standard and not is_library:
        return False
    # Tests may import a copy that they have made themselves.
    is_older = os.path.exists(file) and os.path.getctime(file) < STARTED
    return is_older and not is_source(os.path.realpath(file))


def is_source(file: str) -> bool:
    """The copy holds the project's environment too."""
    return file.startswith(COPY + "/") and not any(part in file[len(COPY) :] for part in LIBRARIES)


def list_installed_modules() -> None:
    installed = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        stem = name.replace(".", "/")
        for path in (f"{stem}.py", f"{stem}/__init__.py"):
            if isinstance(file, str) and file.endswith(f"/{path}") and is_installed(file):
                installed.append(path)
    if installed and os.path.isdir(REPORTS):
        with open(f"{REPORTS}/modules-{os.getpid()}", "w", errors="replace") as report:
            report.write("\n".join(installed))


def run_the_shadowed_sitecustomize() -> None:
    others = [path for path in sys.path if path != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if ORIGINAL:
    sys.path[:] = map(in_copy, sys.path)
    if any(os.path.realpath(path).startswith(ORIGINAL + "/") for path in sys.path if path):
        # The user's own environment was started by a path that we could not redirect.
        sys.dont_write_bytecode = True
    sys.meta_path.insert(0, Redirect)
    atexit.register(list_installed_modules)
run_the_shadowed_sitecustomize()
