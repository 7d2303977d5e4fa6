"""The records of an audit. They are also its JSON output."""

from msgspec import Struct

TOP_HIT_COUNT = 10
FLOOD_RATIO = 3
MIN_FLOOD_HITS = 10


def is_flood(plain_hit_count: int, new_hit_count: int) -> bool:
    """Test whether new hits multiply a non-empty result by `FLOOD_RATIO` or more."""
    return plain_hit_count > 0 and new_hit_count >= max(MIN_FLOOD_HITS, (FLOOD_RATIO - 1) * plain_hit_count)


class TopHit(Struct, gc=False):
    index: str
    id: str
    title: str = ""
    """Fetched only for the queries that the HTML page shows."""

    @property
    def key(self) -> tuple[str, str]:
        return self.index, self.id


class HitGroup(Struct):
    """The new hits of one query that contain `added` and not `typed`."""

    typed: str
    added: str
    source: str
    reason: str
    is_literal: bool
    """`added` is another form or spelling of `typed`, or comes from a rule."""
    hit_count: int
    titles: list[str]


class QueryAudit(Struct, kw_only=True):
    text: str
    frequency: int
    plain_hit_count: int = 0
    expanded_hit_count: int = 0
    new_hit_count: int = 0
    """Expanded hits that the plain search does not match."""
    top_ten_change: int = 0
    """Documents of the expanded top ten that are not in the plain top ten."""
    is_rescued: bool = False
    is_flooded: bool = False
    risk: float = 0.0
    plain_milliseconds: int = 0
    expanded_milliseconds: int = 0
    outcome: str = "error"
    """expanded, unchanged, fallback or error."""
    error: str = ""
    is_relaxed: bool = False
    hit_groups: list[HitGroup] = []
    plain_top_hits: list[TopHit] = []
    expanded_top_hits: list[TopHit] = []


class WordAudit(Struct):
    """One added word, over all queries in which it brings new hits."""

    typed: str
    added: str
    reason: str
    frequency: int
    query_count: int
    mean_hit_count: float
    flooded_frequency: int
    titles: list[str]


class AuditSummary(Struct, kw_only=True):
    """Shares, means and percentiles are weighted by frequency, and exclude queries with an error."""

    query_count: int
    search_count: int
    error_count: int
    expanded_share: float
    fallback_share: float
    relaxed_share: float
    plain_empty_share: float
    expanded_empty_share: float
    rescued_share: float
    flooded_share: float
    reduced_share: float
    top_ten_changed_share: float
    mean_top_ten_change: float
    plain_mean_hit_count: float
    expanded_mean_hit_count: float
    plain_median_hit_count: float
    expanded_median_hit_count: float
    plain_mean_milliseconds: float
    expanded_mean_milliseconds: float
    plain_p95_milliseconds: float
    expanded_p95_milliseconds: float


class SuggestedRule(Struct):
    kind: str
    """block or synonym."""
    rule: str
    frequency: int
    evidence: list[str]


class SetupDifference(Struct):
    """A query for which two set-ups return different results."""

    text: str
    frequency: int
    plain_hit_count: int
    expanded_hit_count: int
    compared_hit_count: int
    top_ten_change: int
    removed_words: list[str]
    """Added words that bring new hits only under the first set-up."""
    added_words: list[str]


class SetupComparison(Struct):
    setup: str
    summary: AuditSummary
    differences: list[SetupDifference]
    queries: list[QueryAudit]


class AuditReport(Struct, kw_only=True):
    index: str
    setup: str
    notes: list[str]
    summary: AuditSummary
    words: list[WordAudit]
    suggested_rules: list[SuggestedRule]
    comparison: SetupComparison | None = None
    queries: list[QueryAudit]
    """The riskiest first."""
