"""Auxiliary queries: small searches derived from the caller's, which see only what the caller's may see.

They are built by removal. Every body key and URL parameter is kept unless it is known to affect only the
presentation of results, so an unknown restriction either applies or makes the engine reject the query.
"""

from expander.dsl import URL_QUERY_PARAMETERS
from expander.dsl.queries import remove_inner_hits
from expander.search.steps import EngineRequest, SearchTarget
from expander.storage.json_types import Json

_PRESENTATION_KEYS = frozenset(
    """_source aggregations aggs collapse docvalue_fields explain fields from highlight
    include_named_queries_score profile rescore script_fields search_after seq_no_primary_term size sort stats
    stored_fields suggest track_scores track_total_hits verbose_pipeline version""".split()  # noqa: SIM905
)
_PRESENTATION_PARAMETERS = frozenset(
    """_source_exclude_vectors _source_excludes _source_includes error_trace filter_path format human pretty
    rest_total_hits_as_int scroll suggest_field suggest_mode suggest_size suggest_text typed_keys""".split()  # noqa: SIM905
)
_ENDPOINT_PARAMETERS = frozenset(
    """all_shards index indices keep_alive keep_on_completion max_concurrent_searches min_score rewrite
    wait_for_completion_timeout""".split()  # noqa: SIM905
)
"""Those that `_search` does not accept. `index` and `min_score` are already in the path and the body."""
_DROPPED_PARAMETERS = (
    _PRESENTATION_KEYS | _PRESENTATION_PARAMETERS | _ENDPOINT_PARAMETERS | URL_QUERY_PARAMETERS
)


def build_auxiliary_request(target: SearchTarget, body: Json, overrides: Json) -> EngineRequest:
    """Return a search with the restrictions of `target` and `body`, and with `overrides` as body keys."""
    restrictions = {
        key: remove_inner_hits(value) for key, value in body.items() if key not in _PRESENTATION_KEYS
    }
    parameters = {
        name: value
        for name, value in target.parameters.items()
        if name not in _DROPPED_PARAMETERS and name not in overrides
    }
    return EngineRequest(
        "auxiliary",
        SearchTarget(target.index, "_search", parameters),
        restrictions | {"track_total_hits": False} | overrides,
    )
