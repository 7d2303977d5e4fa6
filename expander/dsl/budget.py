"""The clause budget. Engines reject more than 1,024 clauses, and each word in each field is one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from expander.dsl.tree import ClauseNode
from expander.expansion.model import Addition, Expansion, TextQuery, Word

_MAX_COPIES = 14
"""An upper bound on how often a rewrite repeats one typed or added word."""
_BISECTION_TOLERANCE = 1 / 8

type Expansions = dict[TextQuery, Expansion]


class _RankedAddition(NamedTuple):
    """An addition's place in the order of pruning. The smallest is kept first."""

    is_trailing: bool
    priority: tuple[bool, bool, int, float]
    rank: int
    """Its index among its word's additions. Among equals every word keeps its best."""
    number: int
    """Its index among all the additions of the search."""
    min_clause_count: int


def is_within_budget(
    clauses: Sequence[ClauseNode], expansions: Expansions, original_count: int, max_clauses: int
) -> bool:
    """Return True if no shape could exceed `max_clauses`, which saves counting most rewrites' clauses."""
    clause_count = original_count
    for node in clauses:
        for group, query in node.text_queries:
            expansion = expansions[query]
            addition_count = len(expansion.context)
            for word in expansion.iter_words():
                addition_count += len(word.additions) * (len(word.parts) or 1)
            clause_count += addition_count * group.field_count
    return clause_count * _MAX_COPIES <= max_clauses


def prune_to_budget(
    clauses: Sequence[ClauseNode],
    expansions: Expansions,
    available_count: int,
    fits_budget: Callable[[Expansions], bool],
) -> tuple[Expansions, int] | None:
    """Drop the weakest additions until `fits_budget` holds. Return the rest and the number dropped.

    Return None if the rewrite does not fit with none. `fits_budget` builds the rewrite, and never receives
    more than `available_count` clauses' worth of additions. Trailing additions get only what the others
    leave, so a sorted list and a list ordered by score keep the same others.
    """
    field_counts = dict.fromkeys(expansions, 0)
    for node in clauses:
        for group, query in node.text_queries:
            field_counts[query] += group.field_count
    ranked = sorted(_iter_ranked_additions(expansions, field_counts))
    max_count = 0
    for addition in ranked:
        available_count -= addition.min_clause_count
        max_count += available_count >= 0

    def keep_strongest(kept_count: int) -> Expansions:
        if kept_count == len(ranked):
            return expansions
        return _keep_additions(expansions, {addition.number for addition in ranked[:kept_count]})

    def find_kept_count(low: int, high: int) -> int:
        """Bisect for a count that fits and is close to the largest. Return `low` if none above it does."""
        if high <= low or fits_budget(keep_strongest(high)):
            return max(low, high)
        # In a long text, the first addition alone may not fit, since it brings a copy of the whole text.
        if low < 1 < high:
            low, high = (1, high) if fits_budget(keep_strongest(1)) else (low, 1)
        while high - low > max(1, low * _BISECTION_TOLERANCE):
            middle = (low + high) // 2
            low, high = (middle, high) if fits_budget(keep_strongest(middle)) else (low, middle)
        return low

    leading_count = sum(not addition.is_trailing for addition in ranked)
    kept_count = find_kept_count(-1, min(leading_count, max_count))
    if kept_count == leading_count:
        kept_count = find_kept_count(kept_count, max_count)
    return (keep_strongest(kept_count), len(ranked) - kept_count) if kept_count >= 0 else None


def _iter_ranked_additions(
    expansions: Expansions, field_counts: dict[TextQuery, int]
) -> Iterator[_RankedAddition]:
    numbers = count()
    for query, expansion in expansions.items():
        for additions in [*(word.additions for word in expansion.iter_words()), expansion.context]:
            ranks = {False: count(), True: count()}
            for addition in additions:
                role = 0 if addition.scored else ("equivalent", "related", "context").index(addition.role)
                priority = (not addition.literal, not addition.scored, role, -addition.weight)
                rank = next(ranks[addition.trailing])
                yield _RankedAddition(addition.trailing, priority, rank, next(numbers), field_counts[query])


def _keep_additions(expansions: Expansions, kept_numbers: set[int]) -> Expansions:
    numbers = count()

    def filter_additions(additions: tuple[Addition, ...]) -> tuple[Addition, ...]:
        return tuple([addition for addition in additions if next(numbers) in kept_numbers])

    def filter_word(word: Word) -> Word:
        if not word.additions and not word.parts:
            return word
        return replace(
            word, additions=filter_additions(word.additions), parts=tuple(map(filter_word, word.parts))
        )

    return {
        query: replace(
            expansion,
            words=tuple(map(filter_word, expansion.words)),
            context=filter_additions(expansion.context),
        )
        for query, expansion in expansions.items()
    }
