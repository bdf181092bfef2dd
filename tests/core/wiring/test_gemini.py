import json

import pytest

from guidance_core.doctor.engine import EngineReport
from guidance_core.engines.gemini import doctor


@pytest.mark.parametrize(
    ("file", "content", "fix"),
    [
        pytest.param("settings.json", {"hooksConfig": {"enabled": True}}, None, id="on"),
        pytest.param("settings.json", {"hooksConfig": {"enabled": False}}, "to true", id="all-off"),
        pytest.param(
            "settings.json", {"hooksConfig": {"disabled": ["condensate"]}}, "/hooks", id="ours-off"
        ),
        pytest.param("trustedFolders.json", {"/srv": "DO_NOT_TRUST"}, "trust", id="distrusted"),
        pytest.param(
            "trustedFolders.json",
            {"/srv": "DO_NOT_TRUST", "/srv/shop": "TRUST_FOLDER"},
            None,
            id="the-nearest-rule-wins",
        ),
    ],
)
def test_it_names_why_gemini_would_skip_the_hooks(tmp_path, monkeypatch, file, content, fix):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    monkeypatch.delenv("GEMINI_CLI_TRUST_WORKSPACE", raising=False)
    (tmp_path / ".gemini").mkdir()
    (tmp_path / ".gemini" / file).write_text(f"// A comment.\n{json.dumps(content)}")
    found = doctor.faults(tmp_path / "/srv/shop", EngineReport())
    assert [fix in fault for fault in found] == ([True] if fix else [])
