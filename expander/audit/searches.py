"""The searches of an audit. They only read, and are sent in `_msearch` batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from sys import intern
from typing import Any

from expander.audit.attribution import (
    SAMPLE_TITLE_COUNT,
    AttributionQuery,
    build_phrase_query,
    iter_nested_paths,
    read_title,
)
from expander.audit.measures import fill_measures
from expander.audit.model import TOP_HIT_COUNT, QueryAudit, TopHit
from expander.engine import Engine, EngineError
from expander.engine.client import create_engine_error, require_complete_response
from expander.errors import InputError
from expander.library import Expander
from expander.search.drivers import EngineSearcher
from expander.search.options import NO_OPTIONS, Options, split_options
from expander.storage.json_types import Json
from expander.storage.name_lists import TITLE_FIELDS, Names, split_names
from expander.storage.query_template import QueryTemplate


@dataclass(frozen=True)
class AuditSetup:
    """One configuration of Expander to audit."""

    name: str
    expander: Expander
    options: Options = NO_OPTIONS


class AuditSearcher:
    """Runs queries plain and under each set-up. It is thread-safe."""

    def __init__(
        self,
        engine: Engine,
        index: str,
        setups: Sequence[AuditSetup],
        template: QueryTemplate | None,
        fields: Names,
        title_field: str | None,
    ) -> None:
        self._engine = engine
        self._index = index
        self._searchers = [(EngineSearcher(s.expander, engine, fields=fields), s.options) for s in setups]
        searcher = self._searchers[0][0]
        self.scope = searcher.resolve_scope(index)
        mappings = searcher.resolve_metadata(index).mappings
        self._nested_paths = sorted(
            {path for m in mappings.values() for path in iter_nested_paths(m["mappings"])}
        )
        self._text_fields = text_fields = list(self.scope.fields.list_expandable_fields())
        if not text_fields:
            raise InputError(f"{index} has no text field to expand. Check --index and --fields.")
        self._template = template or QueryTemplate.for_fields(split_names(fields) or text_fields)
        mapped_fields = self.scope.fields.mapped or ()
        default_title = next((name for name in TITLE_FIELDS if name in mapped_fields), text_fields[0])
        self._title_field = title_field or self.scope.fields.get_source_path(default_title)

    def audit_batch(self, queries: Sequence[tuple[str, int]]) -> list[list[QueryAudit]]:
        """Return, for each set-up, the audit of each (text, frequency) pair."""
        bodies = [self._build_body(text) for text, _ in queries]
        plain_bodies = [split_options(body)[0] for body in bodies]
        plain_responses = self._engine.msearch(self._index, plain_bodies)
        audits_by_setup = []
        for searcher, options in self._searchers:
            audits = [QueryAudit(text=text, frequency=frequency) for text, frequency in queries]
            attributions = []
            results = searcher.search_batch(self._index, bodies, options)
            for audit, plain_body, plain, result in zip(
                audits, plain_bodies, plain_responses, results, strict=True
            ):
                expanded = result.response.decode() if result.response else {"error": "unreadable response"}
                if error := _describe_failure(plain) or _describe_failure(expanded):
                    audit.error = error
                    continue
                audit.outcome, plan = result.outcome, result.sent_plan
                audit.is_relaxed = bool(plan and plan.relaxations)
                audit.plain_hit_count, audit.plain_milliseconds, audit.plain_top_hits = _parse_hits(plain)
                audit.expanded_hit_count, audit.expanded_milliseconds, audit.expanded_top_hits = _parse_hits(
                    expanded
                )
                audit.new_hit_count = max(0, audit.expanded_hit_count - audit.plain_hit_count)
                if plan and "query" in plain_body and audit.expanded_hit_count != audit.plain_hit_count:
                    attributions.append(
                        (audit, AttributionQuery(plain_body, plan, self._title_field, self._nested_paths))
                    )
            self._attribute_new_hits(attributions)
            for audit in audits:
                fill_measures(audit)
            audits_by_setup.append(audits)
        return audits_by_setup

    def probe_replacements(self, replacements: Sequence[tuple[str, str]]) -> list[tuple[int, list[str]]]:
        """For each (text, synonym), count and sample the plain hits of `text` with that phrase."""
        overrides = {"size": SAMPLE_TITLE_COUNT, "_source": [self._title_field]}
        bodies = []
        for text, synonym in replacements:
            body = split_options(self._build_body(text))[0] | overrides
            filters: list[Any] = [build_phrase_query(synonym, self._text_fields, self._nested_paths)]
            filters += [body["post_filter"]] if "post_filter" in body else []
            bodies.append(body | {"post_filter": {"bool": {"filter": filters}}})
        return [
            (0, [])
            if _describe_failure(response)
            else (
                response["hits"]["total"]["value"],
                [read_title(hit, self._title_field) for hit in response["hits"]["hits"]],
            )
            for response in self._engine.msearch(self._index, bodies)
        ]

    def fill_titles(self, hits: Iterable[TopHit]) -> None:
        for batch in batched(hits, 500, strict=False):
            query = {"ids": {"values": list({hit.id for hit in batch})}}
            size = min(10_000, len(batch) * len(self.scope.indices))
            response = self._engine.search(
                self._index, {"query": query, "size": size, "_source": [self._title_field]}
            )
            titles = {
                (hit["_index"], hit["_id"]): read_title(hit, self._title_field)
                for hit in response["hits"]["hits"]
            }
            for hit in batch:
                hit.title = titles.get(hit.key, "")

    def _build_body(self, text: str) -> Json:
        return self._template.fill(text) | {"size": TOP_HIT_COUNT, "track_total_hits": True, "_source": False}

    def _attribute_new_hits(self, attributions: Sequence[tuple[QueryAudit, AttributionQuery]]) -> None:
        responses = self._engine.msearch(self._index, [query.body for _, query in attributions])
        for (audit, query), response in zip(attributions, responses, strict=True):
            if not _describe_failure(response):
                # A rule may also remove hits, so there can be more new hits than the totals differ by.
                audit.new_hit_count = max(audit.new_hit_count, response["hits"]["total"]["value"])
                audit.hit_groups = query.parse_groups(response)


def _describe_failure(response: Json) -> str:
    """Return why a search failed or is incomplete, or an empty string."""
    if "error" in response:
        return str(create_engine_error("the search", response.get("status", 500), response))
    try:
        require_complete_response(response)
    except EngineError as error:
        return str(error)
    return ""


def _parse_hits(response: Json) -> tuple[int, int, list[TopHit]]:
    hits = response["hits"]
    return (
        hits["total"]["value"],
        response["took"],
        [TopHit(intern(hit["_index"]), hit["_id"]) for hit in hits["hits"]],
    )
