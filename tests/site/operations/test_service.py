from guidance_site.upkeep.login_service import Service


def test_the_login_service_carries_a_teams_settings(monkeypatch):
    settings = {
        "CONDENSATE_PUBLIC_URL": "https://guide.invalid",
        "CONDENSATE_LOG_FORMAT": "json",
        "CONDENSATE_RATE_LIMIT": "100",
        "CONDENSATE_RETENTION_DAYS": "90",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert settings.items() <= Service.from_environment("127.0.0.1", 8765).settings.items()


def test_the_login_service_keeps_the_shells_path(monkeypatch):
    monkeypatch.setenv("PATH", "/opt/my tools/bin:.:/usr/bin")
    path = Service.from_environment("127.0.0.1", 8765).settings["PATH"]
    assert path == "/opt/my tools/bin:/usr/bin"
