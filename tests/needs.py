"""Skip a test whose program is absent. With CONDENSATE_TEST_STRICT=1, `lanes` fails it."""

import os
import shutil
from pathlib import Path

import pytest

from tests import postgres

NO_CORPUS = "there is no ../shared/corpus"


def program(name):
    return Path(shutil.which(name) or pytest.skip(f"{name} is not on PATH"))


def engine(name):
    """An agent CLI, from the folder that CONDENSATE_TEST_ENGINES names, else from PATH."""
    folder = os.environ.get("CONDENSATE_TEST_ENGINES") or None
    found = shutil.which(name, path=folder)
    where = folder or "PATH, and CONDENSATE_TEST_ENGINES names no folder"
    return Path(found or pytest.skip(f"the {name} CLI is not in {where}")).absolute()


def postgresql():
    if postgres.programs() is None:
        pytest.skip("PostgreSQL's server is not installed")


def corpus():
    """The labelled runs, which are outside data and so lie beside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared/corpus"
    return folder if folder.is_dir() else pytest.skip(NO_CORPUS)
