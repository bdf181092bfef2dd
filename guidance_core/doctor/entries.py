"""What is wrong with our entries in one settings file."""

import json
import os
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator

from guidance_core.doctor import round_trip
from guidance_core.wiring import block, changes, spec
from guidance_core.wiring.spec import File, Json, Server, SettingsFile, TextBlock

NOT_AS_WRITTEN = "is not what this installation of Condensate writes"


class Inspection:
    """`faults` are clauses to follow the file's path. Raises WiringError for an unreadable file."""

    def __init__(
        self, engine: str, file: File, server: Server, *, is_up: bool, is_project: bool
    ) -> None:
        self.engine = engine
        self.file, self.server, self.is_up, self.is_project = file, server, is_up, is_project
        self.content = changes.plan_removal(file, server.home).before
        self.found = changes.entries(self.content)
        self.got_through = self.is_outdated = False

    def faults(self) -> Iterator[str]:
        if changes.exposes_token(self.file.path, self.content):
            fault = "it holds your token, and git tracks it or would"
        elif isinstance(self.file, SettingsFile):
            yield from self._hook_faults(self.file.handlers)
            fault = self._mcp_fault() if self.file.mcp_server else ""
        else:
            fault = self._plugin_fault(self.file) if self.file.hooks else self._mcp_fault()
        if fault:
            yield fault

    def _hook_faults(self, wanted: list[tuple[str, Json]]) -> Iterator[str]:
        hooks = [(event, entry) for section, event, entry in self.found if section == "hooks"]
        found, needed = (Counter(event for event, _ in pairs) for pairs in (hooks, wanted))
        if missing := [event for event in needed if not found[event]]:
            yield (
                f"hooks are missing for {', '.join(missing)}" if hooks else "the hooks are missing"
            )
        if doubled := [event for event in needed if found[event] > needed[event]]:
            yield f"hooks are there twice for {', '.join(doubled)}"
        ours = [handler.get("command") for _, handler in wanted]
        for handler in {json.dumps(entry): entry for _, entry in hooks}.values():
            if fault := self._handler_fault(handler, ours):
                yield f"a hook {fault}"
        commands = [(event, entry.get("command")) for event, entry in hooks]
        self.is_outdated = not missing and any(
            (event, handler.get("command")) not in commands for event, handler in wanted
        )

    def _handler_fault(self, handler: Json, ours: list[str | None]) -> str:
        command = handler.get("command")
        if fault := self._target_fault(handler, f"/hooks/{self.engine}"):
            return fault
        # A project's file may come from a stranger, so only our own command is run from one.
        if self.is_project and command not in (None, *ours):
            return f"{NOT_AS_WRITTEN}, so it was not tried"
        if not self.is_up:
            return ""
        if isinstance(command, str):
            return self._tried(round_trip.by_command(command))
        if not (handler.get("url") and isinstance(headers := handler.get("headers"), dict)):
            return NOT_AS_WRITTEN
        return self._tried(round_trip.over_http(handler["url"], headers))

    def _mcp_fault(self) -> str:
        entry = next((entry for section, _, entry in self.found if section != "hooks"), None)
        if entry is None:
            return "the MCP server is missing"
        fault = self._target_fault(entry, "/mcp")
        headers = entry.get("headers") or entry.get("http_headers")
        if not fault and isinstance(headers, dict) and "Authorization" in headers and self.is_up:
            fault = round_trip.over_http(f"{self.server.url}/mcp", headers, round_trip.PING)
        is_as_written = isinstance(self.file, SettingsFile) and entry == self.file.mcp_server
        if not fault and is_as_written and "args" in entry and self.is_up:
            fault = round_trip.by_mcp_relay(_words(entry))
        return fault and f"the MCP server {fault}"

    def _plugin_fault(self, file: TextBlock) -> str:
        found = self.content
        if not (found and (plugin := block.split(found.text, file)[1])):
            return "the plugin is missing"
        if block.is_current(found.text, file):
            if not (self.is_up and file.forwarder):
                return ""
            fault = self._tried(round_trip.by_command(file.forwarder))
            return fault and f"the plugin's forwarder {fault}"
        # One that names this home and no program, as 0.3.0's does, posts by itself and still works.
        names_home = json.dumps(str(self.server.home)) in plugin
        self.is_outdated = names_home and spec.FORWARDER.name not in plugin
        return "" if self.is_outdated else f"the plugin {NOT_AS_WRITTEN}"

    def _target_fault(self, entry: Json, route: str) -> str:
        """What shows without running anything. Nothing is ever sent to another address."""
        if (url := entry.get("url")) not in (None, self.server.url + route):
            shown = re.sub(r"(?<=//)[^/]*@|\?.*", "", str(url))
            return f"is wired to {shown}, not to {self.server.url}"
        match _words(entry):
            case [python, "-I", "-S", script, *arguments] if spec.FORWARDER.parent.name in script:
                if not shutil.which(python):
                    return f"needs the Python {python}, which is gone"
                if not os.path.isfile(script):  # noqa: PTH113 - Path.is_file can raise
                    return f"needs the forwarder {script}, which is gone"
                if str(self.server.home) not in arguments:
                    return f"reads its token and address from another home than {self.server.home}"
        return ""

    def _tried(self, failure: str) -> str:
        self.got_through |= not failure
        return failure


def _words(entry: Json) -> list[str]:
    match entry:
        case {"command": str(program), "args": list(arguments)}:
            return [program, *map(str, arguments)]
        case (
            {"command": str(line)}
            | {"headersHelper": str(line)}
            | {"http_headers_helper": str(line)}
        ):
            try:
                return shlex.split(line)
            except ValueError:
                return []
    return []
