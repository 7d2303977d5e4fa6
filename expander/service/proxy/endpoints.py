"""Classifying request paths. Any path that is not a search, including writes by query, is only forwarded."""

import re
from functools import lru_cache
from urllib.parse import unquote

from msgspec import Struct


class Endpoint(Struct, frozen=True):
    label: str
    """The metrics label."""
    name: str = ""
    """The endpoint as the search pipeline names it. Empty if it is not a search."""
    index: str = ""
    """Comma-separated names and patterns. Empty means all indices."""


_OTHER_ENDPOINT = Endpoint("other")
_INDEX = rb"(?:/(?P<index>_all|[^/_][^/]*))?"
_ROUTES = [
    (label, name, re.compile(pattern))
    for label, name, pattern in (
        ("search", "_search", _INDEX + rb"/_search"),
        ("msearch", "_msearch", _INDEX + rb"/_msearch"),
        ("search_template", "_search/template", _INDEX + rb"/_search/template"),
        ("msearch_template", "_msearch/template", _INDEX + rb"/_msearch/template"),
        ("count", "_count", _INDEX + rb"/_count"),
        ("explain", "_explain", _INDEX + rb"/_explain/[^/]+"),
        ("validate", "_validate/query", _INDEX + rb"/_validate/query"),
        ("async_search", "_async_search", _INDEX + rb"/_async_search"),
        ("async_search", "_async_search", rb"/_(?:plugins|opendistro)/_asynchronous_search"),
        ("sniff", "", rb"/_nodes(?:/[^/]+)?/(?:\w+(?:,|%2C))*http(?:(?:,|%2C)\w+)*"),
    )
]
_METADATA_PATH = re.compile(rb"/[^/]+/?|.*/_(?:mappings?|alias|aliases|rollover|restore)(?:/.*)?")


@lru_cache(maxsize=1024)
def find_endpoint(method: bytes, path: bytes) -> Endpoint:
    """Match the undecoded path, as the engine does: `/%5Fsearch` is not a search."""
    if method in (b"GET", b"POST"):
        for label, name, pattern in _ROUTES:
            if match := pattern.fullmatch(path.rstrip(b"/")):
                return Endpoint(label, name, unquote(match.groupdict().get("index") or b""))
    return _OTHER_ENDPOINT


def may_change_metadata(method: bytes, path: bytes) -> bool:
    """Return whether a request may change a mapping, or the indices that a name resolves to."""
    if method in (b"GET", b"HEAD") or (method == b"POST" and path.count(b"/") == 1):
        return path == b"/_aliases" and method == b"POST"
    return path != b"/_bulk" and path != b"/_pit" and _METADATA_PATH.fullmatch(path) is not None
