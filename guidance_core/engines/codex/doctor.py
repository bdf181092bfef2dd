"""Why Codex would skip our hooks. Trust is the user's to give."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

from guidance_core.doctor.engine import EngineReport
from guidance_core.engines.codex.trust import codex_home, is_trusted, our_hooks, read_config
from guidance_core.wiring.jsonc import BOM, value_at
from guidance_core.wiring.spec import MCP_NAME, Json

REQUIREMENTS = Path("/etc/codex/requirements.toml")


def faults(folder: Path, report: EngineReport) -> list[str]:
    return [*_own_faults(folder), *_policy_faults()]


def _own_faults(folder: Path) -> list[str]:
    home, project = codex_home(), folder / ".codex"
    user = read_config(home)
    found = _hook_faults(home / "hooks.json", user)
    layers = [(home, user)]
    if project.resolve() != home.resolve():
        if is_trusted(folder, user):
            layers.append((project, read_config(project)))
            found += _hook_faults(project / "hooks.json", user)
        elif our_hooks(project / "hooks.json"):
            found.append(
                f"Codex ignores {project} until you trust this folder: start `codex` here and "
                "trust it, then trust the hooks under /hooks."
            )
    for keys, effect in (
        (("features", "hooks"), "runs no hooks"),
        (("mcp_servers", MCP_NAME, "enabled"), f'skips the MCP server "{MCP_NAME}"'),
    ):
        values = {layer: value_at(settings, *keys) for layer, settings in layers}
        deciding = [layer for layer, value in values.items() if value is not None]
        if deciding and values[deciding[-1]] is False:
            where = deciding[-1] / "config.toml"
            found.append(f"Codex {effect}: remove `{'.'.join(keys)} = false` from {where}.")
    return found


def _hook_faults(path: Path, user: Json) -> list[str]:
    if (hooks := our_hooks(path)) and path.read_bytes().startswith(BOM.encode()):
        return [f"Codex cannot read {path}: save it as UTF-8 without a byte order mark."]
    events: dict[tuple[str, str], list[str]] = {}
    for event, key, digest in hooks:
        state = ("hooks", "state", key)
        if value_at(user, *state, "enabled") is False:
            fault = "are switched off", "switch them on"
        elif (trusted := value_at(user, *state, "trusted_hash")) is None:
            fault = "are not trusted", "trust them"
        elif trusted != digest:
            fault = "have changed since you trusted them", "trust them again"
        else:
            continue
        events.setdefault(fault, []).append(event)
    return [
        f"Codex skips the hooks for {', '.join(names)} in {path}, which {state}: "
        f"start `codex` and {fix} under /hooks."
        for (state, fix), names in events.items()
    ]


def _policy_faults() -> Iterator[str]:
    try:
        required = tomllib.loads(REQUIREMENTS.read_text("utf-8").removeprefix(BOM))
    except (OSError, ValueError):
        return
    for setting, is_set in (
        ("allow_managed_hooks_only = true", required.get("allow_managed_hooks_only") is True),
        ("features.hooks = false", value_at(required, "features", "hooks") is False),
    ):
        if is_set:
            yield (
                f"`{setting}` in {REQUIREMENTS} switches our hooks off. "
                "Ask its administrator to take that out."
            )
