"""Encoder vectors of extended glosses and words, cached in memory and in the home directory."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b

lazy import numpy as np
lazy from numpy.typing import NDArray

from expander.encoder import Encoder
from expander.errors import StoreError
from expander.lexicon import Lexicon
from expander.lexicon.morphology import inflect_lemma
from expander.senses.extended_gloss import format_extended_gloss
from expander.storage.file_format import Store, Table, write_store
from expander.storage.integrity import FileSignature, get_file_signature, report_problem

type Vector = NDArray[np.float32]

_KIND, _FORMAT = "vector cache", 1
_CACHE_SIZE = 2_048
_MAX_UNSAVED_VECTORS = 16_384
_ENDINGS = frozendict(n=("s",), v=("s", "ed", "ing"))
_EDITION = 2
"""Increment it when `expander precompute` stores more, so that `serve` runs it again."""


class VectorCache:
    """Vectors are rounded to 16 bits, so a stored vector equals one that is encoded on first use.

    They are keyed by a hash of their text, so they outlive a lexicon. Formatting a gloss reads many synsets,
    so each sense of a lexicon also has a record that holds its gloss's key.
    """

    def __init__(self, lexicon: Lexicon, encoder: Encoder) -> None:
        self.encoder = encoder
        self.path = lexicon.path.parent / "vectors" / f"{_hash_text(encoder.identity)}.bin"
        self.lexicon = lexicon
        self._table: Table[bytes] | None = None
        self._signature: FileSignature | None = None
        self._completion_key = _hash_text(repr((_EDITION, lexicon.about)))
        self._unsaved: dict[str, bytes] = {}
        self._encode_text = lru_cache(256)(encoder.encode)
        self._get_bytes = lru_cache(_CACHE_SIZE)(self._load_bytes)
        self._get_gloss_bytes = lru_cache(2 * _CACHE_SIZE)(self._load_gloss_bytes)

    @property
    def is_complete(self) -> bool:
        """`mark_complete` was called for this lexicon, by any process."""
        return self._completion_key in (self._reload_table() or ())

    def mark_complete(self) -> None:
        self._unsaved[self._completion_key] = b""
        self.save()

    def encode_query(self, text: str) -> Vector:
        """A query of one word has that word's vector, which is usually stored."""
        return self.get_text_vector(text) if text.isalpha() else self._encode_text(text)

    def get_text_vector(self, text: str) -> Vector:
        return np.frombuffer(self._get_bytes(text), "<f2").astype(np.float32)

    def get_gloss_vectors(self, sense_ids: Sequence[str]) -> Vector:
        """Return a row for each sense."""
        rows = b"".join(map(self._get_gloss_bytes, sense_ids))
        return np.frombuffer(rows, "<f2").astype(np.float32).reshape(len(sense_ids), -1)

    def precompute(self, sense_ids: Iterable[str], words: Iterable[str] = ()) -> None:
        """Encode some glosses and words in one batch, and store them if the home is writable."""
        self._reload_table()
        texts, references = {_hash_text(word): word for word in words}, {}
        for sense_id in sense_ids:
            if (sense_key := self._format_sense_key(sense_id)) not in (self._table or ()):
                gloss = format_extended_gloss(self.lexicon, sense_id)
                texts[key := _hash_text(gloss)] = gloss
                references[sense_key] = key.encode()
        keys = [key for key in texts if key not in self._unsaved and key not in (self._table or ())]
        if keys:
            vectors = self.encoder.encode_batch([texts[key] for key in keys]).astype("<f2")
            self._unsaved |= {key: vector.tobytes() for key, vector in zip(keys, vectors, strict=True)}
        self._unsaved |= references
        # A read-only home only costs later processes the encoding.
        with suppress(StoreError):
            self.save()

    def save(self) -> None:
        """Add the vectors that this process has encoded to the stored ones."""
        if self._unsaved:
            rows = dict(stored.items()) if (stored := self._reload_table()) else {}
            write_store(
                self.path,
                kind=_KIND,
                version=_FORMAT,
                meta={},
                tables={"vectors": (rows | self._unsaved).items()},
            )
            self._reload_table()
            self._unsaved = {}

    def _reload_table(self) -> Table[bytes] | None:
        """Return the stored vectors, reopened if the file has changed."""
        with suppress(OSError):
            if (signature := get_file_signature(self.path.stat())) != self._signature:
                self._signature = signature
                self._table = self._open_table()
        return self._table

    def _open_table(self) -> Table[bytes] | None:
        try:
            return Store(self.path, kind=_KIND, version=_FORMAT, remedy="Delete it.").get_table(
                "vectors", bytes
            )
        except StoreError as error:
            report_problem(self.path, str(error))
            return None

    def _format_sense_key(self, sense_id: str) -> str:
        return f"{self.lexicon.checksum}/{sense_id}"

    def _load_gloss_bytes(self, sense_id: str) -> bytes:
        table = self._table
        if (
            table
            and (key := table.get(self._format_sense_key(sense_id)))
            and (vector := table.get(key.decode()))
        ):
            return vector
        return self._load_bytes(format_extended_gloss(self.lexicon, sense_id))

    def _load_bytes(self, text: str) -> bytes:
        key = _hash_text(text)
        vector = self._unsaved.get(key) or (self._table.get(key) if self._table else None)
        if vector is None and (table := self._reload_table()) is not None:
            vector = table.get(key)
        if vector is None:
            vector = self.encoder.encode(text).astype("<f2").tobytes()
            if len(self._unsaved) < _MAX_UNSAVED_VECTORS:
                self._unsaved[key] = vector
        return vector


@lru_cache(4)
def get_vector_cache(lexicon: Lexicon, encoder: Encoder) -> VectorCache:
    """Return the cache that all users of a lexicon and an encoder share."""
    return VectorCache(lexicon, encoder)


def list_ambiguous_senses(lexicon: Lexicon) -> list[str]:
    """Return the senses that disambiguation may encode, those of the commonest words first."""
    entries = (entry for entry in lexicon.get_vocabulary().entries.values() if len(entry.senses) > 1)
    ranked = sorted(
        (-sum(sense.frequency for sense in entry.senses), [sense.id for sense in entry.senses])
        for entry in entries
    )
    return list(dict.fromkeys(id for _, sense_ids in ranked for id in sense_ids))


def list_word_forms(lexicon: Lexicon) -> list[str]:
    """Return every lemma, and the inflections of the common ones. The commonest come first."""
    vocabulary = lexicon.get_vocabulary()
    frequencies: dict[str, float] = {}
    for lemma, entry in vocabulary.entries.items():
        frequencies[lemma] = sum(sense.frequency for sense in entry.senses)
        for pos in dict.fromkeys(sense.id[-1] for sense in entry.senses if " " not in lemma):
            senses = [sense for sense in entry.senses if sense.id[-1] == pos and not sense.spelling]
            # Nouns are typed in the plural even if no tagged text has them.
            if any(sense.count or (pos == "n" and len(senses) > 1) for sense in senses):
                for ending in _ENDINGS.get(pos, ()):
                    form = inflect_lemma(vocabulary, lemma, pos, ending)
                    frequencies.setdefault(form, frequencies[lemma] / 2)
    return sorted(frequencies, key=frequencies.__getitem__, reverse=True)


def _hash_text(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()
