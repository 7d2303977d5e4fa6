"""Resolving index names and points in time to concrete indices, mappings and aliases."""

import logging
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from hashlib import blake2b
from itertools import takewhile
from time import monotonic
from typing import Any
from weakref import WeakValueDictionary

from expander.errors import ExpanderError
from expander.search.aliases import (
    IndexAliases,
    get_stream_or_index,
    is_filtered,
    is_point_in_time_filtered,
    parse_aliases,
)
from expander.search.cache import ThreadSafeCache
from expander.search.events import log_event
from expander.search.json_codec import encode_json
from expander.search.steps import (
    EngineRequest,
    EngineResponse,
    Parameters,
    SearchSteps,
    SearchTarget,
    SharedSteps,
)
from expander.storage.json_types import Json
from expander.storage.name_lists import split_names

NO_MATCHING_INDEX = "No index matches."

_SETTINGS_ENDPOINT = "_settings/index.analysis.*,index.query.*"
_INDEX_PARAMETERS = ("allow_no_indices", "expand_wildcards", "ignore_unavailable")
_DATE_MATH = re.compile(r"<[^>]*>")
_CACHE_SIZE = 2048
_REFRESH_TIMEOUT_SECONDS = 0.5
"""How long searches wait for a refresh before they use the expired entry."""
_MAX_STALE_SECONDS = 300
_POINT_IN_TIME_TTL_SECONDS = 600
_MAX_PATH_LENGTH = 3000
_LIST_INDICES = {
    "size": 0,
    "terminate_after": 1,
    "aggs": {"indices": {"terms": {"field": "_index", "size": 10_000}}},
}
"""Reads one document of each shard. An empty index is not listed, and cannot match either."""
_REMEDIES = {
    401: "Check the credentials.",
    403: "Grant view_index_metadata (on OpenSearch, indices:admin/mappings/get), or give Expander "
    "credentials of its own that have it.",
    404: "There is no such index.",
}


class RequestFailedError(ExpanderError):
    """The engine answered a metadata request or an access check with an error, or not in JSON."""

    def __init__(self, response: EngineResponse) -> None:
        self.response = response
        self.status = 502 if response.is_success else response.status
        match = re.search(rb'"type" ?: ?"(\w{1,80})"', response.content)
        self.kind = match[1].decode() if match else ""
        super().__init__(f"HTTP {self.status} {self.kind}".strip())


@dataclass(frozen=True, eq=False)
class IndexMetadata:
    index: str
    mappings: Json = field(default_factory=dict)
    """The `_mapping` response, with each index's settings beside its mapping."""
    aliases: IndexAliases = field(default_factory=dict)
    is_filtered: bool = False
    """The caller may see only some of the documents, so no profile applies."""
    skip_reason: str = ""
    """The metrics label for why searches are not expanded. Empty if they may be."""
    note: str = ""
    status: int = 200
    is_request_specific: bool = False
    """An access check or a point in time restricted it, so it says nothing about other searches."""

    @cached_property
    def as_filtered(self) -> IndexMetadata:
        return replace(self, is_filtered=True, is_request_specific=True)

    @classmethod
    def create_unreadable(cls, index: str, note: str, status: int) -> IndexMetadata:
        return cls(index, skip_reason="no_mappings", note=note, status=status)

    @classmethod
    def create_forbidden(cls, index: str, note: str) -> IndexMetadata:
        return cls(index, skip_reason="no_mappings", note=note, status=403, is_request_specific=True)


def select_index_parameters(parameters: Parameters) -> dict[str, str]:
    """Return the URL parameters that affect how index names resolve."""
    return {name: parameters[name] for name in _INDEX_PARAMETERS if name in parameters}


def decode_success(response: EngineResponse) -> Json:
    """Return the body of a successful response, or raise RequestFailedError."""
    try:
        if response.is_success:
            return response.decode()
    except ValueError:
        pass
    raise RequestFailedError(response)


