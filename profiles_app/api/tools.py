"""The MCP tools. An app adds its own by calling `register` when it is ready."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rest_framework.request import Request

from profiles_app.api import modes


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    # Each argument's JSON schema.
    arguments: dict[str, dict[str, Any]]
    required: tuple[str, ...] = ()
    read_only: bool = False
    # Whether an engine may call it without asking its user.
    harmless: bool = True
    # Takes the request and the arguments. Raises `Refused` to give the agent an error.
    call: Callable[[Request, dict[str, Any]], dict[str, Any]]

    def listing(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": {
                "type": "object",
                "properties": self.arguments,
                "required": list(self.required),
            },
            # Without these hints, engines ask the user before every call.
            "annotations": {
                "readOnlyHint": self.read_only,
                "destructiveHint": not self.harmless,
                "openWorldHint": not self.harmless,
            },
            # Claude Code otherwise hides the tool until the model searches for it.
            "_meta": {"anthropic/alwaysLoad": True},
        }


TOOLS: dict[str, Tool] = {}


def register(tool: Tool) -> None:
    TOOLS[tool.name] = tool


def _get_mode(request: Request, arguments: dict[str, Any]) -> dict[str, Any]:
    session = modes.find_session(request, modes.session_argument(request, arguments))
    return modes.describe_session(request, session)


_SESSION = {
    "type": "string",
    "description": "The session's name, else its id. Leave it out for your own.",
}

register(
    Tool(
        name="harness__set_mode",
        description=(
            "Set the guidance profile of a session. The status is applied, or pending when an "
            "operator must confirm first; until then the old profile stays in force."
        ),
        arguments={
            "profile": {
                "type": "string",
                "description": "review, build, bugfix, explore, deploy-default or a custom id.",
            },
            "session": _SESSION,
            "reason": {"type": "string", "description": "Why. It is stored for the operator."},
        },
        required=("profile",),
        call=modes.set_mode,
    )
)
register(
    Tool(
        name="harness__get_mode",
        description=(
            "Read a session's guidance profile, its tier, what its proof still lacks, and an "
            "operator's last decision on a change."
        ),
        arguments={"session": _SESSION},
        read_only=True,
        call=_get_mode,
    )
)
