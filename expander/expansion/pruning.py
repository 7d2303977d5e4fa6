"""Query pruning: the strength that a clause needs, given the work that it causes in the engine.

The cost model is in `weights`, and was measured with `python -m benchmarks.engine_time`.
"""

from collections.abc import Sequence

from expander import weights
from expander.expansion.term_statistics import TermStatistics, TermStatisticsProvider


def compute_length_factor(word_count: int) -> float:
    """Return 1 for a short query, falling towards 0 as it grows."""
    return min(1.0, weights.SHORT_QUERY_LENGTH / max(word_count, 1))


def compute_size_factor(provider: TermStatisticsProvider | None) -> float:
    """Return 0 for a small index, where every clause is cheap, rising towards 1 as it grows."""
    return (
        provider.document_count / (provider.document_count + weights.COST_HALF_SATURATION)
        if provider
        else 0.0
    )


def estimate_clause_cost(provider: TermStatisticsProvider, scanned_count: int, *, is_phrase: bool) -> float:
    """Return the cost, in units of strength, of a clause for which the engine reads `scanned_count` sampled
    documents."""
    posting_count = scanned_count * provider.document_count / provider.sample_size
    posting_cost = weights.PHRASE_POSTING_COST if is_phrase else weights.WORD_POSTING_COST
    return weights.CLAUSE_COST * compute_size_factor(provider) + posting_count * posting_cost


def should_sum_alternatives(provider: TermStatisticsProvider | None, dfs: Sequence[int]) -> bool:
    """`dfs` are the sample's document frequencies of a query's content words."""
    if not provider or not 0 < len(dfs) <= weights.SHORT_QUERY_LENGTH:
        return False
    return max(dfs) * provider.document_count / provider.sample_size >= weights.MIN_SUMMED_POSTINGS


def compute_min_strength(
    provider: TermStatisticsProvider, statistics: TermStatistics, word_count: int, *, stands_in: bool
) -> float:
    """Return the strength that an addition needs.

    It is continuous in the index's size and the query's length.
    """
    cost = estimate_clause_cost(provider, statistics.scanned_count, is_phrase=" " in statistics.term)
    cost += stands_in * weights.STAND_IN_COST * compute_size_factor(provider)
    # A clause that matches nothing in the sample probably matches nothing in the index.
    cost *= 1 if statistics.df else weights.UNATTESTED_COST_FACTOR
    excess_length = 1 - compute_length_factor(word_count)
    return cost * (1 + excess_length) + weights.LONG_QUERY_MIN_STRENGTH * excess_length
