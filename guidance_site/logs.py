import logging
import traceback
from types import TracebackType

ExceptionInfo = tuple[type[BaseException] | None, BaseException | None, TracebackType | None]


class DiscreetFormatter(logging.Formatter):
    """Prints where an exception arose and its type. Its message may quote a command or a reply."""

    def format(self, record: logging.LogRecord) -> str:
        # Another handler's formatter may have cached the full traceback here.
        record.exc_text = None
        return super().format(record)

    def formatException(self, ei: ExceptionInfo) -> str:
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + (kind.__name__ if kind else "")
