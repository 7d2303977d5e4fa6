"""The names of the search methods that a benchmark compares."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from expander.bench.runner import Method, Ranking
from expander.errors import InputError
from expander.expansion.model import MODES, Mode
from expander.storage import trec
from expander.storage.collection import Collection
from expander.storage.name_lists import split_names

type MethodSelection = str | Sequence[str] | Mapping[str, str | Method]
"""Method names, or a mapping from labels to names and functions."""

SYNONYM_FILTER_METHODS = ("synonym_graph", "export")
RELEVANCE_MODEL_METHODS = ("rm3", "bo1")
HYBRID_METHODS = ("hybrid_rrf", "hybrid_minmax")
PEER_METHODS = ("plain", "native", *SYNONYM_FILTER_METHODS, *RELEVANCE_MODEL_METHODS, *HYBRID_METHODS)
MONOLINGUAL_METHODS = (
    "plain",
    *SYNONYM_FILTER_METHODS,
    *RELEVANCE_MODEL_METHODS,
    *HYBRID_METHODS,
    "balanced",
    "precise+profile",
    "balanced+profile",
    "broad+profile",
    "balanced+profile+feedback",
)
CROSS_LINGUAL_METHODS = ("plain", "native", "balanced", "balanced+profile", "balanced+profile+feedback")


class ExpanderMethod(NamedTuple):
    mode: Mode
    uses_profile: bool
    uses_feedback: bool


def parse_expander_method(name: str) -> ExpanderMethod:
    """Parse the name of one of Expander's own methods, such as `balanced+profile`."""
    mode_name, *suffixes = name.split("+")
    for mode in MODES:
        if mode == mode_name and set(suffixes) <= {"profile", "feedback"}:
            return ExpanderMethod(mode, "profile" in suffixes, "feedback" in suffixes)
    raise InputError(
        f"Unknown method {name!r}. Use {', '.join(PEER_METHODS)}, or a mode ({', '.join(MODES[1:])}) "
        "followed by any of +profile and +feedback."
    )


def label_methods(methods: MethodSelection) -> dict[str, str | Method]:
    """Validate `methods`, and return them by label."""
    if isinstance(methods, Mapping):
        labeled = list(methods.items())
    else:
        labeled = [(name, name) for name in (split_names(methods) if isinstance(methods, str) else methods)]
    for label, method in labeled:
        if not isinstance(label, str) or not (isinstance(method, str) or callable(method)):
            raise InputError(
                f"Cannot use {method!r} as a method. Pass names, or a dict from labels to names and "
                'functions, as in {"mine": function}.'
            )
        if isinstance(method, str) and method not in PEER_METHODS:
            parse_expander_method(method)
    return dict(labeled)


def read_run_method(path: Path, collection: Collection) -> Method:
    """Return a method that answers from a TREC run. A query that the run lacks has no hits."""
    run = trec.read_run(path)
    if not any(query.id in run for query in collection.queries):
        raise InputError(
            f"The run {path} answers none of the queries of {collection.name}. They have ids like "
            f"{collection.queries[0].id!r}, and the run has {list(islice(run, 3))}."
        )
    escaped_ids = {
        trec.escape_id(document_id): document_id
        for grades in collection.judgments.values()
        for document_id in grades
    }
    return lambda query: Ranking(
        {escaped_ids.get(key, key): score for key, score in run.get(query.id, {}).items()}, is_timed=False
    )
