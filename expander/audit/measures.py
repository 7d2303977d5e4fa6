"""The measures of an audit: for one query, for each added word, for the log, and between two set-ups."""

from collections.abc import Callable, Sequence

import numpy as np

from expander.audit.model import (
    TOP_HIT_COUNT,
    AuditSummary,
    HitGroup,
    QueryAudit,
    SetupDifference,
    TopHit,
    WordAudit,
    is_flood,
)

_RESCUE_RISK = 0.25
"""A rescued query had no results to lose, but all of its hits depend on added words."""


def count_top_changes(before: Sequence[TopHit], after: Sequence[TopHit]) -> int:
    """Count the hits of `after` that are not in `before`."""
    return len({hit.key for hit in after} - {hit.key for hit in before})


def fill_measures(query: QueryAudit) -> None:
    """Derive the flags and the risk of `query` from its hit counts and top hits."""
    query.top_ten_change = count_top_changes(query.plain_top_hits, query.expanded_top_hits)
    query.is_rescued = query.plain_hit_count == 0 < query.expanded_hit_count
    query.is_flooded = is_flood(query.plain_hit_count, query.new_hit_count)
    if query.plain_top_hits:
        displaced_share = count_top_changes(query.expanded_top_hits, query.plain_top_hits) / len(
            query.plain_top_hits
        )
        new_share = query.new_hit_count / max(1, query.expanded_hit_count)
        query.risk = round(query.frequency * (displaced_share + new_share), 3)
    elif query.is_rescued:
        query.risk = query.frequency * _RESCUE_RISK


def sort_by_risk(queries: Sequence[QueryAudit]) -> list[QueryAudit]:
    return sorted(
        queries, key=lambda query: (not query.is_flooded, -query.risk, -query.frequency, query.text)
    )


def summarize_queries(queries: Sequence[QueryAudit]) -> AuditSummary:
    """At least one of `queries` must have no error."""
    valid_queries = [query for query in queries if not query.error]
    weights = np.array([query.frequency for query in valid_queries], dtype=float)

    def compute_mean(get_value: Callable[[QueryAudit], float]) -> float:
        return float(np.average([get_value(query) for query in valid_queries], weights=weights))

    def compute_quantile(get_value: Callable[[QueryAudit], float], quantile: float) -> float:
        values = [get_value(query) for query in valid_queries]
        return float(np.quantile(values, quantile, weights=weights, method="inverted_cdf"))

    return AuditSummary(
        query_count=len(queries),
        search_count=sum(query.frequency for query in queries),
        error_count=len(queries) - len(valid_queries),
        expanded_share=compute_mean(lambda q: q.outcome == "expanded"),
        fallback_share=compute_mean(lambda q: q.outcome == "fallback"),
        relaxed_share=compute_mean(lambda q: q.is_relaxed),
        plain_empty_share=compute_mean(lambda q: q.plain_hit_count == 0),
        expanded_empty_share=compute_mean(lambda q: q.expanded_hit_count == 0),
        rescued_share=compute_mean(lambda q: q.is_rescued),
        flooded_share=compute_mean(lambda q: q.is_flooded),
        reduced_share=compute_mean(lambda q: q.expanded_hit_count < q.plain_hit_count),
        top_ten_changed_share=compute_mean(lambda q: q.top_ten_change > 0),
        mean_top_ten_change=compute_mean(lambda q: q.top_ten_change),
        plain_mean_hit_count=compute_mean(lambda q: q.plain_hit_count),
        expanded_mean_hit_count=compute_mean(lambda q: q.expanded_hit_count),
        plain_median_hit_count=compute_quantile(lambda q: q.plain_hit_count, 0.5),
        expanded_median_hit_count=compute_quantile(lambda q: q.expanded_hit_count, 0.5),
        plain_mean_milliseconds=compute_mean(lambda q: q.plain_milliseconds),
        expanded_mean_milliseconds=compute_mean(lambda q: q.expanded_milliseconds),
        plain_p95_milliseconds=compute_quantile(lambda q: q.plain_milliseconds, 0.95),
        expanded_p95_milliseconds=compute_quantile(lambda q: q.expanded_milliseconds, 0.95),
    )


def group_by_word(queries: Sequence[QueryAudit]) -> dict[tuple[str, str], list[tuple[QueryAudit, HitGroup]]]:
    """Map each (typed, added) pair to its queries and hit groups, the most frequent query first."""
    occurrences: dict[tuple[str, str], list[tuple[QueryAudit, HitGroup]]] = {}
    for query in sorted(queries, key=lambda query: -query.frequency):
        for group in query.hit_groups:
            occurrences.setdefault((group.typed, group.added), []).append((query, group))
    return occurrences


def summarize_words(queries: Sequence[QueryAudit]) -> list[WordAudit]:
    """Return the added words in descending order of new hits times frequency."""
    words = []
    for (typed, added), pairs in group_by_word(queries).items():
        frequency = sum(query.frequency for query, _ in pairs)
        mean_hit_count = sum(query.frequency * group.hit_count for query, group in pairs) / frequency
        flooded_frequency = sum(
            q.frequency for q, group in pairs if is_flood(q.plain_hit_count, group.hit_count)
        )
        first_group = pairs[0][1]
        words.append(
            WordAudit(
                typed,
                added,
                first_group.reason,
                frequency,
                len(pairs),
                mean_hit_count,
                flooded_frequency,
                first_group.titles,
            )
        )
    return sorted(words, key=lambda word: -word.frequency * word.mean_hit_count)


def list_differences(
    queries: Sequence[QueryAudit], compared_queries: Sequence[QueryAudit]
) -> list[SetupDifference]:
    """Return the queries whose hit count or top ten differ, the largest weighted difference first."""
    differences = []
    for first, second in zip(queries, compared_queries, strict=True):
        top_ten_change = count_top_changes(first.expanded_top_hits, second.expanded_top_hits)
        if not (first.error or second.error) and (
            top_ten_change or first.expanded_hit_count != second.expanded_hit_count
        ):
            first_words, second_words = ({group.added for group in q.hit_groups} for q in (first, second))
            differences.append(
                SetupDifference(
                    first.text,
                    first.frequency,
                    first.plain_hit_count,
                    first.expanded_hit_count,
                    second.expanded_hit_count,
                    top_ten_change,
                    sorted(first_words - second_words),
                    sorted(second_words - first_words),
                )
            )
    return sorted(differences, key=_compute_difference_size, reverse=True)


def _compute_difference_size(difference: SetupDifference) -> float:
    low, high = sorted((difference.expanded_hit_count, difference.compared_hit_count))
    return difference.frequency * (difference.top_ten_change / TOP_HIT_COUNT + (high - low) / max(1, high))
