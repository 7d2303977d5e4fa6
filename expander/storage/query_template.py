"""The search that an application sends, with a placeholder where the searcher's text goes."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from expander.errors import InputError
from expander.storage.json_types import Json
from expander.storage.readers import read_lines

PLACEHOLDER = re.compile(r"\{\{\s*query\s*\}\}|#\$query##")
"""In the syntax of search templates, or of Quepid."""
_MULTI_FIELD_CLAUSES = ("multi_match", "combined_fields", "query_string", "simple_query_string")
_PHRASE_CLAUSES = {"match_phrase", "match_phrase_prefix", "match_bool_prefix"}
_NON_RANKING_KEYS = (
    "ext",
    "from",
    "aggs",
    "aggregations",
    "highlight",
    "suggest",
    "_source",
    "fields",
    "explain",
)


class QueryTemplate:
    def __init__(self, body: Mapping[str, Any], *, keep_keys: Collection[str] = ()) -> None:
        """Keys that do not affect the ranking are dropped, except `keep_keys`."""
        self.body = {
            key: value for key, value in body.items() if key in keep_keys or key not in _NON_RANKING_KEYS
        }
        self.boosts: dict[str, float] = {}
        """The fields, or patterns, in which the text is searched."""
        if not PLACEHOLDER.search(msgspec.json.encode(self.body).decode()):
            raise InputError("The query template has no {{query}}, which marks where each query's text goes.")
        if not {"query", "retriever"} & set(self.body):
            raise InputError('The query template must be a whole search body: {"query": {...}}.')
        self._fill(self.body, "", self._record_boosts)

    @classmethod
    def read(cls, path: str | Path, *, keep_keys: Collection[str] = ()) -> QueryTemplate:
        try:
            return cls(msgspec.json.decode("".join(read_lines(path)), type=Json), keep_keys=keep_keys)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f'{path} is not a JSON search body: {error}. Put the placeholder in quotes: "{{{{query}}}}".'
            ) from error

    @classmethod
    def for_fields(cls, fields: Sequence[str]) -> QueryTemplate:
        if len(fields) == 1 and not set(fields[0]) & set("^*"):
            return cls({"query": {"match": {fields[0]: "{{query}}"}}})
        return cls({"query": {"multi_match": {"query": "{{query}}", "fields": list(fields)}}})

    def get_boost(self, field: str) -> float:
        return max((boost for name, boost in self.boosts.items() if fnmatchcase(field, name)), default=1.0)

    def fill(self, text: str, extra_clauses: Sequence[Json] = ()) -> Json:
        """Return the body for `text`. `extra_clauses` are alternatives to its first full-text clause."""
        pending = list(extra_clauses)

        def add_clauses(clause: Json, _: list[str]) -> Json:
            joined = {"bool": {"should": [clause, *pending]}} if pending else clause
            pending.clear()
            return joined

        body: Json = self._fill(self.body, text, add_clauses)
        return body

    def build_filter_query(self) -> Json:
        """Return a query for every document that some text could match: the template's filters alone."""

        def replace_text_clauses(node: Any) -> Any:
            if isinstance(node, list):
                return [replace_text_clauses(item) for item in node]
            if not isinstance(node, dict):
                return node
            if _get_searched_fields(node) or (
                node.keys() & _PHRASE_CLAUSES and PLACEHOLDER.search(str(node))
            ):
                return {"match_all": {}}
            return {k: v if k == "must_not" else replace_text_clauses(v) for k, v in node.items()}

        queries = [
            replace_text_clauses(self.body[key]) for key in ("query", "post_filter") if key in self.body
        ]
        return {"bool": {"filter": queries}}

    def _fill(self, node: Any, text: str, visit: Callable[[Json, list[str]], Json] | None) -> Any:
        if isinstance(node, str):
            return PLACEHOLDER.sub(lambda _: text, node)
        if isinstance(node, list):
            return [self._fill(item, text, visit) for item in node]
        if not isinstance(node, dict):
            return node
        filled = {
            key: self._fill(value, text, None if key in ("filter", "must_not", "negative") else visit)
            for key, value in node.items()
        }
        return visit(filled, fields) if visit and (fields := _get_searched_fields(node)) else filled

    def _record_boosts(self, clause: Json, fields: list[str]) -> Json:
        for field in fields:
            name, _, boost = str(field).partition("^")
            try:
                self.boosts.setdefault(name, float(boost or 1))
            except ValueError:
                raise InputError(f"The boost in {field!r} is not a number. Write it as in title^2.") from None
        return clause


def _get_searched_fields(node: Json) -> list[str]:
    """Return the fields in which a full-text clause searches for the placeholder."""
    for kind, options in node.items():
        if not isinstance(options, dict):
            continue
        if kind == "match":
            return [field for field, value in options.items() if PLACEHOLDER.search(str(value))]
        if kind in _MULTI_FIELD_CLAUSES and PLACEHOLDER.search(str(options.get("query"))):
            fields = options.get("fields") or options.get("default_field") or "*"
            return [fields] if isinstance(fields, str) else list(fields)
    return []
