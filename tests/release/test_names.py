"""A program written against a release still finds its modules, names and arguments."""

import importlib
import inspect
import pkgutil
import sys
from pathlib import Path

import pytest


def listed(name):
    files = Path(__file__).parent.glob(f"*/{name}")
    return sorted({line for file in files for line in file.read_text().splitlines()})


def test_every_released_module_imports():
    assert all(importlib.import_module(name) for name in listed("modules.txt"))


@pytest.mark.parametrize("line", listed("names.txt"))
def test_a_released_name_takes_the_calls_that_it_took(line):
    name, bracket, rest = line.partition("(")
    found = pkgutil.resolve_name(name)
    if not bracket:
        return
    released = inspect.signature(eval(f"lambda {rest[:-1]}: None")).parameters.values()
    named = [each for each in released if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    positional = [each.name for each in named if each.kind is not each.KEYWORD_ONLY]
    now = inspect.signature(found)
    assert list(now.parameters)[: len(positional)] == positional
    now.bind(**{each.name: None for each in named})
    now.bind(**{each.name: None for each in named if each.default is each.empty})


def test_a_moved_module_is_one_object_under_both_names():
    released = {name: importlib.import_module(name) for name in listed("modules.txt")}
    moved = {name: module for name, module in released.items() if module.__name__ != name}
    assert released["profiles_app.judge.state"] is sys.modules["guidance_core.judge.state"]
    assert all(module is sys.modules[module.__name__] for module in moved.values())
    # A second load under the old name would give the same file two modules.
    for name, module in released.items():
        path = Path(module.__file__).with_suffix("").as_posix().removesuffix("/__init__")
        assert path.endswith(module.__name__.replace(".", "/")), name


@pytest.mark.parametrize("name", listed("loggers.txt"))
def test_a_module_logs_under_its_released_name(name):
    assert importlib.import_module(name).logger.name == name
