import subprocess
import sys

import pytest

from guidance_core.judge.shell import classify_path
from guidance_core.lib import path_kinds
from guidance_core.verify import sides

TESTS = """
    pytest.ini tox.ini jest.config.js web/vitest.config.ts .mocharc.yml cypress/support/commands.js
    internal/testutils/db.go src/login.cy.ts features/login.feature src/CartIT.java testing/db.py
    fuzz/fuzz_targets/parse.rs src/__fixtures__/cart.json src/snapshots/cart.snap test_cart.c
"""
SOURCE = """
    agent/tool_spec.py api-spec.json pkg/spec/parse.go app/snapshots/views.py src/AUDIT.java
    numpy/testing/utils.py cmd/test_runner.go src/contest.py src/latest/api.js package.json
"""


@pytest.mark.parametrize("path", [*TESTS.split(), *SOURCE.split()])
def test_the_judge_and_verify_agree(path):
    is_test = path in TESTS.split()
    assert classify_path(path, "/srv/shop") == ("test" if is_test else "source")
    assert sides.goes_with_tests(path) is is_test


def test_it_loads_alone_with_no_installed_package():
    code = f"print(__import__('runpy').run_path({path_kinds.__file__!r})['kind_of']('README.md'))"
    assert subprocess.check_output([sys.executable, "-I", "-S", "-c", code]) == b"docs\n"
