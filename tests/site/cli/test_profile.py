import json

import pytest

from guidance_core import documents
from guidance_core.documents import files

DOCUMENT = {
    "id": "release",
    "description": 'Größe: TRUE, "quoted" {and} [more]',
    "tier": "advise",
    "claim_check": True,
    "checklist": [{"id": "smoke", "label": "it starts (needs a run)"}],
    "notes": [{"id": "force", "on": "command", "pattern": r"\S+ -F", "text": "Use a lease."}],
}
CLEAN = json.dumps(DOCUMENT, indent=2, ensure_ascii=False)


def shouted(*words):
    text = CLEAN
    for word in words:
        text = text.replace(word, word.upper())
    return text.encode()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN.encode("utf-8-sig"), id="bom"),
        pytest.param(CLEAN.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(f"\ufeff{CLEAN}".encode("utf-16-le"), id="utf-16-le"),
        pytest.param(f"\ufeff{CLEAN}".encode("utf-16-be"), id="utf-16-be"),
        pytest.param(CLEAN.encode("utf-16-be"), id="utf-16-no-bom"),
        pytest.param(f"\n{CLEAN}\n".replace("\n", "\n \n").encode(), id="blank-lines"),
        pytest.param(shouted('"id"', '"tier"', "claim_check", '"on"', "label"), id="keys"),
        pytest.param(shouted("release", "smoke", "force"), id="ids"),
        pytest.param(shouted("advise", "command", "true", "needs a run"), id="values"),
        pytest.param(f"[{CLEAN}]".encode(), id="list"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(content):
    assert files.read([("f", content)]) == [documents.parse(DOCUMENT)]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        pytest.param(b'{\n// mine\n"id": "a"}', "line 2: .* comment", id="comment"),
        pytest.param(b'{"id": "a",}', "line 1: .* comma", id="trailing-comma"),
        pytest.param(b"", "line 1: The file is empty", id="empty"),
        pytest.param(b'{\n"id": "a"\n"tier": 1}', "line 3: This is not JSON", id="syntax"),
        pytest.param(b'{"id": "a",\r\n\r\n"tier": "x"}', "line 3: tier: Use one", id="value"),
        pytest.param(b'{"id": "a",\r"teir": "x"}', "line 2: teir: No such", id="misspelt"),
        pytest.param(b'{"id": "a",\n"ID": "b"}', 'line 2: The key "id" is used', id="key-twice"),
        pytest.param(b'[{"id": "a"},\n{"id": "A"}]', 'line 2: The id "a" is used', id="id-twice"),
        pytest.param(b'[{"id": "a"},\n{}]', "line 2: id: .* required", id="no-id"),
        pytest.param(b'[{"id": "a"},\n7]', "line 2: Use a JSON object", id="not-an-object"),
        pytest.param(b'{"id":\n"\xe9"}', "line 2: This is not UTF-8", id="latin-1"),
        pytest.param(CLEAN.replace(" -F", "(").encode(), "line 16: notes.pattern", id="pattern"),
        pytest.param(b"[" * 100_000, "line 1: This is nested too deeply", id="deep"),
        pytest.param(
            b'{"id": "a",\n"tier": ' + b"9" * 5000 + b"}", "line 2: tier", id="huge-number"
        ),
    ],
)
def test_a_fault_has_its_line(content, fault):
    with pytest.raises(files.BadFile, match=f"^f, {fault}"):
        files.read([("f", content)])


def test_a_file_goes_in_whole_or_not_at_all_and_comes_out_again(installation, tmp_path):
    good, bad = tmp_path / "good.json", tmp_path / "bad.json"
    good.write_text(CLEAN, encoding="utf-16")
    bad.write_text('{\n"id": "Review"}')
    refused = installation.run("profile", "import", good, bad)
    assert refused.returncode == 1
    assert f"{bad}, line 2: id" in refused.stderr
    assert "+ advise" in installation.run("profile", "import", "--dry-run", good).stdout
    created = installation.run("profile", "import", good)
    assert (created.stdout, created.stderr) == ("release: created\n", "")
    exported = installation.run("profile", "export", "Release").stdout
    assert exported == files.render(documents.parse(DOCUMENT))
    last = installation.run("profile", "list").stdout.splitlines()[-1]
    assert last.split()[:3] == ["release", "custom", "advise"]
    good.write_text(json.dumps(DOCUMENT | {"tier": "observe"}))
    difference = "  Tier\n    - advise\n    + observe\n"
    tried = installation.run("profile", "import", "--dry-run", good)
    assert tried.stdout == f"release: would be replaced\n{difference}"
    good.write_text(json.dumps([DOCUMENT | {"tier": "observe"}, {"id": "new"}]))
    done = installation.run("profile", "import", good)
    assert done.stdout == "new: created\nrelease: replaced\n"
    assert done.stderr == f"What changed in release:\n{difference}"
