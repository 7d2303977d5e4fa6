"""Encoding a sample's documents, and fitting term vectors to them by ridge regression."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from expander.encoder import Encoder, Vectors, normalize_vectors
from expander.profile.model import MIN_DOCUMENT_FREQUENCY
from expander.profile.vectors import compute_bm25_weights
from expander.storage.progress import Progress, ignore_progress
from expander.tuner.corpus import Corpus, count_documents

TOKEN_BUDGET = 650_000
"""The number of document tokens to encode. A budget in tokens, unlike a timeout, gives the same profile on
every machine."""
MAX_DOCUMENT_TOKENS = 128
_MAX_TERMS = 30_000
_RIDGE_PENALTY = 120.0
"""For rows whose norm is the mean norm of the documents' BM25 weights."""
_SOLVER_STEPS = 8
_BATCH_SIZE = 4096


class FittedVectors(NamedTuple):
    """What `ProfileVectors` reads."""

    term_rows: dict[str, int]
    arrays: dict[str, NDArray[Any]]

    def compute_direction(self, numbers: NDArray[np.integer]) -> Vectors:
        """Return the unit mean vector of the documents with these `numbers` in the shuffled order."""
        return normalize_vectors(
            self.arrays["document_scales"][numbers] @ self.arrays["document_vectors"][numbers]
        )


def encode_documents(
    corpus: Corpus, encoder: Encoder, token_budget: int = TOKEN_BUDGET, progress: Progress = ignore_progress
) -> Vectors:
    """Encode `corpus.excerpts` in order, until `token_budget` is spent."""
    sequences = []
    for excerpt in corpus.excerpts:
        if token_budget <= 0:
            break
        sequences.append(encoder.tokenize(excerpt, MAX_DOCUMENT_TOKENS))
        token_budget -= len(sequences[-1])
    return encoder.encode_tokens(sequences, progress)


def fit_vectors(corpus: Corpus, encoded: Vectors) -> FittedVectors:
    """Fit term vectors to the `encoded` documents, and project the rest of the sample with them."""
    counts = corpus.term_counts[corpus.shuffled_documents]
    encoded_frequencies = count_documents(counts[: len(encoded)]) * corpus.is_content_term
    terms = np.argsort(-encoded_frequencies, kind="stable")[:_MAX_TERMS]
    terms = np.sort(terms[encoded_frequencies[terms] >= MIN_DOCUMENT_FREQUENCY])
    counts = counts[:, terms]
    idfs = np.log((corpus.documents + 1) / (count_documents(counts) + 0.5)).astype(np.float32)
    lengths = counts.sum(axis=1)
    mean_length = max(float(lengths.mean()), 1.0)

    features, mean_norm = _build_features(counts[: len(encoded)], idfs, mean_length)
    term_vectors, intercept = _solve_ridge(features, encoded, _RIDGE_PENALTY / mean_norm**2)
    batches = [quantize_rows(encoded)]
    for start in range(len(encoded), corpus.documents, _BATCH_SIZE):
        features, _ = _build_features(counts[start : start + _BATCH_SIZE], idfs, mean_length)
        batches.append(quantize_rows(normalize_vectors(features @ term_vectors + intercept)))
    document_vectors, document_scales = map(np.concatenate, zip(*batches, strict=True))
    quantized_terms, term_scales = quantize_rows(term_vectors)
    arrays = {
        "document_vectors": document_vectors,
        "document_scales": document_scales,
        "term_vectors": quantized_terms,
        "term_scales": term_scales,
        "term_idfs": idfs,
        "intercept": intercept,
        "mean_vector": np.sum([scales @ rows for rows, scales in batches], axis=0) / corpus.documents,
        "mean_length": np.array([mean_length]),
    }
    return FittedVectors({corpus.terms[term]: row for row, term in enumerate(terms.tolist())}, arrays)


def quantize_rows(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """Return int8 rows, and the scale that restores each row's length."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    rows = np.rint(vectors * (127 / np.maximum(peaks, 1e-12)))
    scales = np.linalg.norm(vectors, axis=1) / np.maximum(np.linalg.norm(rows, axis=1), 1)
    return rows.astype(np.int8), scales


def _build_features(
    counts: csr_array[np.int32], idfs: Vectors, mean_length: float
) -> tuple[csr_array[np.float32], float]:
    """Return the documents' BM25 weights in rows of unit length, and the rows' mean norm before scaling."""
    rows = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
    weights = compute_bm25_weights(counts.data, counts.sum(axis=1)[rows] / mean_length, idfs[counts.indices])
    norms = np.sqrt(np.bincount(rows, weights * weights, counts.shape[0])).astype(np.float32)
    weights /= norms[rows]
    features = csr_array((weights, counts.indices, counts.indptr), counts.shape, dtype=np.float32)
    return features, float(norms.mean()) or 1.0


def _solve_ridge(
    features: csr_array[np.float32], targets: Vectors, penalty: float
) -> tuple[Vectors, Vectors]:
    """Return the coefficients and the intercept that minimize the squared error plus the L2 `penalty`.

    Jacobi-preconditioned conjugate gradients run on all output dimensions at once, which SciPy's `cg`
    cannot do. Columns are centered implicitly, so `features` stays sparse.
    """
    row_count = features.shape[0]
    transposed = csr_array(features.T)
    means = transposed.sum(axis=1) / row_count
    diagonal = (transposed.power(2).sum(axis=1) - row_count * means**2 + penalty)[:, None]

    def multiply_columns(left: Vectors, right: Vectors) -> Vectors:
        return np.maximum(np.einsum("ij,ij->j", left, right), np.float32(1e-30))

    residual = transposed @ (targets - targets.mean(axis=0))
    coefficients = np.zeros_like(residual)
    direction = residual / diagonal
    error = multiply_columns(residual, direction)
    for _ in range(_SOLVER_STEPS):
        predictions = features @ direction
        product = transposed @ (predictions - predictions.mean(axis=0)) + penalty * direction
        step = error / multiply_columns(direction, product)
        coefficients += step * direction
        residual -= step * product
        preconditioned = residual / diagonal
        error, previous_error = multiply_columns(residual, preconditioned), error
        direction = preconditioned + error / previous_error * direction
    return coefficients, targets.mean(axis=0) - means @ coefficients
