"""Log lines as text or as JSON. Neither holds an exception's message, a token or a sign-in link."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime
from types import TracebackType
from typing import Any

ExceptionInfo = tuple[type[BaseException] | None, BaseException | None, TracebackType | None]

# Django names the path of a request that it refuses, and a sign-in link's path is its secret.
_SECRET = re.compile(r"(/login/|cnd_)[\w-]{20,}")


def _message(record: logging.LogRecord) -> str:
    return _SECRET.sub(r"\1...", record.getMessage())


class DiscreetFormatter(logging.Formatter):
    """Prints where an exception arose and its type. Its message may quote a command or a reply."""

    def format(self, record: logging.LogRecord) -> str:
        # Another handler's formatter may have cached the full traceback here.
        record.exc_text = None
        return super().format(record)

    def formatMessage(self, record: logging.LogRecord) -> str:
        record.message = _message(record)
        return super().formatMessage(record)

    def formatException(self, ei: ExceptionInfo) -> str:
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + (kind.__name__ if kind else "")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _message(record),
        }
        kind, _, trace = record.exc_info or (None, None, None)
        if kind:
            frames = [
                {"file": frame.f_code.co_filename, "line": line, "function": frame.f_code.co_name}
                for frame, line in traceback.walk_tb(trace)
            ]
            entry["exception"] = {"type": kind.__name__, "frames": frames}
        return json.dumps(entry)
