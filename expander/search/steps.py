"""The protocol between the search pipeline, which does no I/O, and the drivers that run it."""

from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

import msgspec

from expander.search.json_codec import encode_json
from expander.storage.json_types import Json

type Parameters = Mapping[str, str]


class SearchTarget(msgspec.Struct, frozen=True):
    """The URL of a request to the engine."""

    index: str = ""
    """Comma-separated names and patterns. Empty means all indices."""
    endpoint: str = "_search"
    parameters: Parameters = {}

    @property
    def path(self) -> str:
        return build_path(self.index, self.endpoint)


class EngineRequest(msgspec.Struct, frozen=True):
    """A step that a driver sends with the caller's credentials. Its result is an `EngineResponse`."""

    purpose: Literal["search", "auxiliary", "metadata"]
    """A transport error propagates for a `search`. For the others it becomes a 5xx response."""
    target: SearchTarget
    body: Json | bytes | None = None
    """Bytes are NDJSON."""
    is_original: bool = False
    """Nothing was changed, so a proxy forwards the caller's own bytes."""
    is_streamed: bool = False
    """The pipeline does not read the response's content, so a proxy need not buffer it."""
    use_service_credentials: bool = False

    @property
    def method(self) -> str:
        return "GET" if self.purpose == "metadata" else "POST"


@dataclass(slots=True)
class EngineResponse:
    status: int
    content: bytes = b""
    """The raw body. If a client has already decoded it into `data`, only its status keys and hit total."""
    data: Json | None = None
    native: Any = None
    """The driver's own response or exception."""
    is_modified: bool = False
    """The pipeline has replaced `content`."""

    @property
    def is_success(self) -> bool:
        return self.status < 300

    def decode(self) -> Json:
        """Return the body as JSON data. Raise ValueError if it is not a JSON object."""
        return self.data if self.data is not None else msgspec.json.decode(self.content, type=Json)

    @classmethod
    def from_data(cls, status: int, data: Any, native: Any = None) -> EngineResponse:
        """Wrap a decoded body, without encoding its hits again."""
        if not isinstance(data, dict):
            return cls(status, str(data or "").encode(errors="replace"), native=native)
        head = {key: data[key] for key in ("count", "timed_out", "_shards", "error", "status") if key in data}
        if "total" in data.get("hits", ()):
            head["hits"] = {"total": data["hits"]["total"]}
        return cls(status, encode_json(data if "responses" in data else head), data, native)


class BlockingCall(msgspec.Struct, frozen=True):
    """A step that computes for milliseconds or more. An async driver runs it in a thread."""

    function: Callable[[], Any]


class ConcurrentSteps(msgspec.Struct, frozen=True):
    """A step whose result is the list of the results of independent `generators`."""

    generators: Sequence[SearchSteps[Any]]


class SharedSteps(msgspec.Struct, frozen=True):
    """A step that an async driver runs once for all concurrent callers with the same `key`."""

    key: Hashable
    generator: SearchSteps[Any]
    timeout: float | None = None
    """Seconds from the start of the run after which the result is None. The run continues."""


type Step = EngineRequest | BlockingCall | ConcurrentSteps | SharedSteps
type SearchSteps[T] = Generator[Step, Any, T]


def run_blocking[T](function: Callable[[], T]) -> SearchSteps[T]:
    """Call `function` off the event loop."""
    result: T = yield BlockingCall(function)
    return result


def build_path(index: str, endpoint: str) -> str:
    return f"/{quote(index, safe=',*', errors='replace')}/{endpoint}" if index else f"/{endpoint}"


def format_parameter(value: Any) -> str:
    """Return a JSON or Python value as a URL parameter."""
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
