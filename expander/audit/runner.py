"""Runs an audit with bounded concurrency, and assembles its report."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from expander.audit import measures
from expander.audit.model import AuditReport, QueryAudit, SetupComparison
from expander.audit.searches import AuditSearcher, AuditSetup
from expander.audit.suggestions import suggest_blocks, suggest_synonyms
from expander.engine import Engine, EngineError
from expander.errors import InputError
from expander.storage.name_lists import Names
from expander.storage.progress import Progress, ignore_progress
from expander.storage.query_template import QueryTemplate

BATCH_SIZE = 20
DEFAULT_CONCURRENCY = 3
DETAILED_QUERY_COUNT = 100
MAX_QUERIES = 200_000


def audit_queries(
    frequencies: Counter[str],
    engine: Engine,
    index: str,
    setups: Sequence[AuditSetup],
    *,
    template: QueryTemplate | None = None,
    fields: Names = None,
    title_field: str | None = None,
    concurrency: int = DEFAULT_CONCURRENCY,
    progress: Progress = ignore_progress,
) -> AuditReport:
    """Audit the first of `setups`, and compare it with the second if there is one."""
    if len(frequencies) > MAX_QUERIES:
        raise InputError(
            f"The log has {len(frequencies):,} distinct queries; the limit is {MAX_QUERIES:,}. "
            "Audit the most frequent with --limit."
        )
    searcher = AuditSearcher(engine, index, setups, template, fields, title_field)
    queries, *compared = _run_batches(frequencies, searcher, len(setups), concurrency, progress)
    progress("Suggesting rules", 0, None)
    report = AuditReport(
        index=index,
        setup=setups[0].name,
        notes=_list_notes(queries, searcher),
        summary=measures.summarize_queries(queries),
        words=measures.summarize_words(queries),
        suggested_rules=suggest_blocks(queries) + suggest_synonyms(queries, setups[0], searcher),
        queries=measures.sort_by_risk(queries),
    )
    if compared:
        report.comparison = SetupComparison(
            setups[1].name,
            measures.summarize_queries(compared[0]),
            measures.list_differences(queries, compared[0]),
            measures.sort_by_risk(compared[0]),
        )
    detailed_queries = report.queries[:DETAILED_QUERY_COUNT]
    searcher.fill_titles(hit for q in detailed_queries for hit in (*q.plain_top_hits, *q.expanded_top_hits))
    return report


def _run_batches(
    frequencies: Counter[str], searcher: AuditSearcher, setup_count: int, concurrency: int, progress: Progress
) -> list[list[QueryAudit]]:
    """Return each set-up's audits. Fail early if no query of the first batch succeeds."""
    audits_by_setup: list[list[QueryAudit]] = [[] for _ in range(setup_count)]
    batches = batched(frequencies.most_common(), BATCH_SIZE, strict=False)
    with ThreadPoolExecutor(concurrency) as executor:
        for batch_audits in executor.map(searcher.audit_batch, batches, buffersize=concurrency):
            for audits, new_audits in zip(audits_by_setup, batch_audits, strict=True):
                if not audits and all(audit.error for audit in new_audits):
                    raise EngineError(f"{new_audits[0].error} Check the query template.")
                audits += new_audits
            progress("Running queries", len(audits_by_setup[0]), len(frequencies))
    return audits_by_setup


def _list_notes(queries: Sequence[QueryAudit], searcher: AuditSearcher) -> list[str]:
    notes = []
    if not searcher.scope.profile:
        notes.append(searcher.scope.profile_note or "No profile covers the index. Run `expander tune`.")
    if failed := [query for query in queries if query.error]:
        notes.append(
            f"Failed queries are left out of the measures: {len(failed):,}. "
            f"“{failed[0].text[:80]}”: {failed[0].error}"
        )
    if not any(query.outcome == "expanded" for query in queries):
        notes.append("No query was expanded. Check the mode, and that --fields names the template's fields.")
    return notes
