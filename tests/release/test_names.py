"""A program written against a release still finds its modules, names and arguments."""

import importlib
import inspect
import pkgutil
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
