"""Errors from the engine. This module is fast to import."""

from expander.errors import ExpanderError


class EngineError(ExpanderError):
    """The cluster could not be reached, or rejected a request."""

    def __init__(self, message: str, *, status: int | None = None, kind: str = "") -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, or None if there was no response."""
        self.kind = kind
        """The engine's error type, such as `index_not_found_exception`."""
