import pytest


@pytest.fixture
def scratch_user(tmp_path, monkeypatch):
    """The user's folder. Beside it are the current one, `project`, and our home, `data`."""
    for name in ("user", "project", "data"):
        (tmp_path / name).mkdir()
    engines_folders = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME")
    for name in (*engines_folders, "CONDENSATE_URL", "CONDENSATE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("CONDENSATE_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "user"
