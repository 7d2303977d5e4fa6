"""HTTP errors, in Elasticsearch's JSON format so that its clients can parse them."""

from typing import Any

from expander.errors import ExpanderError


class HttpError(ExpanderError):
    """An error response. `kind` is the `type` of its body."""

    def __init__(self, status: int, kind: str, reason: str, *, challenges: tuple[bytes, ...] = ()) -> None:
        super().__init__(reason)
        self.status = status
        self.kind = kind
        self.challenges = challenges
        """The cluster's `WWW-Authenticate` headers, which make a browser ask for a password."""

    def to_dict(self) -> dict[str, Any]:
        cause = {"type": self.kind, "reason": str(self)}
        return {"error": {"root_cause": [cause], **cause}, "status": self.status}


class UpstreamUnavailableError(HttpError):
    """The cluster sent no valid response."""

    def __init__(self, reason: str) -> None:
        super().__init__(502, "expander_upstream_exception", reason)


class UpstreamTimeoutError(HttpError):
    def __init__(self, seconds: float) -> None:
        reason = f"The cluster sent nothing for {seconds:g} s. Check its load, or raise Expander's --timeout."
        super().__init__(504, "expander_timeout_exception", reason)


class ClientDisconnectedError(HttpError):
    """The client disconnected. Status 499 is nginx's convention, and appears only in the metrics."""

    def __init__(self) -> None:
        super().__init__(499, "expander_hangup_exception", "The client closed the connection.")


def create_bad_request_error(reason: object) -> HttpError:
    return HttpError(400, "illegal_argument_exception", str(reason))
