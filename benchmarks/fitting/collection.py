"""A test collection in the simulator, with its profile and its judged queries."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.common import get_data_path
from benchmarks.fitting.simulator import SimulatedIndex
from expander.bench import read_collection
from expander.bench.indices import JOINED_FIELD, join_fields
from expander.encoder import Encoder
from expander.expansion.model import TextQuery
from expander.expansion.pipeline import ExpansionPipeline
from expander.lexicon import Lexicon
from expander.profile import ProfileRegistry
from expander.rules import RuleSet
from expander.tuner import tune_documents
from expander.weights import Weights

_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


class JudgedQuery(NamedTuple):
    query: TextQuery
    grades: dict[int, int]
    """By document number."""
    ideal_dcg: float

    def compute_ndcg(self, scores: NDArray[np.float32]) -> float:
        hits = np.flatnonzero((scores >= np.partition(scores, -10)[-10]) & (scores > 0))
        ranking = hits[np.argsort(-scores[hits], kind="stable")[:10]]
        grades = [self.grades.get(number, 0) for number in ranking.tolist()]
        return float(np.dot(grades, _DISCOUNTS[: len(grades)])) / self.ideal_dcg


class SimulatedCollection:
    """`train` holds the train and dev queries, or the test queries if there are no others."""

    def __init__(self, name: str, lexicon: Lexicon, encoder: Encoder | None, max_queries: int) -> None:
        self.name, self._lexicon, self._encoder = name, lexicon, encoder
        directory = get_data_path("retrieval", name)
        documents = {key: join_fields(document) for key, document in read_collection(directory).documents()}
        self.index = SimulatedIndex(document[JOINED_FIELD] for document in documents.values())
        self._numbers = {key: number for number, key in enumerate(documents)}
        home, profile_name = lexicon.path.parent, f"fit-{name}"
        self.profile = (
            ProfileRegistry(home).get(profile_name)
            or tune_documents(
                profile_name,
                documents.values(),
                home=home,
                fields=[JOINED_FIELD],
                language="en",
                model=encoder or "none",
            ).profile
        )
        self.test = self._read_queries(directory, "test", max_queries)
        splits = [split for split in ("dev", "train") if (directory / "qrels" / f"{split}.tsv").exists()]
        self.train = [
            query
            for split in splits
            for query in self._read_queries(directory, split, max_queries // len(splits))
        ] or self.test

    def create_pipeline(self, weights: Weights) -> ExpansionPipeline:
        return ExpansionPipeline(
            self._lexicon, "en", "en", self.profile, RuleSet(), self._encoder, model_weights=weights
        )

    def evaluate(self, weights: Weights | None) -> NDArray[np.float64]:
        """Return each test query's nDCG@10 through the whole pipeline, or for the plain query."""
        if weights is None:
            return np.array([item.compute_ndcg(self.index.match(item.query.text)) for item in self.test])
        pipeline = self.create_pipeline(weights)
        return np.array(
            [
                item.compute_ndcg(self.index.search(pipeline.expand(item.query, "balanced")))
                for item in self.test
            ]
        )

    def _read_queries(self, directory: Path, split: str, max_queries: int) -> list[JudgedQuery]:
        collection, queries = read_collection(directory, split=split).sample(max_queries), []
        for query in collection.queries:
            grades = {key: grade for key, grade in collection.judgments[query.id].items() if grade > 0}
            if ideal_grades := sorted(grades.values(), reverse=True)[:10]:
                numbered_grades = {
                    self._numbers[key]: grade for key, grade in grades.items() if key in self._numbers
                }
                ideal_dcg = float(np.dot(ideal_grades, _DISCOUNTS[: len(ideal_grades)]))
                queries.append(
                    JudgedQuery(TextQuery(query.text, "en", stemmed=True), numbered_grades, ideal_dcg)
                )
        return queries
