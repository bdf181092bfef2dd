import json

from tests.e2e.engines import FAKE_KEY

SETTINGS = (
    'model="gpt-5.5"',
    'model_provider="scripted"',
    'approval_policy="never"',
    'sandbox_mode="danger-full-access"',
    'web_search="disabled"',
    "allow_login_shell=false",
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "feedback.enabled=false",
    "features.plugins=false",
    "features.apps=false",
    "tools.update_plan.enabled=true",
)


def trust_folder(home, project):
    """What a user's answer to the dialog on trust leaves behind."""
    config = home / ".codex/config.toml"
    config.parent.mkdir(exist_ok=True)
    text = config.read_text() if config.exists() else ""
    answer = f'[projects.{json.dumps(str(project))}]\ntrust_level = "trusted"\n'
    if answer not in text:
        config.write_text(text + answer)


def options(model_url):
    provider = f'name="scripted", base_url="{model_url}/v1", env_key="MODEL_KEY"'
    settings = (*SETTINGS, f"model_providers.scripted={{{provider}}}")
    return [word for setting in settings for word in ("-c", setting)]


def launch(home, project, model_url, prompt):
    trust_folder(home, project)
    # Only a user can trust a hook.
    arguments = ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
    return [*arguments, *options(model_url), "--", prompt], {"MODEL_KEY": FAKE_KEY}
