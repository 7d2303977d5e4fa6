"""The query that a URL carries in `q=`."""

from collections.abc import Mapping

from expander.storage.json_types import Json

_BODY_KEYS = {
    "q": "query",
    "df": "default_field",
    "analyzer": "analyzer",
    "analyze_wildcard": "analyze_wildcard",
    "default_operator": "default_operator",
    "lenient": "lenient",
}
URL_QUERY_PARAMETERS = frozenset(_BODY_KEYS)
"""These must leave the URL when its query moves to the body: the engine rejects the others without `q`."""

_BOOLEANS = {"": True, "true": True, "false": False}


def parse_url_query(parameters: Mapping[str, str]) -> Json | None:
    """Return the query that the engine builds from decoded URL `parameters`, or None if there is no `q`."""
    if "q" not in parameters:
        return None
    query: Json = {key: parameters[name] for name, key in _BODY_KEYS.items() if name in parameters}
    for flag in ("analyze_wildcard", "lenient"):
        if flag in query:
            query[flag] = _BOOLEANS.get(query[flag], query[flag])
    return {"query_string": query}
