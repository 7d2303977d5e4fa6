"""Evaluating rankings with ir-measures, and comparing each method with the baseline."""

import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import ir_measures
lazy from scipy.special import stdtr

from expander.bench.report import Comparison, Loss, Result
from expander.bench.runner import Ranking
from expander.errors import InputError
from expander.storage.collection import Collection
from expander.storage.json_types import Json
from expander.storage.judgments import Judgments
from expander.storage.name_lists import Names

DEFAULT_MEASURES = ("nDCG@10", "MAP", "R@100")
_JUDGED = "Judged@10"
_MEASURE = re.compile(r"(\w+)(?:\(rel=([1-9]\d*)\))?(?:@([1-9]\d*))?", re.ASCII)
_MAX_LOSSES = 10
_TOLERANCE = 1e-9

type QueryScores = NDArray[np.float64]
"""One measure's value for each query."""


def parse_measures(names: Names, min_grade: int, grade_scale: int = 1) -> dict[str, Any]:
    """Return ir-measures' objects by name. `min_grade` is the `rel` of those that set none."""
    if not find_spec("ir_measures"):
        raise InputError("Benchmarks need the `bench` extra. Run: pip install 'expander[bench]'")
    if min_grade < 1:
        raise InputError(f"The lowest relevant grade is {min_grade}. Use 1 or more.")
    # `ir_measures.parse_measure` uses `ast.Num`, which Python has removed.
    registry = {name.lower(): measure for name, measure in ir_measures.measures.registry.items()}
    measures = {}
    for name in re.findall(r"[^\s,]+", names) if isinstance(names, str) else names or DEFAULT_MEASURES:
        match = _MEASURE.fullmatch(str(name))
        if measure := match and registry.get(match[1].lower()):
            parameters = {measure.AT_PARAM: int(match[3])} if match[3] else {}
            if match[2] or (
                "rel" in measure.SUPPORTED_PARAMS and measure.SUPPORTED_PARAMS["rel"].default == 1
            ):
                parameters["rel"] = int(match[2] or min_grade) * grade_scale
            measure = measure(**parameters)
        if not (measure and _is_supported(measure)):
            raise InputError(
                f"Cannot compute the measure {name!r}. Write measures as ir-measures does, "
                "such as nDCG@10, P@5, RR, MAP, Bpref or R(rel=2)@100."
            )
        measures[str(name)] = measure
    return measures or parse_measures(DEFAULT_MEASURES, min_grade, grade_scale)


def compare_rankings(
    collection: Collection,
    rankings: Mapping[str, Sequence[Ranking]],
    template: Json,
    depth: int,
    *,
    measure_names: Names = None,
    min_grade: int = 1,
    notes: Sequence[str] = (),
) -> Comparison:
    """Compare methods by the first measure. `rankings` has one for each query, for the baseline first."""
    grades, grade_scale = _scale_to_integers(collection.judgments)
    chosen_measures = parse_measures(measure_names, min_grade, grade_scale)
    measures = parse_measures((*DEFAULT_MEASURES, _JUDGED), min_grade, grade_scale) | chosen_measures
    texts = {query.id: query.text for query in collection.queries}
    query_ids = list(texts)
    scores = {method: _compute_measures(measures, grades, query_ids, run) for method, run in rankings.items()}
    primary = next(iter(chosen_measures))
    baseline, *other_methods = rankings
    before = scores[baseline][primary]
    p_values = correct_holm({m: run_paired_t_test(scores[m][primary] - before) for m in other_methods})
    results = []
    for method, run in rankings.items():
        after = scores[method][primary]
        gains = after - before
        means = {name: float(values.mean()) for name, values in scores[method].items()}
        milliseconds = [1000 * ranking.seconds for ranking in run if ranking.is_timed]
        losses = [
            Loss(query_ids[row], texts[query_ids[row]], float(before[row]), float(after[row]), run[row].added)
            for row in np.argsort(gains, kind="stable")[:_MAX_LOSSES]
            if gains[row] < -_TOLERANCE
        ]
        results.append(
            Result(
                method=method,
                ndcg=means["nDCG@10"],
                map=means["MAP"],
                recall=means["R@100"],
                judged=means[_JUDGED],
                measures={name: means[name] for name in chosen_measures},
                empty=sum(not ranking.scores for ranking in run),
                failed=sum(bool(ranking.error) for ranking in run),
                median_ms=float(np.median(milliseconds)) if milliseconds else None,
                p95_ms=float(np.percentile(milliseconds, 95)) if milliseconds else None,
                change=float(gains.sum() / before.sum()) if before.any() else None,
                helped=int((gains > _TOLERANCE).sum()),
                hurt=int((gains < -_TOLERANCE).sum()),
                p_value=p_values.get(method),
                per_query=dict(zip(query_ids, after.tolist(), strict=True)),
                worst=losses,
                run={query_id: ranking.scores for query_id, ranking in zip(query_ids, run, strict=True)},
            )
        )
    all_notes = [*notes, *_list_warnings(rankings, results)]
    return Comparison(
        collection.name, texts, grades, template, depth, baseline, list(chosen_measures), results, all_notes
    )


