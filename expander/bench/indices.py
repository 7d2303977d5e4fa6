"""Temporary indices. They are the only indices that a benchmark modifies or deletes."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from expander.engine import Engine
from expander.prose.field_classifier import iter_texts
from expander.storage.json_types import Json
from expander.storage.readers import Document

JOINED_FIELD = "text"
_SINGLE_SHARD = {"number_of_shards": 1, "number_of_replicas": 0}


@contextmanager
def create_temporary_index(
    engine: Engine, documents: Iterable[tuple[str, Document]], mappings: Json, settings: Json
) -> Iterator[str]:
    """Load `documents` into a new index, yield its name, and delete it on exit."""
    name = f"expander-bench-{secrets.token_hex(6)}"
    engine.create_index(name, mappings, _SINGLE_SHARD | settings)
    try:
        engine.bulk(name, documents)
        yield name
    finally:
        engine.delete_index(name)


def build_text_mappings(analyzer: str) -> Json:
    """Map every string as text, even one that looks like a date."""
    template = {"match_mapping_type": "string", "mapping": {"type": "text", "analyzer": analyzer}}
    return {"date_detection": False, "dynamic_templates": [{"text": template}]}


def join_fields(document: Document) -> Document:
    """Concatenate a BEIR document's title and text into one field, or all strings of any other document."""
    is_beir_layout = "text" in document and set(document) <= {"title", "text", "metadata"}
    values = [document.get("title"), document["text"]] if is_beir_layout else document
    return {JOINED_FIELD: " ".join(text for _, text in iter_texts(values) if text)}
