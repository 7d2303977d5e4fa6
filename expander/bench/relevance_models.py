"""The pseudo-relevance feedback peers, RM3 and Bo1."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from expander.bench.report import AddedTerm
from expander.bench.runner import MethodRunner, Search
from expander.dsl import Fields
from expander.errors import InputError
from expander.storage.json_types import Json
from expander.storage.query_template import QueryTemplate

_MAX_DOCUMENTS = 100
_MAX_TERMS = 200


@dataclass
class FeedbackStatistics:
    """The analyzed terms of a query and of its top documents."""

    query_terms: Counter[str] = field(default_factory=Counter)
    scores: list[float] = field(default_factory=list)
    document_terms: list[Counter[str]] = field(default_factory=list)
    fields_by_term: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    document_ratio: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """The share of the index's documents that contain each term."""
    mean_frequency: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """Each term's occurrences per document of the index."""
    index_size: int = 1


@dataclass(frozen=True)
class RM3:
    """Lavrenko and Croft's relevance model, interpolated with the query, as Anserini computes it."""

    document_count: int = 10
    term_count: int = 10
    query_weight: float = 0.5

    def __post_init__(self) -> None:
        if not (1 <= self.document_count <= _MAX_DOCUMENTS and 1 <= self.term_count <= _MAX_TERMS):
            raise InputError(
                f"RM3 takes 1 to {_MAX_DOCUMENTS} documents and 1 to {_MAX_TERMS} terms, "
                f"not {self.document_count} and {self.term_count}."
            )
        if not 0 < self.query_weight <= 1:
            raise InputError(f"RM3's query weight is {self.query_weight}. Use a value above 0 and up to 1.")

    def compute_weights(self, statistics: FeedbackStatistics) -> dict[str, float]:
        model: dict[str, float] = defaultdict(float)
        for score, counts in zip(statistics.scores, statistics.document_terms, strict=True):
            eligible = {
                term: count
                for term, count in counts.items()
                if 2 <= len(term) <= 20 and term.isalnum() and statistics.document_ratio[term] <= 0.1
            }
            for term, probability in _normalize_weights(_select_top(eligible, self.term_count)).items():
                model[term] += probability * score
        scale = statistics.query_terms.total() * (1 - self.query_weight) / self.query_weight
        return {
            term: p * scale for term, p in _normalize_weights(_select_top(model, self.term_count)).items()
        }


@dataclass(frozen=True)
class Bo1:
    """Amati's Bose-Einstein model, with Terrier's parameter-free weights."""

    document_count: int = 3
    term_count: int = 10

    def compute_weights(self, statistics: FeedbackStatistics) -> dict[str, float]:
        documents = statistics.document_terms
        counts = sum(documents, Counter())
        min_document_count = min(2, len(documents))
        informativeness = {
            term: _compute_information(count, statistics.mean_frequency[term])
            for term, count in counts.items()
            if statistics.mean_frequency[term]
            and (term in statistics.query_terms or sum(term in d for d in documents) >= min_document_count)
        }
        weights = _select_top(informativeness, self.term_count)
        if not weights:
            return {}
        top_count = counts[next(iter(weights))]
        upper_bound = _compute_information(top_count, top_count / statistics.index_size)
        scale = max(statistics.query_terms.values(), default=1) / upper_bound
        return {term: weight * scale for term, weight in weights.items()}


def build_feedback_search(
    model: RM3 | Bo1, runner: MethodRunner, template: QueryTemplate, fields: Fields, text: str
) -> Search:
    """Run the first pass, and return the second. An added term's weight is relative to a typed word's 1."""
    first_pass = template.fill(text) | {"size": model.document_count, "_source": False, "track_scores": True}
    hits = runner.engine.search(runner.index, first_pass)["hits"]["hits"]
    statistics = _fetch_statistics(runner, hits, fields, text) if hits else FeedbackStatistics()
    weights = model.compute_weights(statistics)
    clauses = []
    for term, weight in weights.items():
        queries = [
            {"term": {name: {"value": term, "boost": weight * template.get_boost(name)}}}
            for name in sorted(statistics.fields_by_term[term])
        ]
        clauses.append({"dis_max": {"queries": queries}})
    added = [AddedTerm("", term, weight, "feedback") for term, weight in weights.items()]
    return Search(template.fill(text, clauses), added)


def _fetch_statistics(
    runner: MethodRunner, hits: Sequence[Json], fields: Fields, text: str
) -> FeedbackStatistics:
    """Read term vectors, which the engine computes from `_source` if the index stores none."""
    statistics = FeedbackStatistics()
    field_names = sorted(fields.list_expandable_fields())
    if not field_names:
        return statistics
    options = {"fields": field_names, "term_statistics": True, "positions": False, "offsets": False}
    requests = [
        {"_index": hit["_index"], "_id": hit["_id"], **options}
        | ({"routing": hit["_routing"]} if "_routing" in hit else {})
        for hit in hits
    ]
    # An artificial document analyzes the query with the `read` privilege, where `_analyze` needs `manage`.
    query_document = {fields.get_source_path(field_names[0]): text}
    requests.append(
        {"_index": hits[0]["_index"], "doc": query_document, **options, "fields": field_names[:1]}
    )
    *documents, query = runner.engine.request("POST", "/_mtermvectors", {"docs": requests})["docs"]
    query_terms = query.get("term_vectors", {}).get(field_names[0], {}).get("terms", {})
    statistics.query_terms.update({term: entry["term_freq"] for term, entry in query_terms.items()})
    for hit, document in zip(hits, documents, strict=True):
        counts: Counter[str] = Counter()
        for name, vector in document.get("term_vectors", {}).items():
            size = max(1, vector["field_statistics"]["doc_count"])
            statistics.index_size = max(statistics.index_size, size)
            for term, entry in vector["terms"].items():
                counts[term] += entry["term_freq"]
                ratio = entry.get("doc_freq", 0) / size
                statistics.document_ratio[term] = max(statistics.document_ratio[term], ratio)
                if name not in statistics.fields_by_term[term]:
                    statistics.fields_by_term[term].add(name)
                    statistics.mean_frequency[term] += entry.get("ttf", 0) / size
        statistics.scores.append(hit["_score"] or 1.0)
        statistics.document_terms.append(counts)
    return statistics


def _compute_information(count: float, mean_frequency: float) -> float:
    return count * math.log2((1 + mean_frequency) / mean_frequency) + math.log2(1 + mean_frequency)


def _select_top(weights: Mapping[str, float], count: int) -> dict[str, float]:
    return dict(sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:count])


def _normalize_weights(weights: dict[str, float]) -> dict[str, float]:
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}
