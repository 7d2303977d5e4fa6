"""`tune --judgments`: fitting a few ranking weights to the user's relevance judgments."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from expander.dsl import Fields, rewrite_body
from expander.dsl.model import Rewrite
from expander.dsl.queries import MAX_TRAILING_SCORE
from expander.encoder import Encoder, ModelSource, load_encoder
from expander.engine import Engine
from expander.engine.client import create_engine_error
from expander.errors import InputError, LimitError
from expander.expansion.pipeline import ExpansionPipeline
from expander.lexicon import Lexicon
from expander.lexicon.first_use import open_lexicon
from expander.profile import Profile
from expander.rules import RuleSet
from expander.search.feedback import list_text_paths, read_hit_text
from expander.search.reranking import (
    WINDOW_SIZE,
    WindowFeatures,
    compute_boosts,
    extract_window_features,
)
from expander.search.rewriter import MAX_CLAUSES
from expander.storage.collection import Collection
from expander.storage.home import find_home
from expander.storage.json_types import Json
from expander.storage.judgments import get_hit_id
from expander.storage.progress import Progress, ignore_progress
from expander.weights import DEFAULT_WEIGHTS, FeedbackWeights

MIN_QUERIES = 10
MAX_QUERIES = 500
_FOLD_COUNT = 5
_CUTOFF = 10
_DISCOUNTS = 1 / np.log2(np.arange(_CUTOFF) + 2)
_ONE_PASS_STEPS = {
    "term.burstiness": 0.3,
    "term.title_affinity": 0.2,
    "candidate.bias": 1.5,
    "phrase.bias": 1.5,
}
"""The fitted one-pass weights, each with the distance from its default at which it is tried."""
_FEEDBACK_FACTORS = (0.0, 0.5, 1.5, 2.5)

type Scores = NDArray[np.float64]
type WeightValues = dict[str, float]


class StageResult(Struct, frozen=True):
    """The mean nDCG@10 of one stage. Each query is scored with weights that were fitted without it."""

    name: str
    default_ndcg: float
    fitted_ndcg: float
    is_kept: bool


class JudgmentFit(Struct, frozen=True):
    weights: WeightValues
    """The weights that differ from the defaults, for `profile.about.weights`."""
    query_count: int
    stages: tuple[StageResult, ...]

    def format_lines(self) -> list[str]:
        return [
            f"nDCG@10 on held-out queries ({self.query_count} queries, {_FOLD_COUNT} folds):",
            *(
                f"  {stage.name}: {stage.default_ndcg:.4f} with the default weights, {stage.fitted_ndcg:.4f} "
                f"fitted. The {'fitted' if stage.is_kept else 'default'} weights are kept."
                for stage in self.stages
            ),
        ]


class JudgedWindow(NamedTuple):
    features: WindowFeatures | None
    """None if there is nothing to re-rank."""
    gains: Scores
    """Each hit's grade, divided by the query's ideal DCG."""


def fit_weights(
    engine: Engine,
    index: str,
    profile: Profile,
    collection: Collection,
    *,
    home: str | os.PathLike[str] | None = None,
    model: ModelSource = None,
    id_field: str | None = None,
    progress: Progress = ignore_progress,
) -> JudgmentFit:
    """Fit the one-pass weights, then feedback's. Keep each stage's only if they win on held-out queries."""
    check_query_count(collection)
    lexicon, encoder = open_lexicon(find_home(home)), load_encoder(model, home)
    evaluator = Evaluator(engine, index, profile, collection.sample(MAX_QUERIES), lexicon, encoder, id_field)
    query_count = len(evaluator.collection.queries)
    folds = np.random.default_rng(0).permutation(query_count) % _FOLD_COUNT

    def evaluate_one_pass(values: WeightValues) -> Scores:
        progress("Fitting weights to the judgments", 0, None)
        return evaluator.evaluate_one_pass(values)

    defaults = DEFAULT_WEIGHTS.to_dict()
    grid = {name: (defaults[name] - step, defaults[name] + step) for name, step in _ONE_PASS_STEPS.items()}
    weights, one_pass = _fit_stage("one pass", evaluate_one_pass, grid, folds)
    if not evaluator.judged_hit_count:
        raise InputError(
            f"No top hit in {index} has a judgment. If the judgments name documents by a field and not by "
            "`_id`, give it with --id-field."
        )
    if not evaluator.vectors:
        return JudgmentFit(weights, query_count, (one_pass,))
    windows = evaluator.fetch_windows(weights)
    feedback_weights, feedback = _fit_stage(
        "feedback", lambda values: evaluate_feedback(windows, values), build_feedback_grid(), folds
    )
    return JudgmentFit(weights | feedback_weights, query_count, (one_pass, feedback))


def check_query_count(collection: Collection) -> None:
    if len(collection.queries) < MIN_QUERIES:
        raise InputError(
            f"{collection.name} has {len(collection.queries)} judged queries. Cross-validation needs at "
            f"least {MIN_QUERIES}, and 50 or more give a reliable result."
        )


def build_feedback_grid() -> dict[str, Sequence[float]]:
    return {
        name: [f * value for f in _FEEDBACK_FACTORS] for name, value in FeedbackWeights().to_dict().items()
    }


def evaluate_feedback(windows: Sequence[JudgedWindow], values: WeightValues) -> Scores:
    """Return each query's nDCG@10 after re-ranking, without a request to the engine."""
    weights, scores = FeedbackWeights().override(values), []
    for features, gains in windows:
        order = np.arange(len(gains))
        if features:
            new_scores = features.relative_scores + compute_boosts(features, weights)
            order[: len(new_scores)] = np.argsort(-new_scores, kind="stable")
        scores.append(_sum_discounted(gains[order]))
    return np.array(scores)


