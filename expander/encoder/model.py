"""Running a converted sentence-embedding model with CTranslate2."""

import os
import threading
from collections.abc import Sequence
from itertools import batched, groupby
from pathlib import Path
lazy from concurrent.futures import ThreadPoolExecutor

import msgspec
import xxhash
lazy import ctranslate2
lazy import numpy as np
lazy import tokenizers
lazy from numpy.typing import NDArray

from expander.errors import StoreError
from expander.storage.progress import Progress, ignore_progress

type Vectors = NDArray[np.float32]
"""One vector, or a matrix with one vector per row."""

METADATA_FILE = "encoder.json"
TOKENIZER_FILE = "tokenizer.json"
_BATCH_TOKENS = 512
_MAX_THREADS = 8
_MAX_CHARACTERS_PER_TOKEN = 16
"""Bounds the tokenizer's input, so that a very long text costs no more than its encoded prefix."""


class EncoderMetadata(msgspec.Struct, frozen=True):
    """The content of `METADATA_FILE`."""

    name: str
    fingerprint: str
    """A digest of the original weights."""
    dimension: int
    max_tokens: int
    cls_pooling: bool
    """A text's vector is that of its first token, not the mean over all tokens."""
    checksum: str = ""
    """The result of `compute_checksum` after conversion. A model without one is not verified."""


def compute_checksum(directory: Path) -> str:
    """Hash the converted model's files, because CTranslate2 would run damaged weights without an error."""
    digest = xxhash.xxh3_64()
    for file_name in ("model.bin", "config.json", "vocabulary.json", TOKENIZER_FILE):
        with (directory / file_name).open("rb") as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()


class Encoder:
    """Maps texts to unit vectors. Thread-safe; the weights are loaded by the first call that needs them."""

    def __init__(self, directory: Path) -> None:
        """Open a converted model. `load_encoder` finds, downloads or converts one."""
        self.directory = directory
        try:
            self._metadata = msgspec.json.decode(
                (directory / METADATA_FILE).read_bytes(), type=EncoderMetadata
            )
            if self._metadata.checksum not in ("", compute_checksum(directory)):
                raise ValueError("its files are damaged")
        except (OSError, ValueError) as error:
            raise self._create_load_error(error) from error
        self.name = self._metadata.name
        self.fingerprint = self._metadata.fingerprint
        self.identity = f"{self.name}@{self.fingerprint}"
        self.dimension = self._metadata.dimension
        self._thread_count = min(os.process_cpu_count() or 1, _MAX_THREADS)
        self._lock = threading.Lock()
        self._runtime: tuple[tokenizers.CompiledTokenizer, ctranslate2.Encoder] | None = None

    def encode(self, text: str) -> Vectors:
        """Return the vector of one text. It does not depend on other calls, so replicas agree."""
        vector: Vectors = self.encode_tokens([self.tokenize(text)])[0]
        return vector

    def encode_batch(self, texts: Sequence[str]) -> Vectors:
        """Return one row for each text, using all cores."""
        return self.encode_tokens([self.tokenize(text) for text in texts])

    def tokenize(self, text: str, max_tokens: int | None = None) -> list[int]:
        """Return the token ids of `text`, truncated to `max_tokens` and to the model's own limit."""
        limit = min(max_tokens or self._metadata.max_tokens, self._metadata.max_tokens)
        # The tokenizer rejects lone surrogates, which JSON can carry.
        prefix = text[: limit * _MAX_CHARACTERS_PER_TOKEN].encode(errors="replace").decode()
        ids = self._load_runtime()[0].encode(prefix).ids
        return ids if len(ids) <= limit else [*ids[: limit - 1], ids[-1]]

    def encode_tokens(self, sequences: Sequence[list[int]], progress: Progress = ignore_progress) -> Vectors:
        """Return one row for each result of `tokenize`."""
        if len(sequences) == 1:
            return self._run_model(sequences)
        # A batch holds sequences of one length, because padding costs time and changes the vectors.
        rows = sorted(range(len(sequences)), key=lambda row: len(sequences[row]))
        batches = [
            list(batch)
            for length, group in groupby(rows, key=lambda row: len(sequences[row]))
            for batch in batched(group, max(1, _BATCH_TOKENS // length), strict=False)
        ]
        vectors = np.empty((len(sequences), self.dimension), np.float32)
        encoded_count = 0
        with ThreadPoolExecutor(self._thread_count) as pool:
            inputs = ([sequences[row] for row in batch] for batch in batches)
            results = pool.map(self._run_model, inputs, buffersize=2 * self._thread_count)
            for batch, result in zip(batches, results, strict=True):
                vectors[batch] = result
                encoded_count += len(batch)
                progress("Encoding", encoded_count, len(sequences))
        return vectors

    def _run_model(self, sequences: Sequence[list[int]]) -> Vectors:
        """Encode sequences of equal length."""
        states = np.asarray(self._load_runtime()[1].forward_batch(list(sequences)).last_hidden_state)
        return normalize_vectors(states[:, 0] if self._metadata.cls_pooling else states.mean(axis=1))

    def _load_runtime(self) -> tuple[tokenizers.CompiledTokenizer, ctranslate2.Encoder]:
        with self._lock:
            if self._runtime is None:
                try:
                    tokenizer = tokenizers.Tokenizer.from_file(str(self.directory / TOKENIZER_FILE))
                    tokenizer.padding = tokenizer.truncation = None
                    model = ctranslate2.Encoder(
                        str(self.directory),
                        compute_type="int8",
                        inter_threads=self._thread_count,
                        intra_threads=1,
                    )
                    self._runtime = tokenizer.compile(), model
                except Exception as error:  # Neither library has an exception class of its own.
                    raise self._create_load_error(error) from error
            return self._runtime

    def _create_load_error(self, cause: Exception) -> StoreError:
        return StoreError(
            f"Cannot load the encoder in {self.directory}: {cause}. Delete that directory to download the "
            "model again, or pass --model none."
        )


def normalize_vectors(vectors: NDArray[np.floating]) -> Vectors:
    """Scale a vector, or each row of a matrix, to unit length. A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
