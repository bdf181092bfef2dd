"""OpenCode: a plugin that posts the callbacks and registers the MCP server, and one for toasts."""

import hashlib
import json
import os
from pathlib import Path

from guidance_core.wiring.spec import Engine, Server, TextBlock

PLUGIN = Path(__file__).with_name("opencode_plugin.js")
TUI_PLUGIN = PLUGIN.with_name("opencode_tui.js")
_HOME = '"__CONDENSATE_HOME__"'
# The SHA-256 of each release's plugin, without its last line break.
_RELEASED = ("ecc92d09a49be7347c0e4ca875fbe9ec41245691427f6b3bd403dbf333fa3e93",)


def is_released(plugin: str, home: Path) -> bool:
    """Whether an earlier release wrote this plugin, which then still works."""
    source = plugin.replace(json.dumps(str(home)), _HOME)
    return hashlib.sha256(source.encode()).hexdigest() in _RELEASED


def _plugins(server: Server, folder: Path) -> list[TextBlock]:
    """Neither holds the token: like the forwarder, the plugin looks one up each time."""
    source = PLUGIN.read_text(encoding="utf-8")
    text = source.replace(_HOME, json.dumps(str(server.home)))
    toasts = TUI_PLUGIN.read_text(encoding="utf-8")
    return [
        TextBlock(folder / "plugins/condensate.js", text, comment="//"),
        TextBlock(folder / "plugins/condensate-tui/tui.js", toasts, comment="//"),
    ]


def _user_folder() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config).absolute() / "opencode"


ENGINE = Engine(
    title="OpenCode",
    user_files=lambda server: _plugins(server, _user_folder()),
    project_files=lambda server, project: _plugins(server, project / ".opencode"),
    project_step="",
    reads_comments=True,
)
