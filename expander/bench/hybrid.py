"""The hybrid search peer: the plain search fused with exact nearest neighbors under the same encoder."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import batched

import numpy as np

from expander.bench.runner import MethodRunner
from expander.encoder import Encoder
from expander.prose.field_classifier import iter_texts
from expander.storage.json_types import Json
from expander.storage.progress import Progress, track_progress
from expander.storage.trec import DocumentScores, sort_by_score

_RRF_RANK_CONSTANT = 60
"""From Cormack, Clarke and Buettcher (2009), and the default of both engines."""
_BATCH_SIZE = 1000


class VectorIndex:
    """The vectors of every document that passes `filter_query`, in memory."""

    def __init__(
        self,
        runner: MethodRunner,
        encoder: Encoder,
        filter_query: Json,
        source_fields: Sequence[str],
        progress: Progress,
    ) -> None:
        self._encoder, self._depth = encoder, runner.depth
        self._document_ids: list[str] = []
        id_fields = [runner.id_field] if runner.id_field else []
        body = {"query": filter_query, "size": _BATCH_SIZE, "_source": [*source_fields, *id_fields]}
        hits = track_progress(runner.engine.scroll(runner.index, body), "Encoding documents", None, progress)
        blocks = [np.empty((0, encoder.dimension), np.float32)]
        for batch in batched(hits, _BATCH_SIZE, strict=False):
            self._document_ids += map(runner.get_document_id, batch)
            texts = [
                " ".join(text for path, text in iter_texts(hit.get("_source")) if path not in id_fields)
                for hit in batch
            ]
            blocks.append(encoder.encode_batch(texts))
        self._vectors = np.concatenate(blocks)

    def search(self, text: str) -> DocumentScores:
        similarities = self._vectors @ self._encoder.encode(text)
        rows = np.argsort(-similarities, kind="stable")[: self._depth]
        return sort_by_score({self._document_ids[row]: float(similarities[row]) for row in rows})


def compute_reciprocal_ranks(scores: DocumentScores) -> DocumentScores:
    return {document_id: 1 / (_RRF_RANK_CONSTANT + rank) for rank, document_id in enumerate(scores, 1)}


def normalize_min_max(scores: DocumentScores) -> DocumentScores:
    low, high = min(scores.values(), default=0.0), max(scores.values(), default=0.0)
    return {key: (score - low) / (high - low) if high > low else 1.0 for key, score in scores.items()}


NORMALIZERS: dict[str, Callable[[DocumentScores], DocumentScores]] = {
    "hybrid_rrf": compute_reciprocal_ranks,
    "hybrid_minmax": normalize_min_max,
}


def fuse_rankings(method_name: str, *rankings: DocumentScores) -> DocumentScores:
    """Sum the rankings' normalized scores, with equal weights."""
    fused: DocumentScores = defaultdict(float)
    for ranking in rankings:
        for document_id, score in NORMALIZERS[method_name](ranking).items():
            fused[document_id] += score
    return sort_by_score(fused)
