"""Read the agents, presets and settings from the user's files, over the ready-made entries."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.wiring.jsonc import Document
from host_app.agents import entries
from host_app.agents.entries import Agent, Preset, Settings, shape, shown
from host_app.agents.ready_made import AGENTS, default_agent

MAX_FILE_BYTES = 5_000_000
_ROOST_OWN_AGENT = "pi"


@dataclass
class Config:
    agents: dict[str, Agent] = field(default_factory=lambda: dict(AGENTS))
    presets: dict[str, Preset] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    problems: list[str] = field(default_factory=list)
    # Why the entry of each of these names was not loaded.
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def cleanup_days(self) -> float:
        return self.settings.cleanup_days

    def resolve(self, name: str) -> Preset:
        """An agent comes before a preset, so that a repository cannot redefine `claude`."""
        if name in self.agents:
            return Preset(name)
        if name not in self.presets:
            raise Refused(f"There is no agent or preset {name[:40]!r}. {self._choices(name)}")
        preset = self.presets[name]
        agent = preset.agent or default_agent()
        if agent not in self.agents:
            raise Refused(f"Preset {name!r} runs {agent!r}, not an agent. {self._choices(agent)}")
        return replace(preset, agent=agent)

    def _choices(self, missing: str) -> str:
        sentences = [self.skipped.get(missing), f"The agents are {', '.join(self.agents)}."]
        if self.presets:
            sentences.append(f"The presets are {', '.join(self.presets)}.")
        return " ".join(filter(None, sentences))


@dataclass(frozen=True)
class _Section:
    key: str
    noun: str
    limit: int
    reserved: tuple[str, ...]


_AGENTS = _Section("agentProfiles", "Agent", 50, (_ROOST_OWN_AGENT, "shell", "off", "none"))
_PRESETS = _Section("presets", "Preset", 100, ("off", "save", "rm"))


def load(cwd: str) -> Config:
    """Never raises: whatever cannot be used is left out, and described in `problems`."""
    config = Config()
    own = [_roost_file(), home.home() / "agents.json"]
    for path in own:
        found = _read(path, config)
        _add_settings(config, path, found)
        _add_agents(config, path, found)
        _add_presets(config, path, found)
    candidates = (Path(cwd, ".roost/roost.json"), Path(cwd, ".pi/roost.json"))
    path_in_project = next(filter(os.path.exists, candidates), None)
    if path_in_project and path_in_project not in own:
        found = _read(path_in_project, config)
        _add_presets(config, path_in_project, found)
        if found.get(_AGENTS.key):
            config.problems.append(
                f"{path_in_project}: agentProfiles was ignored, since a repository may not choose "
                f"what runs. Put agents in {own[-1]}."
            )
    return config


def _roost_file() -> Path:
    if named := os.environ.get("ROOST_CONFIG_DIR") or os.environ.get("PI_ROOST_CONFIG_DIR"):
        return Path(os.path.expanduser(named), "roost.json")  # noqa: PTH111 (Path may raise)
    base = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    path = (base if base.is_absolute() else Path.home() / ".config") / "roost/roost.json"
    return path if os.path.exists(path) else Path.home() / ".pi/agent/roost.json"  # noqa: PTH110


def _read(path: Path, config: Config) -> dict[str, Any]:
    try:
        # A repository's file could be a link to a device or a pipe.
        if path.stat().st_size > MAX_FILE_BYTES or not path.is_file():
            raise OSError(0, "it is not a plain file of at most 5 MB")
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
        found = Document(text).value if text.strip() else {}
        if isinstance(found, dict):
            return found
        fault = f"it holds {shape(found)}; use a JSON object"
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        fault = f"cannot be read: {error.strerror}"
    except json.JSONDecodeError as error:
        fault = f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
    except UnicodeError:
        fault = "not UTF-8 or UTF-16 text; save it as UTF-8"
    except (ValueError, RecursionError):
        fault = "a value is too long or nested too deeply"
    config.problems.append(f"{path}: {fault}. The whole file was skipped.")
    return {}


def _add_settings(config: Config, path: Path, found: dict[str, Any]) -> None:
    values, faults = entries.read(found, entries.SETTING_KEYS)
    config.settings = replace(config.settings, **values)
    config.problems += [f"{path}: {fault} Only this setting was ignored." for fault in faults]


def _add_agents(config: Config, path: Path, found: dict[str, Any]) -> None:
    loaded, skipped = 0, {}
    for name, entry in _named(config, path, found, _AGENTS):
        where = f"{path}: {_AGENTS.key}.{name}"
        values, faults = entries.read(entry, entries.AGENT_KEYS)
        if "command" not in entry:
            faults.insert(0, f"command is missing; use {entries.AGENT_KEYS['command'].allowed}.")
        if faults:
            skipped[name] = " ".join(f"{where}.{fault}" for fault in faults)
            continue
        values.pop("protocol", None)
        values["env"] = _variables(config, f"{where}.env", values.get("env", {}))
        config.agents[name] = Agent(**values)
        loaded += 1
    others = {0: "The file has no other usable agent", 1: "The other agent was loaded"}
    rest = others.get(loaded, f"The other {loaded} agents were loaded")
    for name, fault in skipped.items():
        _skip(config, _AGENTS, name, fault, rest)


def _variables(config: Config, where: str, found: dict[str, Any]) -> dict[str, str]:
    good = {}
    for name, value in _first(config, where, found, entries.MAX_VARIABLES):
        if not entries.VARIABLE.fullmatch(name):
            fault = f"{where} has the name {shown(name)}; use letters, digits and _, no digit first"
        elif not entries.is_text(value):
            fault = f"{where}.{name} is {shape(value)}; use a string without NUL"
        else:
            good[name] = value
            continue
        config.problems.append(f"{fault}. Only this variable was skipped.")
    return good


def _add_presets(config: Config, path: Path, found: dict[str, Any]) -> None:
    for name, entry in _named(config, path, found, _PRESETS):
        values, faults = entries.read(entry, entries.PRESET_KEYS)
        config.presets[name] = Preset(**values)
        config.problems += [
            f"{path}: presets.{name}.{fault} The rest of the preset was loaded." for fault in faults
        ]


def _named(
    config: Config, path: Path, found: dict[str, Any], section: _Section
) -> Iterator[tuple[str, dict[str, Any]]]:
    where, listed = f"{path}: {section.key}", found.get(section.key, {})
    if not isinstance(listed, dict):
        config.problems.append(
            f"{where} is {shape(listed)}; use an object of names and entries. It was skipped."
        )
        return
    for name, entry in _first(config, where, listed, section.limit):
        if not entries.NAME.fullmatch(name) or name in section.reserved:
            fault = (
                f"{where} has the name {shown(name)}; use 1 to 32 of A-Z a-z 0-9 _ . - with a "
                f"letter or digit first, and none of {', '.join(section.reserved)}."
            )
        elif not isinstance(entry, dict):
            fault = f"{where}.{name} is {shape(entry)}; use an object."
        else:
            yield name, entry
            continue
        _skip(config, section, name, fault, "The others are not affected")


def _first(config: Config, where: str, found: dict[str, Any], limit: int) -> list[tuple[str, Any]]:
    if len(found) > limit:
        config.problems.append(f"{where} has {len(found)} entries; only the first {limit} count.")
    return list(found.items())[:limit]


def _skip(config: Config, section: _Section, name: str, fault: str, rest: str) -> None:
    if section is _AGENTS:
        # The entry beneath it could run with other permissions than the user meant.
        config.agents.pop(name, None)
    config.skipped[name] = f"{fault} {section.noun} {shown(name)} was skipped."
    config.problems.append(f"{config.skipped[name]} {rest}.")
