"""Settings, most of them an administrator's, under which an engine skips sound wiring."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from guidance_core.wiring import claude, gemini
from guidance_core.wiring.jsonc import BOM, read_settings, value_at
from guidance_core.wiring.spec import Json

CODEX_REQUIREMENTS = Path("/etc/codex/requirements.toml")
GEMINI_FOLDER = Path(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)
_USE_THE_PLUGIN = "undo `condensate connect claude` and install the plugin instead"


def faults(name: str, folder: Path, handlers: Sequence[Json]) -> Iterator[str]:
    """`handlers` are our hooks in the engine's settings files. Claude Code's plugin has none."""
    if name == "claude" and handlers:
        layers = claude._settings(folder)
        yield from _claude_locks(layers)
        yield from _claude_lists(layers, [each for each in handlers if each.get("type") == "http"])
    elif name == "codex":
        yield from _codex()
    elif name == "gemini":
        yield from _gemini(folder)


def _claude_locks(layers: dict[Path, Json]) -> Iterator[str]:
    key = "strictPluginOnlyCustomization"
    for path, settings in layers.items():
        if not path.is_relative_to(claude.MANAGED_FOLDER):
            continue
        locked = settings.get(key)
        for surface, ours in (("hooks", "hooks"), ("mcp", "MCP server")):
            if locked is True or (isinstance(locked, list) and surface in locked):
                yield (
                    f'"{key}" in {path} blocks our {ours}. '
                    f"Ask its administrator, or {_USE_THE_PLUGIN}."
                )
                return
        if locked is False:
            return


def _claude_lists(layers: dict[Path, Json], http: list[Json]) -> Iterator[str]:
    if not http:
        return
    patterns, where = _merged(layers, "allowedHttpHookUrls")
    for url in sorted({str(handler.get("url")) for handler in http}) if where else ():
        if not any(re.fullmatch(re.escape(each).replace(r"\*", ".*"), url) for each in patterns):
            yield (
                f'"allowedHttpHookUrls" in {where} blocks our hooks. '
                f'Add "{url}" to it, or {_USE_THE_PLUGIN}.'
            )
    allowed, where = _merged(layers, "httpHookAllowedEnvVars")
    needed = {name for handler in http for name in _texts(handler.get("allowedEnvVars"))}
    if where and (missing := sorted(needed - set(allowed))):
        yield (
            f'"httpHookAllowedEnvVars" in {where} hides {", ".join(missing)} from our hooks, '
            "so setting them does nothing. Add them to it."
        )


def _merged(layers: dict[Path, Json], key: str) -> tuple[list[str], str]:
    """Claude Code joins such a list across its settings files. Also which files have one."""
    lists = {path: each[key] for path, each in layers.items() if isinstance(each.get(key), list)}
    return [text for each in lists.values() for text in _texts(each)], " and ".join(map(str, lists))


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _codex() -> Iterator[str]:
    try:
        required = tomllib.loads(CODEX_REQUIREMENTS.read_text("utf-8").removeprefix(BOM))
    except (OSError, ValueError):
        return
    for setting, is_set in (
        ("allow_managed_hooks_only = true", required.get("allow_managed_hooks_only") is True),
        ("features.hooks = false", value_at(required, "features", "hooks") is False),
    ):
        if is_set:
            yield (
                f"`{setting}` in {CODEX_REQUIREMENTS} switches our hooks off. "
                "Ask its administrator to take that out."
            )


def _gemini(folder: Path) -> Iterator[str]:
    """The system's settings overrule the user's and the project's, which overrule its defaults."""
    system = Path(os.getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or GEMINI_FOLDER / "settings.json")
    defaults = Path(
        os.getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json")
    )
    paths = (system, folder / ".gemini/settings.json", gemini._folder() / "settings.json", defaults)
    layers = {path: read_settings(path) for path in paths}
    switches = {path: value_at(each, "hooksConfig", "enabled") for path, each in layers.items()}
    deciding = next((path for path, value in switches.items() if value is not None), None)
    for path in (system, defaults):
        if path == deciding and switches[path] is False:
            yield f"{path} switches all hooks off. Ask its administrator about hooksConfig.enabled."
        if gemini.HOOK_NAME in _texts(value_at(layers[path], "hooksConfig", "disabled")):
            yield f"{path} disables our hooks. Ask its administrator about hooksConfig.disabled."
