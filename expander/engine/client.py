"""A small synchronous client for both engines.

The official client rejects OpenSearch, so this one uses only its transport layer.
"""

import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

import msgspec
lazy from elastic_transport import (
    ConnectionTimeout,
    HttpHeaders,
    NodeConfig,
    TlsError,
    TransportError,
    Urllib3HttpNode,
)

from expander.engine.analysis import analyze_texts
from expander.engine.errors import EngineError
from expander.storage.json_types import Json
lazy from expander.engine.connection import build_node_config

_BULK_BATCH_BYTES = 4_000_000
_MSEARCH_BATCH_SIZE = 50
_SERVERLESS_REJECTION = re.compile(r"\[([^]]+)\] (?:is|are) not available when running in serverless mode")

_REMEDIES = {
    401: "Give --api-key, or --username and --password.",
    403: "Use credentials that have this privilege.",
}


def build_index_path(index: str | Sequence[str], *segments: str) -> str:
    """Return the URL path of an index, a pattern or several of them."""
    names = index if isinstance(index, str) else ",".join(index)
    if not names:
        raise EngineError("The index name is empty.")
    return "/".join(("", quote(names, safe=",*:"), *segments))


class Engine:
    """A connection to one cluster. Threads may share it. Every failure is an `EngineError`."""

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        username: str | None = None,
        password: str | None = None,
        cloud_id: str | None = None,
        ca_certs: str | Path | None = None,
        timeout: float = 120,
    ) -> None:
        config = build_node_config(
            url,
            api_key=api_key,
            username=username,
            password=password,
            cloud_id=cloud_id,
            ca_certs=ca_certs,
        )
        self._node = Urllib3HttpNode(NodeConfig(**config._asdict(), request_timeout=timeout))
        self.url: str = self._node.base_url
        """Without credentials, so it is safe to print."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._node.close()

    def request(
        self, method: str, path: str, body: Any = None, params: Mapping[str, Any] | None = None
    ) -> Any:
        """Send JSON data, or bytes of NDJSON, and return the decoded response (None if it is empty)."""
        headers = HttpHeaders({"accept": "application/json"})
        if isinstance(body, bytes):
            headers["content-type"] = "application/x-ndjson"
        elif body is not None:
            headers["content-type"], body = "application/json", msgspec.json.encode(body)
        query = {name: str(v).lower() if isinstance(v, bool) else v for name, v in (params or {}).items()}
        target = f"{path}?{urlencode(query)}" if query else path
        try:
            meta, content = self._node.perform_request(method, target, body=body, headers=headers)
        except TransportError as error:
            raise self._describe_transport_error(error) from error
        try:
            response = msgspec.json.decode(content) if content else None
        except ValueError as error:
            remedy = _REMEDIES.get(meta.status, "Is that Elasticsearch or OpenSearch?")
            message = f"{self.url} answered {meta.status}, and not in JSON. {remedy}"
            raise EngineError(message, status=meta.status) from error
        if meta.status >= 300:
            raise create_engine_error(f"{method} {path}", meta.status, response)
        return response

    def describe_version(self) -> str:
        """Return the engine's name and version, such as `OpenSearch 3.5.0`."""
        try:
            version = (self.request("GET", "/") or {}).get("version")
        except EngineError as error:
            # `GET /` needs the `monitor` privilege, which a read-only key does not have.
            if error.status != 403:
                raise
            return "Elasticsearch or OpenSearch (the version needs the monitor privilege)"
        if not isinstance(version, dict):
            raise EngineError(f"{self.url} is neither Elasticsearch nor OpenSearch.")
        name = "OpenSearch" if version.get("distribution") == "opensearch" else "Elasticsearch"
        return f"{name} {version.get('number')}"

    def get_mappings(self, index: str | Sequence[str]) -> Json:
        """Return the raw `_mapping` response, whose keys are the concrete indices."""
        response: Json = self.request("GET", build_index_path(index, "_mapping"))
        return response

    def index_exists(self, index: str) -> bool:
        try:
            return bool(self.get_mappings(index))
        except EngineError as error:
            if error.status == 404:
                return False
            raise

    def search(self, index: str | Sequence[str], body: Json, params: Mapping[str, Any] | None = None) -> Json:
        response: Json = self.request("POST", build_index_path(index, "_search"), body, params)
        return response

    def scroll(self, index: str | Sequence[str], body: Json) -> Generator[Json]:
        """Yield every hit of a search, in stored order. The body's `size` is that of one page."""
        params = {"scroll": "5m"}
        response = self.search(index, {"sort": ["_doc"], **body}, params)
        try:
            while hits := require_complete_response(response)["hits"]["hits"]:
                yield from hits
                response = self.request(
                    "POST", "/_search/scroll", {"scroll_id": response["_scroll_id"]}, params
                )
        finally:
            # The scroll expires by itself, so a failure to clear it must not mask the result.
            with suppress(EngineError, KeyError):
                self.request("DELETE", "/_search/scroll", {"scroll_id": response["_scroll_id"]})

    def msearch(self, index: str | Sequence[str], bodies: Sequence[Json]) -> list[Json]:
        """Return one response for each body. One that failed holds `error`."""
        responses: list[Json] = []
        for batch in batched(bodies, _MSEARCH_BATCH_SIZE, strict=False):
            lines = b"".join(b"{}\n%b\n" % msgspec.json.encode(body) for body in batch)
            responses += self.request("POST", build_index_path(index, "_msearch"), lines)["responses"]
        return responses

    def create_index(self, index: str, mappings: Json | None = None, settings: Json | None = None) -> None:
        """Create an index. It is an error if one of that name exists."""
        # The engine continues after Ctrl-C, so a thread waits to learn whether there is an index to delete.
        with ThreadPoolExecutor(1) as pool:
            creation = pool.submit(self._put_index, index, mappings or {}, settings or {})
            try:
                creation.result()
            except KeyboardInterrupt:
                if not creation.exception():
                    self.delete_index(index)
                raise

    def _put_index(self, index: str, mappings: Json, settings: Json) -> None:
        """Serverless manages shards and replicas itself, so retry without the settings that it names."""
        try:
            self.request("PUT", build_index_path(index), {"mappings": mappings, "settings": settings})
        except EngineError as error:
            if not (match := _SERVERLESS_REJECTION.search(str(error))):
                raise
            rejected = {name.strip().removeprefix("index.") for name in match[1].split(",")}
            allowed = {k: v for k, v in settings.items() if k.removeprefix("index.") not in rejected}
            self.request("PUT", build_index_path(index), {"mappings": mappings, "settings": allowed})

    def delete_index(self, index: str) -> None:
        """Delete one index, if it exists."""
        if index == "_all" or "*" in index or "," in index:
            raise EngineError(f"Refusing to delete the pattern {index!r}. Name one index.")
        self.request("DELETE", build_index_path(index), params={"ignore_unavailable": True})

    def bulk(self, index: str, documents: Iterable[tuple[str | int, Mapping[str, Any]]]) -> int:
        """Index (id, document) pairs in order, make them searchable, and return their number."""
        encode, batch, count = msgspec.json.encode, bytearray(), 0
        for key, document in documents:
            batch += b'{"index":{"_id":%b}}\n%b\n' % (encode(str(key)), encode(document))
            count += 1
            if len(batch) >= _BULK_BATCH_BYTES:
                self._send_bulk(index, bytes(batch))
                batch.clear()
        if batch:
            self._send_bulk(index, bytes(batch))
        self.request("POST", build_index_path(index, "_refresh"))
        return count

    def analyze(self, index: str, field: str, texts: Sequence[str]) -> list[list[str]]:
        """Return each text's terms under a field's analyzer. `index` is one concrete index."""
        path = build_index_path(index, "_analyze")
        return analyze_texts(lambda batch: self.request("POST", path, {"field": field, "text": batch}), texts)

    def _send_bulk(self, index: str, lines: bytes) -> None:
        parameters = {"filter_path": "items.*.error,items.*._id,items.*.status,errors"}
        response = self.request("POST", build_index_path(index, "_bulk"), lines, parameters)
        if response["errors"]:
            failed_item = next(item["index"] for item in response["items"] if "error" in item["index"])
            raise create_engine_error(f"document {failed_item['_id']!r}", failed_item["status"], failed_item)

    def _describe_transport_error(self, error: Exception) -> EngineError:
        if isinstance(error, TlsError):
            return EngineError(
                f"TLS with {self.url} failed. Check http against https, or give the cluster's "
                "certificate authority with --ca-certs."
            )
        if isinstance(error, ConnectionTimeout):
            return EngineError(f"{self.url} did not answer in time. Check the cluster's load and health.")
        return EngineError(
            f"Cannot reach {self.url}. Check that the cluster is running, and the URL's scheme and port."
        )


