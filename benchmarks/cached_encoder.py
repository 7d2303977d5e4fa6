"""An encoder that stores its vectors on disk, so that repeated benchmark runs encode each text once.

Pass `load_cached_encoder()` wherever `model=` is accepted.
"""

import hashlib
import os
import sqlite3
from array import array
from collections.abc import Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path

import numpy as np

from expander.encoder import Encoder, Vectors, load_encoder
from expander.storage.progress import Progress, ignore_progress

_COMMIT_INTERVAL = 512


class CachedEncoder(Encoder):
    """Keys vectors by a hash of the text's tokens. Several processes may share `cache_directory`."""

    def __init__(self, directory: Path, cache_directory: Path) -> None:
        super().__init__(directory)
        cache_directory.mkdir(parents=True, exist_ok=True)
        self._database = cache_directory / f"vectors-{self.fingerprint}.sqlite"
        with closing(self._connect()) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def encode_tokens(self, sequences: Sequence[list[int]], progress: Progress = ignore_progress) -> Vectors:
        if len(sequences) == 1:  # A query takes no longer to encode than to look up.
            return super().encode_tokens(sequences)
        keys = [hashlib.blake2b(array("I", ids), digest_size=16).digest() for ids in sequences]
        vectors = np.empty((len(sequences), self.dimension), np.float32)
        order = sorted(range(len(sequences)), key=lambda row: len(sequences[row]))
        with closing(self._connect()) as connection:
            for rows in batched(order, _COMMIT_INTERVAL, strict=False):
                missing = []
                for row in rows:
                    query = connection.execute("SELECT vector FROM vectors WHERE key = ?", (keys[row],))
                    if stored := query.fetchall():
                        vectors[row] = np.frombuffer(stored[0][0], np.float32)
                    else:
                        missing.append(row)
                vectors[missing] = super().encode_tokens([sequences[row] for row in missing])
                with connection:
                    records = [(keys[row], vectors[row].tobytes()) for row in missing]
                    connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", records)
        return vectors

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._database, timeout=120)
        connection.execute("PRAGMA synchronous = OFF")
        return connection


def load_cached_encoder(model: str | None = None, cache_directory: Path | None = None) -> Encoder | None:
    """Load `model`, caching in `cache_directory` or `EXPANDER_VECTOR_CACHE`. With neither, do not cache."""
    encoder = load_encoder(model)
    directory = cache_directory or os.environ.get("EXPANDER_VECTOR_CACHE")
    return CachedEncoder(encoder.directory, Path(directory)) if encoder and directory else encoder
