import json

from tests.e2e.engines import FAKE_KEY, add_settings


def launch(home, project, model_url, prompt):
    # It installs its plugin SDK into each settings folder, unless that looks done.
    for folder in (home / ".config/opencode", project / ".opencode"):
        (folder / "node_modules").mkdir(parents=True, exist_ok=True)
        installed = {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}
        add_settings(folder / "package-lock.json", {"packages": installed})
    models = {"claude-sonnet-4-5": {}, "gpt-5": {}}
    options = {"baseURL": f"{model_url}/v1", "apiKey": FAKE_KEY}
    settings = {
        "model": "anthropic/claude-sonnet-4-5",
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": options, "models": models}},
        "snapshot": False,
        "formatter": False,
        "lsp": False,
    }
    return ["run", "--", prompt], {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
    }
