"""Detecting from the engine's response whether it rejected a rewrite."""

import re
from typing import Any, NamedTuple

import msgspec

_REJECTION_STATUSES = (400, 413, 500)
_OVERLOAD = re.compile(
    rb"(?:rejected_execution|circuit_breaking|timeout|task_cancelled|no_shard_available_action|shard_not_found"
    rb"|unavailable_shards|node_closed|node_disconnected|node_not_connected|connect_transport"
    rb"|illegal_index_shard_state|search_context_missing)_exception"
)
"""Failures that the query did not cause. A retry would only add load."""
_ERROR_TYPE = re.compile(rb'"type" ?: ?"([a-z_]{1,80})"')
_INVALID = re.compile(rb'"valid" ?: ?false')


class Rejection(NamedTuple):
    cause: str
    error: str
    """The engine's error type. The reason is omitted, because it may quote the query."""


class _ShardSummary(msgspec.Struct):
    failures: list[msgspec.Raw] = []


class _SearchResponse(msgspec.Struct):
    """A search response, or an async search response, which wraps one."""

    shards: _ShardSummary | None = msgspec.field(name="_shards", default=None)
    status: int = 500
    """The status of an error. `filter_path` may have removed it."""
    error: Any = None
    valid: bool = True
    response: _SearchResponse | None = None


_decode_response = msgspec.json.Decoder(_SearchResponse).decode


def find_rejection(status: int, content: bytes) -> Rejection | None:
    """Inspect the response to one search, or one item of an `_msearch` response."""
    if status in _REJECTION_STATUSES:
        return None if _OVERLOAD.search(content) else _create_rejection("rejected", content)
    if status != 200 or not (
        b"failures" in content or b"error" in content or _INVALID.search(content, 0, 200)
    ):
        return None
    try:
        response = _decode_response(content)
    except ValueError:
        # CBOR, SMILE and YAML keep keys as plain text, and the shards come before the documents.
        prefix = content.partition(b"hits")[0]
        has_failures = b"failures" in prefix and not _OVERLOAD.search(prefix)
        return Rejection("shard_failure", "") if has_failures else None
    if response.error is not None:
        return find_rejection(response.status, content) if response.status != 200 else None
    if not response.valid:
        return Rejection("rejected", "invalid")
    shards = (response.response or response).shards
    for failure in map(bytes, shards.failures if shards else ()):
        if not _OVERLOAD.search(failure):
            return _create_rejection("shard_failure", failure)
    return None


def _create_rejection(cause: str, content: bytes) -> Rejection:
    match = _ERROR_TYPE.search(content)
    return Rejection(cause, match[1].decode() if match else "")
