"""The sentence-embedding model: downloading, converting and running it."""

from expander.encoder.loading import DEFAULT_MODEL, ModelSource, get_unavailable_reason, load_encoder
from expander.encoder.model import Encoder, Vectors, normalize_vectors

__all__ = [
    "DEFAULT_MODEL",
    "Encoder",
    "ModelSource",
    "Vectors",
    "get_unavailable_reason",
    "load_encoder",
    "normalize_vectors",
]