class IndexResolver:
    """Reads index metadata, and caches it for `ttl` seconds for each set of credentials."""

    def __init__(
        self, ttl: float, allowed_indices: Sequence[str] = (), *, has_service_credentials: bool = False
    ) -> None:
        self.has_service_credentials = has_service_credentials
        self._ttl = ttl
        self._allowed_indices = allowed_indices
        self._interned: WeakValueDictionary[tuple[str, bytes], IndexMetadata] = WeakValueDictionary()
        """Equal metadata is one object, so that a refresh keeps the caches that are keyed by it."""
        self.clear()

    def clear(self) -> None:
        # A new object, so that a read in progress stores its outdated result in the old one.
        self._cache: ThreadSafeCache[tuple[float, Any]] = ThreadSafeCache(_CACHE_SIZE)

    def resolve_index(
        self, index: str, parameters: Parameters, credentials: Hashable, *, as_caller: bool = False
    ) -> SearchSteps[IndexMetadata]:
        """Read with the service's credentials if it has any. If that fails, read with the caller's."""
        parameters = parameters and select_index_parameters(parameters)
        as_service = self.has_service_credentials and not as_caller
        key = index, None if as_service else credentials, *parameters.items()
        load = partial(self._load_index, index, parameters, as_service)
        metadata: IndexMetadata = yield from self._load_cached(key, load)
        if as_service and metadata.skip_reason == "no_mappings":
            return (yield from self.resolve_index(index, parameters, credentials, as_caller=True))
        return metadata

    def resolve_point_in_time(self, pit_id: str, credentials: Hashable) -> SearchSteps[tuple[str, bool]]:
        """Return the indices of a point in time (empty if unknown), and whether an alias filters them.

        Any worker may receive the id, so the engine is asked, and the id stays the engine's own.
        """
        return self._load_cached((hash(pit_id), credentials), lambda _: self._load_point_in_time(pit_id))

    def _load_cached[T](
        self, key: Hashable, load: Callable[[T | None], SearchSteps[tuple[T, float]]]
    ) -> SearchSteps[T]:
        """`load` receives the expired value, and returns the new one with its TTL."""
        cache, now = self._cache, monotonic()
        entry: tuple[float, T] | None = cache.get(key)
        if entry and now < entry[0]:
            return entry[1]
        stale_value = entry[1] if entry and now - entry[0] < _MAX_STALE_SECONDS else None

        def refresh() -> SearchSteps[T]:
            value, ttl = yield from load(stale_value)
            if ttl:
                cache.put(key, (monotonic() + ttl, value))
            else:
                cache.discard(key)
            return value

        timeout = None if stale_value is None else _REFRESH_TIMEOUT_SECONDS
        value: T = (yield SharedSteps((cache, key), refresh(), timeout)) or stale_value  # type: ignore[assignment]
        return value

    def _load_index(
        self, index: str, parameters: Parameters, as_service: bool, stale_metadata: IndexMetadata | None
    ) -> SearchSteps[tuple[IndexMetadata, float]]:
        if ":" in _DATE_MATH.sub("", index):
            return IndexMetadata.create_unreadable(
                index, "A remote cluster is never expanded.", 501
            ), self._ttl
        if index != "_all" and index.startswith("_"):
            return IndexMetadata.create_unreadable(index, NO_MATCHING_INDEX, 404), 0
        try:
            metadata = yield from self._read_index(index, parameters, as_service)
        except RequestFailedError as error:
            if error.status >= 429 and stale_metadata:
                return stale_metadata, self._ttl  # Paging stays stable while the cluster is overloaded.
            # An index may be created or a node restart at any time, and a 401 concerns only one caller.
            is_transient = error.status in (404, 502) or (error.status == 401 and not as_service)
            level = logging.DEBUG if is_transient else logging.WARNING
            log_event(level, "mappings_unreadable", index=index, status=error.status, error=error.kind)
            remedy = _REMEDIES.get(error.status, "Check the cluster's URL and health.")
            note = f"The mappings cannot be read ({error}). {remedy}"
            metadata = IndexMetadata.create_unreadable(index, note, error.status)
            return metadata, 0 if is_transient else self._ttl
        return metadata, self._ttl if metadata.mappings else 0

    def _read_index(self, index: str, parameters: Parameters, as_service: bool) -> SearchSteps[IndexMetadata]:
        response = yield _build_request(index, "_mapping", parameters, as_service)
        mappings = decode_success(response)
        if not all(isinstance(entry, dict) for entry in mappings.values()):
            raise RequestFailedError(response)
        if not mappings:
            return IndexMetadata.create_unreadable(index, NO_MATCHING_INDEX, 404)
        settings = yield from _read_optional(index or "_all", _SETTINGS_ENDPOINT, parameters, as_service)
        mappings = {name: entry | (settings or {}).get(name, {}) for name, entry in mappings.items()}
        aliases = yield from _read_aliases(index, mappings, parameters, as_service)
        key = index, blake2b(encode_json([mappings, aliases])).digest()
        if metadata := self._interned.get(key):
            return metadata
        has_filter = is_filtered(split_names(index), aliases or {name: {} for name in mappings})
        if aliases is None and "<" in index:
            has_filter = True
        skip_reason, note = self._get_skip_reason(index, mappings)
        metadata = IndexMetadata(index, mappings, aliases or {}, has_filter, skip_reason, note)
        return self._interned.setdefault(key, metadata)

    def _get_skip_reason(self, index: str, indices: Iterable[str]) -> tuple[str, str]:
        # Backing indices of data streams start with `.ds-`, and those of system data streams with `.ds-.`.
        names = [name.removeprefix(".ds-") for name in indices]
        if any(name.startswith(".") for name in names):
            return "system_index", "The search covers a system index, which is never expanded."
        if self._allowed_indices and not any(
            all(any(fnmatchcase(name, pattern) for pattern in self._allowed_indices) for name in group)
            for group in (names, index.split(","))
        ):
            return "not_listed", "The search covers an index that is not among the service's --indices."
        return "", ""

    def _load_point_in_time(self, pit_id: str) -> SearchSteps[tuple[tuple[str, bool], float]]:
        request = EngineRequest("auxiliary", SearchTarget(), {"pit": {"id": pit_id}, **_LIST_INDICES})
        try:
            response = decode_success((yield request))
            indices = sorted(bucket["key"] for bucket in response["aggregations"]["indices"]["buckets"])
            if not indices or response["_shards"].get("failed"):
                return ("", True), 0
        except RequestFailedError, KeyError:
            return ("", True), 0
        index = _join_names(indices)
        try:
            aliases = yield from _read_aliases(index, indices, {}, self.has_service_credentials)
        except RequestFailedError:
            return (index, True), 0
        has_filter = aliases is None or is_point_in_time_filtered(pit_id, aliases)
        return (index, has_filter), _POINT_IN_TIME_TTL_SECONDS


