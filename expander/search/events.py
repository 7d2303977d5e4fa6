"""Structured log events. None holds credentials or the text of a query."""

import logging
import traceback
from pathlib import Path

_logger = logging.getLogger("expander.search")


def log_event(level: int, event: str, **fields: object) -> None:
    """Log `event` and `fields`, as text for plain handlers and as record attributes for structured ones."""
    if _logger.isEnabledFor(level):
        details = " ".join(f"{name}={value!r}" for name, value in fields.items())
        _logger.log(level, "%s: %s", event, details, extra={"event": event, "fields": fields})


def describe_error(error: BaseException) -> dict[str, object]:
    """Return an exception's type and location. Its message is omitted, since it may quote a query."""
    frames = traceback.extract_tb(error.__traceback__)[-6:]
    locations = [f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames]
    return {"error": type(error).__name__, "at": locations}
