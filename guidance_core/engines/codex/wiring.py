"""Codex: hooks go in `hooks.json`, the MCP server in `config.toml`. Neither holds the token."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from guidance_core.engines.codex import trust
from guidance_core.hook.forward import HEADER_VARIABLES
from guidance_core.lib.home import joined_url
from guidance_core.wiring.spec import MCP_NAME, File, Json, Server, SettingsFile, TextBlock, Wiring

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "Stop",
)
# Only a backstop: the forwarder keeps its own deadline, which grows with the body.
TIMEOUT_SECONDS = 10


def mcp_server(server: Server, env: Mapping[str, str]) -> Json:
    entry = {"url": f"{server.url}/mcp", "env_http_headers": HEADER_VARIABLES}
    # A helper gets none of our variables. With `http_headers_helper_env_vars`, which would pass
    # them, Codex refuses a project's file and starts the user's first turn without the server.
    if env.get("CONDENSATE_TOKEN"):
        return entry | {"bearer_token_env_var": "CONDENSATE_TOKEN"}
    return entry | {"http_headers_helper": server.forwarder("--headers")}


def mcp_table(server: Server) -> str:
    # A joined home keeps the token, which may have come from the variable just that once.
    entry = mcp_server(server, {} if joined_url() else os.environ)
    pairs = (f"{key} = {toml(value)}\n" for key, value in entry.items())
    return f"[mcp_servers.{MCP_NAME}]\n{''.join(pairs)}"


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(toml, value)) + "]"
    # A JSON string is a TOML string, but for the surrogate pairs of its ASCII form.
    return json.dumps(value, ensure_ascii=False)


def _files(server: Server, folder: Path) -> list[File]:
    handler = {"type": "command", "command": "", "timeout": TIMEOUT_SECONDS}
    hooks = {event: handler | {"command": server.forwarder("codex", event)} for event in EVENTS}
    return [
        SettingsFile(folder / "hooks.json", hooks=hooks),
        TextBlock(folder / "config.toml", mcp_table(server)),
    ]


WIRING = Wiring(
    user_files=lambda server: _files(server, trust.codex_home()),
    project_files=lambda server, project: _files(server, project / ".codex"),
    project_step="Start `codex` here and trust this folder, then trust the hooks under /hooks.",
    reads_comments=False,
    user_step="Codex skips new hooks until you trust them: start `codex` and do so under /hooks.",
)
