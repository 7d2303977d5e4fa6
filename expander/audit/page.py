"""The HTML report: one file with inline SVG plots, no scripts and no external resources."""

import math
from collections import Counter
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from expander.audit import tables
from expander.audit.model import FLOOD_RATIO, TOP_HIT_COUNT, AuditReport, QueryAudit
from expander.audit.runner import DETAILED_QUERY_COUNT

_MAX_POINTS = 1_500
_MAX_TABLE_ROWS = 50


class ScatterPoint(NamedTuple):
    query: QueryAudit
    x: float
    y: float
    """Coordinates are from 0 to 1."""
    radius: float


class ScatterPlot(NamedTuple):
    points: list[ScatterPoint]
    ticks: list[tuple[int, float]]
    """Each hit count that the axes label, with its coordinate."""


def render_page(report: AuditReport) -> str:
    environment = Environment(
        loader=PackageLoader("expander.audit", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    queries = [query for query in report.queries if not query.error]
    return environment.get_template("page.html").render(
        report=report,
        summary_table=tables.build_summary_table(report),
        word_table=tables.build_word_table(report, _MAX_TABLE_ROWS),
        difference_table=report.comparison
        and tables.build_difference_table(report.comparison, _MAX_TABLE_ROWS),
        risky_queries=[query for query in report.queries[:DETAILED_QUERY_COUNT] if query.risk],
        scatter=_build_scatter_plot(queries),
        top_change_shares=_compute_top_change_shares(queries),
        list_flags=tables.list_flags,
        flood_ratio=FLOOD_RATIO,
    )


def _build_scatter_plot(queries: list[QueryAudit]) -> ScatterPlot:
    """Plot plain against expanded hit counts on logarithmic axes that include 0, the riskiest on top."""
    max_count = max(10, *(max(query.plain_hit_count, query.expanded_hit_count) for query in queries))
    max_frequency = max(10, *(query.frequency for query in queries))

    def scale_count(count: int) -> float:
        return math.log1p(count) / math.log1p(max_count)

    points = [
        ScatterPoint(
            q,
            scale_count(q.plain_hit_count),
            scale_count(q.expanded_hit_count),
            2 + 7 * math.sqrt(q.frequency / max_frequency),
        )
        for q in reversed(queries[:_MAX_POINTS])
    ]
    tick_counts = [0, *(10**exponent for exponent in range(len(str(max_count))))]
    return ScatterPlot(points, [(count, scale_count(count)) for count in tick_counts])


def _compute_top_change_shares(queries: list[QueryAudit]) -> list[float]:
    """Return the share of searches with 0, 1, and up to 10 new documents in the top ten."""
    frequencies: Counter[int] = Counter()
    for query in queries:
        frequencies[query.top_ten_change] += query.frequency
    return [frequencies[change] / frequencies.total() for change in range(TOP_HIT_COUNT + 1)]