def run_paired_t_test(differences: QueryScores) -> float:
    """Return the two-sided p-value."""
    if len(differences) < 2 or np.abs(differences).max() < _TOLERANCE:
        return 1.0
    standard_error = max(differences.std(ddof=1) / np.sqrt(len(differences)), _TOLERANCE**2)
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / standard_error))


def correct_holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Apply Holm's step-down correction for multiple comparisons."""
    corrected, lower_bound = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[name] = lower_bound = max(lower_bound, min(1.0, (len(p_values) - rank) * p_values[name]))
    return corrected


def _is_supported(measure: Any) -> bool:
    try:
        ir_measures.calc_aggregate([measure], {"1": {"a": 1}}, {"1": {"a": 1.0}})
    except Exception:  # Its providers signal bad parameters by assertions and by several other types.
        return False
    return True


def _scale_to_integers(judgments: Judgments) -> tuple[dict[str, dict[str, int]], int]:
    """Return integer grades, which trec_eval needs, and their scale. Scaling leaves nDCG unchanged."""
    scale = 100 if any(grade % 1 for grades in judgments.values() for grade in grades.values()) else 1
    scaled = {
        query_id: {document_id: round(grade * scale) for document_id, grade in grades.items()}
        for query_id, grades in judgments.items()
    }
    return scaled, scale


def _compute_measures(
    measures: Mapping[str, Any],
    grades: dict[str, dict[str, int]],
    query_ids: Sequence[str],
    rankings: Sequence[Ranking],
) -> dict[str, QueryScores]:
    # Ranks stand in for scores, because ir-measures' providers differ in how they break ties.
    run = {
        query_id: {document_id: float(-rank) for rank, document_id in enumerate(ranking.scores)}
        for query_id, ranking in zip(query_ids, rankings, strict=True)
        if ranking.scores
    }
    metrics = ir_measures.iter_calc(set(measures.values()), grades, run)
    values = {(metric.measure, metric.query_id): metric.value for metric in metrics}
    return {
        name: np.array([values.get((measure, query_id), 0.0) for query_id in query_ids], np.float64)
        for name, measure in measures.items()
    }


def _list_warnings(rankings: Mapping[str, Sequence[Ranking]], results: Sequence[Result]) -> list[str]:
    warnings = [
        f"{method}: {len(errors)} searches failed. {errors[0]}"
        for method, run in rankings.items()
        if (errors := [ranking.error for ranking in run if ranking.error])
    ]
    plain = next(result for result in results if result.method == "plain")
    hit_id = next((document_id for ranking in rankings["plain"] for document_id in ranking.scores), None)
    min_judged = min(result.judged for result in results)
    if hit_id is None:
        warnings.append("The plain search finds nothing. Check the names of the fields.")
    elif not any(result.judged for result in results):
        warnings.append(f"No top hit has a judgment. Hits have ids like {hit_id!r}: check --id-field.")
    elif plain.judged > 0.8 and min_judged < plain.judged - 0.1:
        warnings.append(
            f"{plain.judged:.0%} of plain's top hits are judged, but only {min_judged:.0%} of another "
            "method's. Unjudged hits count as not relevant, so rate the new ones before you trust a loss."
        )
    return warnings
