"""A receipt shows no secret, and is still worth reading."""

import pytest

from benchmarks.verify.planted import repository, write
from guidance_core.verify.copies import Copy
from guidance_core.verify.git import Repository
from guidance_core.verify.secrecy import Mask

LONG = "zq81Lm0Xv7Rt55aaBc92KdPw4Yh6"
FILES = {
    ".env": f"DEBUG=true\nMODE=test\nPORT=3000\nUSER=shop\nexport STRIPE='{LONG}'\nDB_PASS=hunter",
    "api/deep/.env.local": 'not a line\nURL=postgres://me:p%40ss99@db/x\nPEM="one\\ntwo77"',
    "node_modules/pad/.env": "A=published-1",
}
COMMANDS = [("env", "NPM_TOKEN=npm-123", "pytest", "--password", "sw0rd", "-k", "checkout")]
COMMANDS += [("sh", "-c", "API_KEY='a b c9' run --token=t0ken-9 --key-file=keys.txt")]


@pytest.fixture
def mask(tmp_path, monkeypatch):
    folder = repository(tmp_path / "p", {".gitignore": ".env*", "a": ""})
    write(folder, FILES)
    monkeypatch.setenv("SHOP_SECRET", "from-the-shell")
    monkeypatch.setenv("SHOP_COLOUR", "ultramarine")
    copy = Copy(Repository.at(folder), tmp_path / "copy")
    assert copy.snapshot
    return Mask.of(copy, COMMANDS)


def test_a_whole_value_is_hidden_wherever_it_came_from(mask):
    values = [LONG, "hunter", "p@ss99", "one\\ntwo77", "from-the-shell"]
    values += ["npm-123", "sw0rd", "a b c9", "t0ken-9"]
    assert [mask.name(f"test_a[{value}]") for value in values] == ["test_a[***]"] * len(values)
    assert mask.name("https://me:unheard@host/") == "https://me:***@host/"


def test_ordinary_words_stay(mask):
    text = "test_shop[true-3000] checkout ultramarine hunters published-1 keys.txt postgres://db"
    assert mask.text(text) == text


def test_a_secret_that_the_runner_cut_short_is_hidden_in_a_failure(mask):
    assert mask.text(f"assert '{LONG[:12]}...{LONG[-13:]}' == 1") == "assert '***...***' == 1"
