"""A module for each stack. It may have `recognise`, for a command, and `projects`, for a tree."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from guidance_core.verify.projects import Command, Files, Project
from guidance_core.verify.runners.base import Runner

__all__ = ["Runner", "for_command", "projects_in"]


def for_command(command: Command, folder: str, versions: Sequence[Files]) -> Runner:
    """The newest version of the files that shows a runner decides."""
    for files in reversed(versions):
        for recognise in _each("recognise"):
            runner: Runner | None = recognise(command, folder, files)
            if runner:
                return runner
    return Runner(command)


def projects_in(files: Files) -> list[Project]:
    return [project for projects in _each("projects") for project in projects(files)]


@cache
def _each(function: str) -> list[Callable[..., Any]]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return [getattr(module, function) for module in modules if hasattr(module, function)]
