"""What a caller may be named."""

import re

from guidance_core.lib.errors import Refused

_CALLER_NAME = re.compile(r"\w[\w.@+-]{0,63}")


def check_caller_name(name: str) -> None:
    if not _CALLER_NAME.fullmatch(name):
        raise Refused(
            f"{name!r} cannot name a caller. Use up to 64 letters, digits and . @ + - _, "
            "starting with a letter or digit."
        )
