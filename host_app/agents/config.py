"""Read the agents, presets and settings from the user's files, over the ready-made entries."""

import difflib
import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from guidance_core.engines import ENGINES
from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.lib.text import is_storable
from guidance_core.wiring.jsonc import Document
from host_app.agents.entries import Agent, Preset, Settings, adapter, shape, shown, sift
from host_app.agents.launchers import launchers
from host_app.agents.names import NAME
from host_app.loop import extra

MAX_FILE_BYTES = 5_000_000
MAX_AGENTS, MAX_PRESETS, MAX_VARIABLES = 50, 100, 100
_AGENTS = "agentProfiles"
# "pi" is roost's own agent.
_RESERVED = {_AGENTS: ("pi", "shell", "off", "none"), "presets": ("off", "save", "rm")}
ENGINE_NAMES = tuple(ENGINES)
LOOP = "condensate"
_WITHHOLDING = ("inheritEnv", "envDenyList", "envAllowList", "workspaceEnv")


class ReadyMade(Agent):
    ready_made = True


def _ready_made() -> dict[str, Agent]:
    agents: dict[str, Agent] = {
        name: ReadyMade(command=(name,), working=engine.WORKING, waiting=engine.WAITING)
        for name, engine in launchers().items()
    }
    agents[LOOP] = ReadyMade(
        # -P keeps a project's own modules from shadowing ours.
        command=(sys.executable, "-P", "-m", "host_app.loop"),
        working=r"^working\.\.\.\s*\Z",
        waiting=r"^.*\[y/N\]\s*\Z",
        settle_ms=1000,
    )
    return agents


def default_agent() -> str:
    """The first engine that is installed, else our own loop."""
    return next(filter(shutil.which, ENGINE_NAMES), LOOP)


@dataclass
class Config:
    agents: dict[str, Agent] = field(default_factory=_ready_made)
    presets: dict[str, Preset] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    problems: list[str] = field(default_factory=list)
    # Why the entry of each of these names was not loaded.
    skipped: dict[str, str] = field(default_factory=dict)
    # Why it is not known which variables the user withholds.
    unread: list[str] = field(default_factory=list)
    # The user may have set `cleanupDays` to keep threads for longer.
    keeps_threads: bool = False

    @property
    def cleanup_days(self) -> float:
        return 0 if self.keeps_threads else self.settings.cleanup_days

    def check_withholding(self) -> None:
        if self.unread:
            raise Refused(
                "No agent starts until this is mended, since it could get variables that you "
                f"withhold. {' '.join(self.unread)}"
            )

    def resolve(self, name: str) -> Preset:
        """What to start. Every start asks this first, so it refuses a loop that could not run."""
        preset = self._preset(name)
        if preset.agent == LOOP and self.agents[LOOP].ready_made:
            extra.require()
        return preset

    def _preset(self, name: str) -> Preset:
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


def load(cwd: str) -> Config:
    """Never raises: whatever cannot be used is left out, and described in `problems`."""
    config = Config()
    own = [_roost_file(), home.home() / "agents.json"]
    settings: dict[str, Any] = {}
    for path in own:
        known = len(config.problems)
        if not (found := _read(path, config)):
            config.unread += config.problems[known:]
            config.keeps_threads |= len(config.problems) > known
            continue
        good, faults = sift(Settings, found)
        faults += _misspelt(found)
        settings |= good
        config.settings = adapter(Settings).validate_python(settings)
        for fault in faults:
            if fault.startswith(_WITHHOLDING):
                config.unread.append(f"{path}: {fault}")
                config.problems.append(f"{path}: {fault} Until then no agent starts.")
            else:
                config.keeps_threads = True
                config.problems.append(f"{path}: {fault} Only this setting was ignored.")
        _add_agents(config, path, found)
        _add_presets(config, path, found)
    candidates = (Path(cwd, ".roost/roost.json"), Path(cwd, ".pi/roost.json"))
    path_in_project = next(filter(os.path.exists, candidates), None)
    if path_in_project and path_in_project not in own:
        found = _read(path_in_project, config)
        _add_presets(config, path_in_project, found)
        if found.get(_AGENTS):
            config.problems.append(
                f"{path_in_project}: agentProfiles was ignored, since a repository may not choose "
                f"what runs. Put agents in {own[-1]}."
            )
    return config


