"""A session's state as JSON. Every event reads and writes it, which pydantic does thrice as fast.

Only `json` takes a lone surrogate, which a brief's checklist may hold.
"""

import json
from typing import Any

from pydantic_core import from_json, to_json


def read(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return json.loads(text)


def write(state: dict[str, Any]) -> str:
    try:
        return to_json(state).decode()
    except ValueError:
        return json.dumps(state)
