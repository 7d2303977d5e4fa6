"""Running one method for one query, and reading its ranking."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

from msgspec import Struct
from msgspec.structs import replace

from expander.bench.report import AddedTerm
from expander.engine import Engine, EngineError
from expander.errors import InputError
from expander.storage.collection import Query
from expander.storage.json_types import Json
from expander.storage.judgments import get_hit_id
from expander.storage.trec import DocumentScores, sort_by_score

QUERY_ERROR_STATUSES = (400, 500)
"""Any other status is a failure of the cluster, not of the query, and ends the benchmark."""
SEARCH_PARAMETERS = {"allow_partial_search_results": False}


class Search(Struct, frozen=True):
    """A method's result that the benchmark sends to the engine."""

    body: Json
    added: Sequence[AddedTerm] = ()
    index: str | None = None
    """None is the testbed's index."""


class Ranking(Struct, frozen=True):
    """A method's result that is already ranked."""

    scores: DocumentScores
    added: Sequence[AddedTerm] = ()
    error: str = ""
    is_timed: bool = True
    """False if the ranking was computed earlier, so that the time of the call means nothing."""
    seconds: float = 0.0


type Method = Callable[[Query], Json | Search | Ranking]


@dataclass(frozen=True)
class MethodRunner:
    engine: Engine
    index: str
    depth: int
    id_field: str | None
    """The field that holds the judgments' ids, if they are not in `_id`."""

    def run_method(self, label: str, method: Method, query: Query) -> Ranking:
        """Return a method's ranking, timed with its rewriting and auxiliary queries."""
        start_time = time.perf_counter()
        try:
            match method(query):
                case Ranking() as ranking:
                    scores = dict(islice(sort_by_score(ranking.scores).items(), self.depth))
                    ranking = replace(ranking, scores=scores)
                case Search(body, added, index):
                    ranking = Ranking(self.search(body, index), added)
                case Mapping() as body if "hits" not in body:
                    ranking = Ranking(self.search(dict(body)))
                case other:
                    returned = "a search response" if isinstance(other, Mapping) else type(other).__name__
                    raise InputError(
                        f"The method {label!r} returned {returned} for the query {query.id!r}. Return a "
                        'search body such as {"query": {...}}, a Search, or a Ranking of scores by id.'
                    )
        except EngineError as error:
            if error.status not in QUERY_ERROR_STATUSES:
                raise
            ranking = Ranking({}, error=str(error))
        return replace(ranking, seconds=time.perf_counter() - start_time)

    def search(self, body: Json, index: str | None = None) -> DocumentScores:
        response = self.engine.search(index or self.index, self.prepare_body(body), SEARCH_PARAMETERS)
        return self.read_scores(response)

    def prepare_body(self, body: Json) -> Json:
        return body | {"size": self.depth, "_source": [self.id_field] if self.id_field else False}

    def read_scores(self, response: Json) -> DocumentScores:
        """Return the engine's scores, or descending ranks if its order is not by score."""
        scores: DocumentScores = {}
        # The engine breaks ties by storage order. Breaking them by id, as trec_eval does, is reproducible.
        for (score, _), hits in groupby(
            response["hits"]["hits"], lambda hit: (hit["_score"], hit.get("sort"))
        ):
            for document_id in sorted(map(self.get_document_id, hits), reverse=True):
                scores.setdefault(document_id, score or 0.0)
        if list(sort_by_score(scores)) == list(scores):
            return scores
        return {document_id: float(len(scores) - rank) for rank, document_id in enumerate(scores)}

    def get_document_id(self, hit: Json) -> str:
        return get_hit_id(hit, self.id_field)