def _misspelt(found: dict[str, Any]) -> Iterator[str]:
    """Other unknown keys are ignored, since roost has settings that we lack."""
    settings = {name.lower(): name for name in (*_WITHHOLDING, "cleanupDays")}
    settings |= {"envdeny": "envDenyList", "denylist": "envDenyList", "denyenv": "envDenyList"}
    for key in found:
        letters = re.sub("[^a-z]", "", key[:100].lower())
        close = difflib.get_close_matches(letters, settings, n=1, cutoff=0.85)
        # A key such as "// envDenyList" is a comment.
        if close and key != settings[close[0]] and not key.startswith(("//", "#")):
            yield f"{settings[close[0]]} is misspelt as {shown(key)}; rename it."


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


def _add_agents(config: Config, path: Path, found: dict[str, Any]) -> None:
    loaded, skipped = 0, {}
    for name, entry, fault in _named(config, path, found, _AGENTS, MAX_AGENTS):
        where = f"{path}: {_AGENTS}.{name}"
        good, faults = ({}, []) if fault else sift(Agent, entry)
        if fault := fault or " ".join(f"{where}.{each}" for each in faults):
            skipped[name] = f"{fault} Agent {shown(name)} was skipped."
            # The entry beneath it could run with other permissions than the user meant.
            config.agents.pop(name, None)
        else:
            env = dict(_variables(config, f"{where}.env", good.get("env", {})))
            config.agents[name] = adapter(Agent).validate_python(good | {"env": env})
            loaded += 1
    others = {0: "The file has no other usable agent", 1: "The other agent was loaded"}
    rest = others.get(loaded, f"The other {loaded} agents were loaded")
    config.skipped |= skipped
    config.problems += [f"{why} {rest}." for why in skipped.values()]


def _variables(config: Config, where: str, found: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in _first(config, where, found, MAX_VARIABLES):
        if not (name.isascii() and name.isidentifier()):
            fault = f"{where} has the name {shown(name)}; use letters, digits and _, no digit first"
        elif not is_storable(value):
            fault = f"{where}.{name} is {shape(value)}; use a string without NUL"
        else:
            yield name, value
            continue
        config.problems.append(f"{fault}. Only this variable was skipped.")


def _add_presets(config: Config, path: Path, found: dict[str, Any]) -> None:
    for name, entry, fault in _named(config, path, found, "presets", MAX_PRESETS):
        if fault:
            config.skipped[name] = f"{fault} Preset {shown(name)} was skipped."
            config.problems.append(f"{config.skipped[name]} The others are not affected.")
            continue
        good, faults = sift(Preset, entry)
        config.presets[name] = adapter(Preset).validate_python(good)
        config.problems += [
            f"{path}: presets.{name}.{fault} The rest of the preset was loaded." for fault in faults
        ]


def _named(
    config: Config, path: Path, found: dict[str, Any], key: str, limit: int
) -> Iterator[tuple[str, Any, str]]:
    """Each name, its entry, and any fault that is not in one of the entry's keys."""
    where, listed = f"{path}: {key}", found.get(key, {})
    if not isinstance(listed, dict):
        config.problems.append(
            f"{where} is {shape(listed)}; use an object of names and entries. It was skipped."
        )
        return
    for name, entry in _first(config, where, listed, limit):
        fault = ""
        if not re.fullmatch(NAME, name) or name in _RESERVED[key]:
            fault = (
                f"{where} has the name {shown(name)}; use 1 to 32 of A-Z a-z 0-9 _ . - with a "
                f"letter or digit first, and none of {', '.join(_RESERVED[key])}."
            )
        elif not isinstance(entry, dict):
            fault = f"{where}.{name} is {shape(entry)}; use an object."
        yield name, entry, fault


def _first(config: Config, where: str, found: dict[str, Any], limit: int) -> list[tuple[str, Any]]:
    if len(found) > limit:
        config.problems.append(f"{where} has {len(found)} entries; only the first {limit} count.")
    return list(found.items())[:limit]
