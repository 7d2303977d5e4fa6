"""Loading the sample catalogue, or a user's file, into a new index.

The catalogue in shop.csv is model-written. Its products, prices and articles are made up.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from expander.dsl.analyzers import LANGUAGE_ANALYZERS
from expander.engine import Engine
from expander.lexicon import Lexicon
from expander.prose.field_classifier import PILOT_SAMPLE_SIZE, group_values_by_field
from expander.prose.fields import classify_fields, create_common_word_test, get_prose_fields
from expander.storage.progress import Progress, ignore_progress, track_progress
from expander.storage.readers import Document, check_rereadable, read_documents
from expander.tuner.language import detect_language


@dataclass(frozen=True)
class DemoCorpus:
    """A file of documents, and which of its fields hold prose."""

    path: Path
    fields: tuple[str, ...]
    language: str | None

    def read_texts(self) -> list[str]:
        """Return the prose of its first documents."""
        values = group_values_by_field(islice(_read_indexable_documents(self.path), PILOT_SAMPLE_SIZE))
        return [text for field in self.fields for text in values.get(field, ())]


CATALOGUE = DemoCorpus(Path(__file__).with_name("shop.csv"), ("title", "description"), "en")
_CATALOGUE_METADATA = {"expander": "sample catalogue"}


def inspect_corpus(path: Path, lexicon: Lexicon, fields: Sequence[str] = ()) -> DemoCorpus:
    """Detect a file's prose fields, unless they are given, and their language."""
    check_rereadable(path)
    sample = islice(_read_indexable_documents(path), PILOT_SAMPLE_SIZE)
    prose = get_prose_fields(classify_fields(sample, fields, create_common_word_test(lexicon)))
    return DemoCorpus(path, prose, detect_language(lexicon, DemoCorpus(path, prose, None).read_texts()))


def load_catalogue(engine: Engine, index: str = "shop") -> int:
    """Create `index` with the sample catalogue, and return the number of documents."""
    return load_corpus(engine, index, CATALOGUE)


def is_catalogue_index(engine: Engine, index: str) -> bool:
    return bool(
        engine.get_mappings(index).get(index, {}).get("mappings", {}).get("_meta") == _CATALOGUE_METADATA
    )


def load_corpus(engine: Engine, index: str, corpus: DemoCorpus, progress: Progress = ignore_progress) -> int:
    """Create `index`, which must not exist, and fill it. If that fails, no index is left behind."""
    text_mapping = {"type": "text", "analyzer": LANGUAGE_ANALYZERS.get(corpus.language or "", "standard")}
    keyword_template = {"match_mapping_type": "string", "mapping": {"type": "keyword", "ignore_above": 256}}
    properties = dict.fromkeys(corpus.fields, text_mapping)
    mappings = {
        "date_detection": False,
        "dynamic_templates": [{"labels": keyword_template}],
        "properties": properties,
    }
    documents: Iterable[Document] = _read_indexable_documents(corpus.path)
    if corpus == CATALOGUE:
        properties["price"] = {"type": "float"}
        mappings["_meta"] = _CATALOGUE_METADATA
        documents = (row | {"price": float(row["price"])} if "price" in row else row for row in documents)
    settings = {"number_of_shards": 1, "auto_expand_replicas": "0-1", "mapping.ignore_malformed": True}
    engine.create_index(index, mappings, settings)
    try:
        return engine.bulk(index, enumerate(track_progress(documents, "Loading", None, progress), 1))
    except BaseException:
        engine.delete_index(index)
        raise


def _read_indexable_documents(path: Path) -> Iterator[Document]:
    """Rename fields: the engines reject `_id` and `No.` in a document, and parse `*` and `^` in a query."""
    spaces = str.maketrans("*^,", "   ")
    for document in read_documents(path):
        names = {name: name.translate(spaces).strip("._ ") or "unnamed" for name in document}
        yield {
            f"{new_name}_" if new_name != name and new_name in document else new_name: document[name]
            for name, new_name in names.items()
        }