def _build_request(index: str, endpoint: str, parameters: Parameters, as_service: bool) -> EngineRequest:
    target = SearchTarget(index, endpoint, parameters)
    return EngineRequest("metadata", target, use_service_credentials=as_service)


def _read_optional(
    index: str, endpoint: str, parameters: Parameters, as_service: bool
) -> SearchSteps[Json | None]:
    """Return None if the reader lacks the privilege. Raise RequestFailedError if the cluster failed."""
    response = yield _build_request(index, endpoint, parameters, as_service)
    return None if 300 <= response.status < 429 else decode_success(response)


def _read_aliases(
    index: str, indices: Collection[str], parameters: Parameters, as_service: bool
) -> SearchSteps[IndexAliases | None]:
    response = yield from _read_optional(index, "_alias", parameters, as_service)
    # Elasticsearch returns a data stream's aliases only when it is asked for the stream by name.
    streams = {get_stream_or_index(name) for name in indices}.difference(indices, response or ())
    if response is not None and streams and streams != set(split_names(index)):
        stream_aliases = yield from _read_optional(_join_names(sorted(streams)), "_alias", {}, as_service)
        response = None if stream_aliases is None else stream_aliases | response
    return None if response is None else parse_aliases(indices, response)


def _join_names(names: Sequence[str]) -> str:
    """Past the URL limit, return a pattern. It may cover more indices, which only restricts expansion."""
    if len(joined := ",".join(names)) <= _MAX_PATH_LENGTH:
        return joined
    common_pairs = takewhile(lambda pair: pair[0] == pair[1], zip(min(names), max(names), strict=False))
    return "".join(character for character, _ in common_pairs) + "*"