def fit_coordinates(
    evaluate: Callable[[WeightValues], Scores], grid: Mapping[str, Sequence[float]], rows: NDArray[np.bool_]
) -> WeightValues:
    """Run one sweep of coordinate ascent on `rows`, and return the weights that it changed.

    A change must gain more than its standard error, which keeps noise from moving a weight.
    """
    values: WeightValues = {}
    for name, candidates in grid.items():
        trials = [values | {name: round(candidate, 4)} for candidate in candidates]
        best_trial = max(trials, key=lambda trial: evaluate(trial)[rows].mean())
        gains = (evaluate(best_trial) - evaluate(values))[rows]
        if gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)):
            values = best_trial
    return values


class Evaluator:
    """Runs the judged queries as a `multi_match` over the profile's fields."""

    def __init__(
        self,
        engine: Engine,
        index: str,
        profile: Profile,
        collection: Collection,
        lexicon: Lexicon,
        encoder: Encoder | None,
        id_field: str | None = None,
    ) -> None:
        self._engine, self._index, self.collection = engine, index, collection
        self._id_field = None if id_field == "_id" else id_field
        about = profile.about
        self._field_names = [
            f for f in about.fields if about.field_languages.get(f) in (None, about.language)
        ]
        self._fields = Fields(self._field_names, engine.get_mappings(index))
        language = lexicon.get_vocabulary(about.language).language
        self._pipeline_factory = partial(
            ExpansionPipeline, lexicon, language, language, profile, RuleSet(), encoder
        )
        context = self._pipeline_factory().context
        self._base_weights, self.vectors = context.weights, context.document_vectors
        self.judged_hit_count = 0

    def evaluate_one_pass(self, values: WeightValues) -> Scores:
        """Return each query's nDCG@10."""
        hit_lists = self._fetch_hits(self._rewrite_queries(self._create_pipeline(values)), _CUTOFF)
        return np.array([_sum_discounted(self._get_gains(row, hits)) for row, hits in enumerate(hit_lists)])

    def fetch_windows(self, values: WeightValues) -> list[JudgedWindow]:
        pipeline = self._create_pipeline(values)
        rewrites, windows = self._rewrite_queries(pipeline), []
        hit_lists = self._fetch_hits(rewrites, WINDOW_SIZE, list_text_paths(self._fields, self._field_names))
        for row, (rewrite, hits) in enumerate(zip(rewrites, hit_lists, strict=True)):
            features = None
            scores = [hit["_score"] for hit in hits if hit["_score"] > MAX_TRAILING_SCORE]
            if scores and rewrite.expansions:
                texts = [read_hit_text(hit) for hit in hits[: len(scores)]]
                features = extract_window_features(pipeline, rewrite.expansions[0], scores, texts)
            windows.append(JudgedWindow(features, self._get_gains(row, hits)))
        return windows

    def _create_pipeline(self, values: WeightValues) -> ExpansionPipeline:
        return self._pipeline_factory(model_weights=self._base_weights.override(values))

    def _rewrite_queries(self, pipeline: ExpansionPipeline) -> list[Rewrite]:
        rewrites = []
        for query in self.collection.queries:
            body = {"query": {"multi_match": {"query": query.text, "fields": self._field_names}}}
            try:
                rewrite = rewrite_body(
                    body,
                    self._fields,
                    lambda text: pipeline.expand(text, "balanced"),
                    max_clauses=MAX_CLAUSES,
                )
            except LimitError:
                rewrite = Rewrite(body)
            rewrites.append(rewrite)
        return rewrites

    def _fetch_hits(
        self, rewrites: Sequence[Rewrite], size: int, text_paths: Sequence[str] = ()
    ) -> list[list[Json]]:
        paths = [*text_paths, self._id_field] if self._id_field else text_paths
        options = {"size": size, "_source": paths or False, "track_total_hits": False}
        responses = self._engine.msearch(self._index, [rewrite.body | options for rewrite in rewrites])
        for query, response in zip(self.collection.queries, responses, strict=True):
            if "error" in response:
                raise create_engine_error(f"the query {query.text[:60]!r}", response["status"], response)
        return [response["hits"]["hits"] for response in responses]

    def _get_gains(self, row: int, hits: Sequence[Json]) -> Scores:
        grades = self.collection.judgments[self.collection.queries[row].id]
        document_ids = [get_hit_id(hit, self._id_field) for hit in hits]
        self.judged_hit_count += len(grades.keys() & document_ids)
        # Several hits may share one value of `id_field`. Only the first counts.
        remaining = dict(grades)
        gains = np.array([remaining.pop(document_id, 0.0) for document_id in document_ids]).clip(0)
        return gains / (_sum_discounted(np.sort(list(grades.values()))[::-1].clip(0)) or 1.0)


def _fit_stage(
    name: str,
    evaluate: Callable[[WeightValues], Scores],
    grid: Mapping[str, Sequence[float]],
    folds: NDArray[np.int64],
) -> tuple[WeightValues, StageResult]:
    evaluate_items = cache(lambda items: evaluate(dict(items)))

    def evaluate_cached(values: WeightValues) -> Scores:
        return evaluate_items(tuple(values.items()))

    default_scores = evaluate_cached({})
    held_out_scores = np.zeros(len(folds))
    for fold in range(_FOLD_COUNT):
        values = fit_coordinates(evaluate_cached, grid, folds != fold)
        held_out_scores[folds == fold] = evaluate_cached(values)[folds == fold]
    is_better = held_out_scores.mean() > default_scores.mean()
    values = fit_coordinates(evaluate_cached, grid, folds >= 0) if is_better else {}
    return values, StageResult(
        name, float(default_scores.mean()), float(held_out_scores.mean()), bool(values)
    )


def _sum_discounted(gains: Scores) -> float:
    return float(gains[:_CUTOFF] @ _DISCOUNTS[: len(gains)])
