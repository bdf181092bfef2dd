import json

from tests.e2e.engines import FAKE_KEY, add_settings

MODELS = ("claude-sonnet-4-5", "gpt-5")
ABILITIES = {
    "release_date": "2025-01-01",
    "attachment": False,
    "reasoning": False,
    "temperature": True,
    "tool_call": True,
    "limit": {"context": 200_000, "output": 32_000},
}
# Reading its own catalogue of every provider takes half of a run.
CATALOGUE = {
    "anthropic": {
        "id": "anthropic",
        "name": "Anthropic",
        "env": [],
        "npm": "@ai-sdk/anthropic",
        "models": {name: {"id": name, "name": name, **ABILITIES} for name in MODELS},
    }
}


def launch(home, project, model_url, prompt):
    # It installs its plugin SDK into each settings folder, unless that looks done.
    for folder in (home / ".config/opencode", project / ".opencode"):
        (folder / "node_modules").mkdir(parents=True, exist_ok=True)
        installed = {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}
        add_settings(folder / "package-lock.json", {"packages": installed})
    add_settings(home / "models.json", CATALOGUE)
    options = {"baseURL": f"{model_url}/v1", "apiKey": FAKE_KEY}
    settings = {
        "model": "anthropic/claude-sonnet-4-5",
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": options}},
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
        "OPENCODE_MODELS_PATH": str(home / "models.json"),
        # A run is too short to repay the optimising compiler.
        "BUN_JSC_useDFGJIT": "0",
    }
