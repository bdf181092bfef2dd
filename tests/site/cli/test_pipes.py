import os
import subprocess

import pytest

from tests.server import COMMAND


@pytest.mark.parametrize("arguments", [["profile", "list"], ["threads"]], ids=" ".join)
def test_a_closed_pipe_is_no_error_message(installation, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [*COMMAND, *arguments], env=installation.env, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert b"pipe" not in result.stderr
    assert result.returncode == 1