def require_complete_response(response: Json) -> Json:
    """Raise EngineError for a response that timed out or lacks some shards."""
    shards = response.get("_shards", {})
    if shards.get("failed") or response.get("timed_out"):
        failure = (shards.get("failures") or [{}])[0].get("reason", {}).get("reason", "it timed out")
        raise EngineError(f"Part of the index could not be read: {failure}. Check its health and the query.")
    return response


def create_engine_error(operation: str, status: int, response: Any) -> EngineError:
    """Describe an error response, or a failed item of one, by its root cause."""
    error = response.get("error", "") if isinstance(response, dict) else ""
    kind = ""
    if isinstance(error, dict):
        cause = (error.get("root_cause") or [error])[0]
        innermost_cause = cause.get("caused_by") or error.get("caused_by") or {}
        while innermost_cause.get("caused_by"):
            innermost_cause = innermost_cause["caused_by"]
        kind, reasons = cause.get("type", ""), [cause.get("reason"), innermost_cause.get("reason")]
        error = ": ".join(dict.fromkeys(filter(None, reasons))) or kind
    message = f"The engine refused {operation} ({status}): {str(error).rstrip('.') or 'no reason given'}."
    return EngineError(f"{message} {_REMEDIES.get(status, '')}".strip(), status=status, kind=kind)
