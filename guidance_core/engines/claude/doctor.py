"""Settings, most of them an administrator's, under which Claude Code skips sound wiring."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from guidance_core.doctor import round_trip
from guidance_core.doctor.engine import GOT_THROUGH, EngineReport
from guidance_core.engines.claude import wiring
from guidance_core.wiring.jsonc import read_document, texts
from guidance_core.wiring.spec import Json

_USE_THE_PLUGIN = "undo `condensate connect claude` and install the plugin instead"


def faults(folder: Path, report: EngineReport) -> Iterator[str]:
    layers = wiring.settings_layers(folder)
    yield from _switches(layers)
    # The plugin has no handlers in these files, and none of this holds for it.
    if report.handlers:
        yield from _locks(layers)
        yield from _lists(layers, [each for each in report.handlers if each.get("type") == "http"])


def examine_plugin(folder: Path, report: EngineReport, *, is_up: bool) -> None:
    reinstall = (
        f"Run: claude plugin uninstall {wiring.PLUGIN}; claude plugin install {wiring.PLUGIN}"
    )
    try:
        hooks = json.loads((folder / "hooks/hooks.json").read_bytes())["hooks"]
        command = hooks["Stop"][0]["hooks"][0]["command"]
    except (OSError, ValueError, LookupError, TypeError):
        report.faults.append(f"The plugin's hooks are missing. {reinstall}")
        return
    if not shutil.which("python3"):
        report.faults.append("The plugin needs `python3` on PATH. Install Python 3.8 or later.")
    elif is_up:
        if failure := round_trip.by_command(command, CLAUDE_PLUGIN_ROOT=str(folder)):
            report.faults.append(f"The plugin's hook {failure}. {reinstall}")
        else:
            report.facts.append(GOT_THROUGH)
        if failure := round_trip.by_mcp_relay(
            ["python3", "-I", "-S", f"{folder}/launch.py", "mcp"]
        ):
            report.faults.append(f"The plugin's MCP server {failure}. {reinstall}")


def _switches(layers: dict[Path, Json]) -> Iterator[str]:
    managed = {
        path: each for path, each in layers.items() if path.is_relative_to(wiring.MANAGED_FOLDER)
    }
    for key, among in (("disableAllHooks", layers), ("allowManagedHooksOnly", managed)):
        path = next((path for path, each in among.items() if key in each), None)
        if path and among[path][key] is True:
            fix = "Ask its administrator to take" if path in managed else "Take"
            yield f'"{key}" in {path} switches our hooks off. {fix} that out.'
    for path in layers:
        document = read_document(path)
        if document and document.has_comments and "condensate" in document.text.lower():
            yield f"It skips {path}, which has comments. Take them out."


def _locks(layers: dict[Path, Json]) -> Iterator[str]:
    key = "strictPluginOnlyCustomization"
    for path, settings in layers.items():
        if not path.is_relative_to(wiring.MANAGED_FOLDER):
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


def _lists(layers: dict[Path, Json], http: list[Json]) -> Iterator[str]:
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
    needed = {name for handler in http for name in texts(handler.get("allowedEnvVars"))}
    if where and (missing := sorted(needed - set(allowed))):
        yield (
            f'"httpHookAllowedEnvVars" in {where} hides {", ".join(missing)} from our hooks, '
            "so setting them does nothing. Add them to it."
        )


def _merged(layers: dict[Path, Json], key: str) -> tuple[list[str], str]:
    """Claude Code joins such a list across its settings files. Also which files have one."""
    lists = {path: each[key] for path, each in layers.items() if isinstance(each.get(key), list)}
    return [text for each in lists.values() for text in texts(each)], " and ".join(map(str, lists))
