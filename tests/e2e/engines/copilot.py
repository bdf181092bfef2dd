from tests.e2e.engines import FAKE_KEY


def launch(home, project, model_url, prompt):
    return [f"--prompt={prompt}"], {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": model_url,
        "COPILOT_PROVIDER_API_KEY": FAKE_KEY,
        "COPILOT_MODEL": "claude-sonnet-4.5",
        "COPILOT_ALLOW_ALL": "true",
        # It unpacks itself here, once for all tests.
        "XDG_CACHE_HOME": str(home.parents[1] / "copilot-cache"),
    }
