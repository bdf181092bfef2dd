"""Settings under which Gemini CLI skips sound wiring."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from guidance_core.doctor.engine import EngineReport
from guidance_core.engines.gemini.wiring import HOOK_NAME, user_folder
from guidance_core.wiring.jsonc import read_settings, texts, value_at

SYSTEM_FOLDER = Path(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)


def faults(folder: Path, report: EngineReport) -> list[str]:
    return [*_own_faults(folder), *_policy_faults(folder)]


def _own_faults(project: Path) -> list[str]:
    found = []
    for path in dict.fromkeys((user_folder() / "settings.json", project / ".gemini/settings.json")):
        match read_settings(path).get("hooksConfig"):
            case {"enabled": False}:
                found.append(f"{path} switches all hooks off. Set hooksConfig.enabled to true.")
            case {"disabled": list(names)} if HOOK_NAME in names:
                found.append(f"Its hooks are disabled. In Gemini CLI: /hooks enable {HOOK_NAME}")
    if _is_distrusted(project):
        found.append(
            "This folder is not trusted, so no hook runs in it. In Gemini CLI: /permissions trust"
        )
    return found


def _is_distrusted(project: Path) -> bool:
    """False too while the user has not decided, since Gemini then asks before it starts."""
    if named := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE"):
        return named == "false"
    match read_settings(user_folder() / "settings.json"):
        case {"security": {"folderTrust": {"enabled": False}}}:
            return False
    rules = [
        (len(path), level)
        for path, level in read_settings(user_folder() / "trustedFolders.json").items()
        if project.is_relative_to(Path(path).parent if level == "TRUST_PARENT" else path)
    ]
    return bool(rules) and max(rules, key=lambda rule: rule[0])[1] == "DO_NOT_TRUST"


def _policy_faults(folder: Path) -> Iterator[str]:
    """The system's settings overrule the user's and the project's, which overrule its defaults."""
    system = Path(os.getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or SYSTEM_FOLDER / "settings.json")
    defaults = Path(
        os.getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
    )
    paths = (system, folder / ".gemini/settings.json", user_folder() / "settings.json", defaults)
    layers = {path: read_settings(path) for path in paths}
    switches = {path: value_at(each, "hooksConfig", "enabled") for path, each in layers.items()}
    deciding = next((path for path, value in switches.items() if value is not None), None)
    for path in (system, defaults):
        if path == deciding and switches[path] is False:
            yield f"{path} switches all hooks off. Ask its administrator about hooksConfig.enabled."
        if HOOK_NAME in texts(value_at(layers[path], "hooksConfig", "disabled")):
            yield f"{path} disables our hooks. Ask its administrator about hooksConfig.disabled."
