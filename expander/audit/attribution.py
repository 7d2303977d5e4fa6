"""Attributes a query's new hits to the added words that they contain."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, cast

from expander.audit.model import HitGroup
from expander.expansion.model import Addition
from expander.search.auxiliary_queries import build_auxiliary_request
from expander.search.rewriter import RewritePlan
from expander.search.steps import SearchTarget
from expander.storage.json_types import Json

SAMPLE_TITLE_COUNT = 3
_MAX_TITLE_LENGTH = 120
_MAX_ATTRIBUTED_WORDS = 100


def read_title(hit: Json, title_field: str) -> str:
    """Return the start of a hit's `title_field`, which may be a dotted path, or else the hit's id."""
    value: Any = hit.get("_source", {})
    for key in [title_field] if title_field in value else title_field.split("."):
        value = value[0] if isinstance(value, list) and value else value
        value = value.get(key) if isinstance(value, dict) else None
    value = value[0] if isinstance(value, list) and value else value
    text = " ".join(str(value or "")[: 4 * _MAX_TITLE_LENGTH].split()) or f"Document {hit['_id']}"
    return text if len(text) <= _MAX_TITLE_LENGTH else text[: _MAX_TITLE_LENGTH - 1] + "…"


def iter_nested_paths(mapping: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Yield the path of each `nested` field of an index's `mappings` object."""
    for name, field in mapping.get("properties", {}).items():
        if field.get("type") == "nested":
            yield prefix + name
        yield from iter_nested_paths(field, f"{prefix}{name}.")


def build_phrase_query(text: str, fields: Sequence[str], nested_paths: Sequence[str]) -> Json:
    """Return a query for the documents that have the phrase `text` in one of `fields`."""
    fields_by_path: dict[str, list[str]] = {}
    for field in fields:
        path = max((path for path in nested_paths if field.startswith(f"{path}.")), key=len, default="")
        fields_by_path.setdefault(path, []).append(field)
    clauses = []
    for path, names in fields_by_path.items():
        clause: Json = {"multi_match": {"query": text, "type": "phrase", "fields": names, "lenient": True}}
        clauses.append(
            {"nested": {"path": path, "query": clause, "ignore_unmapped": True}} if path else clause
        )
    return clauses[0] if len(clauses) == 1 else {"bool": {"should": clauses}}


class AttributionQuery:
    """One search over a query's new hits, with a filter bucket for each added word."""

    def __init__(
        self, plain_body: Json, plan: RewritePlan, title_field: str, nested_paths: Sequence[str]
    ) -> None:
        self._title_field = title_field
        additions = {
            (word.text.lower(), addition.text): addition
            for expansion in plan.expansions
            for word in expansion.iter_words()
            for addition in word.alternatives
        }
        self._additions: list[tuple[tuple[str, str], Addition]] = list(additions.items())[
            :_MAX_ATTRIBUTED_WORDS
        ]
        match_phrase = partial(build_phrase_query, fields=plan.fields, nested_paths=nested_paths)
        # Aggregations ignore `post_filter`, so both searches' post filters move into the query.
        plain_clauses = [plain_body[key] for key in ("query", "post_filter") if key in plain_body]
        new_hits = {
            "must": plan.body["query"],
            "filter": [plan.body["post_filter"]] if "post_filter" in plan.body else [],
            "must_not": {"bool": {"filter": plain_clauses}},
        }
        overrides: Json = {"query": {"bool": new_hits}, "size": 0, "track_total_hits": True}
        if self._additions:
            filters = [
                {"bool": {"filter": match_phrase(added), "must_not": match_phrase(typed)}}
                for (typed, added), _ in self._additions
            ]
            samples = {"top_hits": {"size": SAMPLE_TITLE_COUNT, "_source": [title_field]}}
            overrides["aggs"] = {"words": {"filters": {"filters": filters}, "aggs": {"samples": samples}}}
        self.body = cast(Json, build_auxiliary_request(SearchTarget(), plan.body, overrides).body)

    def parse_groups(self, response: Json) -> list[HitGroup]:
        """Return the non-empty groups, largest first. A hit with several added words is in each group."""
        buckets = response.get("aggregations", {}).get("words", {}).get("buckets", ())
        groups = [
            HitGroup(
                typed,
                added,
                addition.source,
                addition.reason,
                addition.literal,
                bucket["doc_count"],
                [read_title(hit, self._title_field) for hit in bucket["samples"]["hits"]["hits"]],
            )
            for ((typed, added), addition), bucket in zip(self._additions, buckets, strict=True)
            if bucket["doc_count"]
        ]
        return sorted(groups, key=lambda group: -group.hit_count)
