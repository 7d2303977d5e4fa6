"""The results of a benchmark, as records, table rows and files."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from expander.bench.page import render_report
from expander.storage import trec

SUMMARY_COLUMNS = ("method", "mean change", "worst", "helped/hurt")


class AddedTerm(Struct, frozen=True, gc=False):
    word: str
    """The typed word, or empty if the term is for the whole query."""
    text: str
    weight: float
    source: str


class Loss(Struct, frozen=True):
    """A query that a method ranks worse than the baseline, by the first measure."""

    id: str
    text: str
    before: float
    after: float
    added: Sequence[AddedTerm]


class Result(Struct, frozen=True):
    """One method on one collection. Measures are means over all queries. An empty result scores 0."""

    method: str
    ndcg: float
    """nDCG@10."""
    map: float
    recall: float
    """Recall@100."""
    judged: float
    """The share of the top ten that has a judgment. The other hits count as not relevant."""
    measures: dict[str, float]
    """The chosen measures. `change`, `helped`, `hurt`, `p_value` and `per_query` refer to the first."""
    empty: int
    failed: int
    """Searches that the engine rejected. Like the proxy, Expander's methods then send the original."""
    median_ms: float | None
    """None for a run that was read from a file."""
    p95_ms: float | None
    change: float | None
    """Relative to the baseline. None if the baseline scores 0."""
    helped: int
    hurt: int
    p_value: float | None
    """Of a paired t-test against the baseline, with Holm's correction. None for the baseline itself."""
    per_query: dict[str, float]
    worst: list[Loss]
    run: dict[str, trec.DocumentScores]
    """The ranked documents and their scores, by query id."""

    def format_row(self) -> list[str]:
        """Return the cells under `Comparison.columns`."""
        primary, *others = (f"{value:.4f}" for value in self.measures.values())
        comparison = ["", "", ""]
        if self.p_value is not None:
            p_value = "<.001" if self.p_value < 0.001 else f"{self.p_value:.3f}"
            comparison = [_format_change(self.change), p_value, f"{self.helped}/{self.hurt}"]
        milliseconds = "" if self.median_ms is None else f"{self.median_ms:.1f}"
        return [self.method, primary, *comparison, *others, str(self.empty), milliseconds]


class Comparison(Struct, frozen=True):
    """Every method on one collection. `comparison["rm3"]` is that method's result."""

    collection: str
    queries: dict[str, str]
    """Texts by id."""
    grades: dict[str, dict[str, int]]
    template: dict[str, Any]
    depth: int
    baseline: str
    measures: list[str]
    results: list[Result]
    """The baseline's comes first."""
    notes: list[str]

    def __getitem__(self, method: str) -> Result:
        return {result.method: result for result in self.results}[method]

    @property
    def columns(self) -> list[str]:
        return ["method", self.measures[0], "change", "p", "helped/hurt", *self.measures[1:], "empty", "ms"]


class MethodSummary(Struct, frozen=True):
    """One method over all collections, weighted equally."""

    method: str
    mean_change: float
    worst_change: float
    helped: int
    hurt: int

    def format_row(self) -> list[str]:
        """Return the cells under `SUMMARY_COLUMNS`."""
        changes = map(_format_change, (self.mean_change, self.worst_change))
        return [self.method, *changes, f"{self.helped}/{self.hurt}"]


class Report(Struct, frozen=True):
    engine: str
    collections: list[Comparison]

    @property
    def summary(self) -> list[MethodSummary]:
        results_by_method: dict[str, list[Result]] = {}
        for comparison in self.collections:
            for result in comparison.results[1:]:
                results_by_method.setdefault(result.method, []).append(result)
        return [
            MethodSummary(
                method,
                fmean(changes),
                min(changes),
                sum(result.helped for result in results),
                sum(result.hurt for result in results),
            )
            for method, results in results_by_method.items()
            if (changes := [result.change for result in results if result.change is not None])
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON data, without the runs and grades, which `write` saves in TREC's formats."""
        data: dict[str, Any] = msgspec.to_builtins(self)
        for comparison in data["collections"]:
            del comparison["grades"]
            for result in comparison["results"]:
                del result["run"]
        return data | {"summary": msgspec.to_builtins(self.summary)}

    def write(self, output_directory: str | Path) -> None:
        """Write report.html, report.json, and each collection's TREC runs with their qrels."""
        directory = Path(output_directory)
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "report.html").write_text(render_report(self, SUMMARY_COLUMNS), encoding="utf-8")
        (directory / "report.json").write_bytes(msgspec.json.format(msgspec.json.encode(self.to_dict())))
        for comparison in self.collections:
            run_directory = directory / "runs" / quote(comparison.collection, safe="+")
            run_directory.mkdir(parents=True, exist_ok=True)
            trec.write_qrels(run_directory / "judged.qrels", comparison.grades)
            for result in comparison.results:
                path = run_directory / f"{quote(result.method, safe='+')}.run"
                trec.write_run(path, result.method, result.run)


def _format_change(change: float | None) -> str:
    return "" if change is None else f"{change:+.1%}"
