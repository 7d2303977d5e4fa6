"""The tables that the terminal output and the HTML page share."""

from typing import NamedTuple

from expander.audit.model import AuditReport, AuditSummary, QueryAudit, SetupComparison


class ReportTable(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


_SUMMARY_ROWS = (
    ("Searches with no hits", "{:.1%}", "plain_empty_share", "expanded_empty_share"),
    ("Empty results rescued", "{:.1%}", None, "rescued_share"),
    ("Flooded searches", "{:.1%}", None, "flooded_share"),
    ("Searches with fewer hits", "{:.1%}", None, "reduced_share"),
    ("Hits, median", "{:,.0f}", "plain_median_hit_count", "expanded_median_hit_count"),
    ("Hits, mean", "{:,.1f}", "plain_mean_hit_count", "expanded_mean_hit_count"),
    ("Searches whose top ten changed", "{:.1%}", None, "top_ten_changed_share"),
    ("New documents in the top ten, mean", "{:.2f}", None, "mean_top_ten_change"),
    ("Engine time, mean", "{:,.1f} ms", "plain_mean_milliseconds", "expanded_mean_milliseconds"),
    ("Engine time, 95th percentile", "{:,.0f} ms", "plain_p95_milliseconds", "expanded_p95_milliseconds"),
    ("Searches rewritten", "{:.1%}", None, "expanded_share"),
    ("Searches relaxed", "{:.1%}", None, "relaxed_share"),
    ("Fallbacks to the original", "{:.1%}", None, "fallback_share"),
)
"""Each row's label, number format, and fields of `AuditSummary` for the plain and the expanded search."""


def build_summary_table(report: AuditReport) -> ReportTable:
    summaries: list[AuditSummary] = [report.summary]
    columns = ["Weighted by frequency", "Plain", report.setup]
    if report.comparison:
        summaries.append(report.comparison.summary)
        columns.append(report.comparison.setup)
    rows = [
        [
            label,
            number_format.format(getattr(report.summary, plain_field)) if plain_field else "",
            *(number_format.format(getattr(summary, expanded_field)) for summary in summaries),
        ]
        for label, number_format, plain_field, expanded_field in _SUMMARY_ROWS
    ]
    summary = report.summary
    title = f"{summary.search_count:,} searches, {summary.query_count:,} distinct, on {report.index}"
    return ReportTable(title, columns, rows)


def list_flags(query: QueryAudit) -> list[str]:
    flags = {
        "flooded": query.is_flooded,
        "rescued": query.is_rescued,
        "relaxed": query.is_relaxed,
        "fewer hits": query.expanded_hit_count < query.plain_hit_count,
        "fallback": query.outcome == "fallback",
    }
    return [flag for flag, is_set in flags.items() if is_set]


def build_query_table(report: AuditReport, row_count: int) -> ReportTable:
    rows = [
        [
            query.text,
            *_format_counts(
                query.frequency, query.plain_hit_count, query.expanded_hit_count, query.top_ten_change
            ),
            ", ".join(list_flags(query)),
            ", ".join(f"{group.added} {group.hit_count:,}" for group in query.hit_groups[:3]),
        ]
        for query in report.queries[:row_count]
        if query.risk
    ]
    columns = ["Query", "Searches", "Plain", "Expanded", "New in top ten", "Flags", "New hits by word"]
    return ReportTable("Riskiest queries", columns, rows)


def build_word_table(report: AuditReport, row_count: int) -> ReportTable:
    rows = [
        [
            f"{word.typed} → {word.added}",
            *_format_counts(word.frequency, round(word.mean_hit_count), word.flooded_frequency),
            word.reason,
            word.titles[0],
        ]
        for word in report.words[:row_count]
    ]
    columns = ["Word", "Searches", "New hits", "Floods", "Reason", "Sample title"]
    return ReportTable("Words that add the most hits", columns, rows)


def build_difference_table(comparison: SetupComparison, row_count: int) -> ReportTable:
    rows = [
        [
            item.text,
            *_format_counts(
                item.frequency,
                item.plain_hit_count,
                item.expanded_hit_count,
                item.compared_hit_count,
                item.top_ten_change,
            ),
            ", ".join(
                [*(f"+{word}" for word in item.added_words), *(f"-{word}" for word in item.removed_words)]
            ),
        ]
        for item in comparison.differences[:row_count]
    ]
    title = f"Queries that differ under {comparison.setup}: {len(comparison.differences):,}"
    return ReportTable(
        title, ["Query", "Searches", "Plain", "First", "Second", "New in top ten", "Words"], rows
    )


def _format_counts(*counts: int) -> list[str]:
    return [f"{count:,}" for count in counts]
