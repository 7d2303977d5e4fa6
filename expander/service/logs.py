"""Logs as JSON lines on standard error. No event holds credentials or the text of a query."""

import logging
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec

from expander.search.events import describe_error, log_event
from expander.service.settings import LogLevel

logger = logging.getLogger("expander.service")
debug = partial(log_event, logging.DEBUG)
info = partial(log_event, logging.INFO)
warning = partial(log_event, logging.WARNING)


class JsonLinesFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "event": getattr(record, "event", None) or record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line |= describe_error(record.exc_info[1])
        return msgspec.json.encode(line, enc_hook=str).decode()


def build_logging_config(level: LogLevel) -> dict[str, Any]:
    """Return a `dictConfig`, which each worker applies."""
    levels = {"expander": level.upper(), "uvicorn": "WARNING", "asyncio": "WARNING"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonLinesFormatter}},
        "handlers": {"json": {"class": "logging.StreamHandler", "formatter": "json"}},
        "loggers": {
            name: {"handlers": ["json"], "level": minimum_level, "propagate": False}
            for name, minimum_level in levels.items()
        },
    }
