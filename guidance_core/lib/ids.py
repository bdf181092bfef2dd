"""The ids of profiles, notes and checks."""

import re

MAX_ID_LENGTH = 40
ID_PATTERN = f"[a-z0-9][a-z0-9_-]{{0,{MAX_ID_LENGTH - 1}}}"


def is_id(text: str) -> bool:
    return re.fullmatch(ID_PATTERN, text) is not None
