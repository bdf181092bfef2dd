"""OpenCode: a plugin that posts the callbacks and registers the MCP server, and one for toasts."""

import json
import os
from pathlib import Path

from guidance_core.wiring.spec import Server, TextBlock, Wiring

PLUGIN = Path(__file__).with_name("plugin.js")
TUI_PLUGIN = PLUGIN.with_name("tui.js")


def plugin_source(server: Server) -> str:
    """It holds no token: the forwarder and the bridge look one up each time."""
    programs = {"forwarder": server.forwarder_words("opencode"), "bridge": server.bridge_words()}
    return PLUGIN.read_text(encoding="utf-8").replace('"__PROGRAMS__"', json.dumps(programs))


def _plugins(server: Server, folder: Path) -> list[TextBlock]:
    plugin, toasts = plugin_source(server), TUI_PLUGIN.read_text(encoding="utf-8")
    forwarder = server.forwarder("opencode")
    return [
        TextBlock(folder / "plugins/condensate.js", plugin, comment="//", forwarder=forwarder),
        TextBlock(folder / "plugins/condensate-tui/tui.js", toasts, comment="//"),
    ]


def _user_folder() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config).absolute() / "opencode"


WIRING = Wiring(
    user_files=lambda server: _plugins(server, _user_folder()),
    project_files=lambda server, project: _plugins(server, project / ".opencode"),
    project_step="",
    reads_comments=True,
    speaks_once=True,
)
