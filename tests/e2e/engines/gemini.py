from tests.e2e.engines import FAKE_KEY, add_settings


def launch(home, project, model_url, prompt):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "tools": {"useRipgrep": False},
    }
    add_settings(home / ".gemini/settings.json", settings)
    return ["--model", "gemini-2.5-pro", "--approval-mode", "yolo", f"--prompt={prompt}"], {
        "GOOGLE_GEMINI_BASE_URL": model_url,
        "GEMINI_API_KEY": FAKE_KEY,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        # These spare it a second start of Node, and most collections of garbage.
        "GEMINI_CLI_NO_RELAUNCH": "1",
        "NODE_OPTIONS": "--max-semi-space-size=64",
    }
