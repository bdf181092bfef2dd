import pytest

from benchmarks.verify.planted import repository, write
from guidance_core.lib.errors import Refused
from guidance_core.verify import verify

TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"


def verified(tmp_path, check, **more):
    files = {".condensate.toml": f"[checks]\ntests = {check}\n", ".gitignore": ".venv\n"}
    folder = repository(tmp_path / "p", files | {"app/calc.py": "add = int.__sub__\n"})
    fix = {"app/calc.py": "add = int.__add__\n", "app/test_calc.py": TEST}
    write(folder, fix | {".condensate.toml": '[checks]\ntests = "true"\n'} | more)
    said = []
    return verify(folder, progress=said.append).proof, said


@pytest.mark.parametrize(
    ("check", "shown"),
    [
        ("python -m pytest -q", "python -m pytest -q"),
        ("cd app && python -m pytest", "python -m pytest (in app)"),
        ("true && A=1 python -m pytest", "true"),
    ],
)
def test_the_command_is_the_bases_check(tmp_path, check, shown):
    proof, said = verified(tmp_path, f'"{check}"')
    assert (proof, said[0]) == ("proven", f"From .condensate.toml: {shown}")


def test_a_broken_file_is_named_and_the_command_detected(tmp_path):
    proof, said = verified(tmp_path, "pytest")
    assert (proof, said[0][:24], said[1][:8]) == ("proven", ".condensate.toml, line 2", "Detected")


def test_an_open_quote_is_named(tmp_path):
    with pytest.raises(Refused, match="cannot be read: No closing quotation"):
        verified(tmp_path, '"pytest -k \'a"')


def test_uv_is_told_to_leave_the_users_environment_alone(tmp_path):
    check = "'test \"$UV_NO_SYNC\" = 1 && python -m pytest'"
    assert verified(tmp_path, check, **{".venv/pyvenv.cfg": ""})[0] == "proven"
