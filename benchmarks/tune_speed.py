"""The time and memory of `expander tune` with default settings, beside indexing and embedding the documents.

The time to embed every document is extrapolated from a sample, with the same encoder, cores and truncation.
`--documents 500000` gives the figure for a large index, and takes about six minutes.
"""

import argparse
import tempfile
import time
import uuid
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.common import connect_engine, print_table
from benchmarks.generated import generate_abstracts
from benchmarks.tagger_speed import CommandUsage, run_command
from expander.bench.temporary_home import create_temporary_home
from expander.encoder import Encoder, load_encoder
from expander.engine import Engine
from expander.storage.home import find_home
from expander.storage.readers import read_documents
from expander.tuner.vectors import MAX_DOCUMENT_TOKENS

MAPPINGS = {"properties": {name: {"type": "text", "analyzer": "english"} for name in ("title", "text")}}
EMBEDDING_SAMPLE_SIZE = 400


class TuningMeasurement(NamedTuple):
    indexing_seconds: float
    """For the engine to bulk-index the documents into one shard."""
    tuning: CommandUsage
    """Of the whole command, in a home with no cached gloss vectors."""


def measure_tuning(engine: Engine, document_count: int, encoder: Encoder | None = None) -> TuningMeasurement:
    index = f"expander-tune-speed-{uuid.uuid4().hex[:8]}"
    with tempfile.TemporaryDirectory() as directory, create_temporary_home(find_home()) as home:
        # The documents are generated first, so that the indexing time excludes that.
        path = Path(directory, "abstracts.jsonl")
        with path.open("wb") as file:
            file.writelines(msgspec.json.encode(d) + b"\n" for d in generate_abstracts(document_count))
        engine.create_index(index, MAPPINGS, {"number_of_shards": 1, "number_of_replicas": 0})
        try:
            start = time.perf_counter()
            engine.bulk(index, enumerate(read_documents(path)))
            indexing_seconds = time.perf_counter() - start
            model = str(encoder.directory) if encoder else "none"
            usage = run_command("tune", index, "--url", engine.url, "--home", str(home), "--model", model)
            return TuningMeasurement(indexing_seconds, usage)
        finally:
            engine.delete_index(index)


def measure_embedding_seconds(encoder: Encoder) -> float:
    """Return the wall time to embed one abstract, on all cores."""
    documents = generate_abstracts(EMBEDDING_SAMPLE_SIZE)
    texts = [f"{document['title']}\n{document['text']}" for document in documents]
    encoder.encode(texts[0])
    start = time.perf_counter()
    encoder.encode_tokens([encoder.tokenize(text, MAX_DOCUMENT_TOKENS) for text in texts])
    return (time.perf_counter() - start) / len(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="default: EXPANDER_TEST_URL, or a local engine")
    parser.add_argument("--documents", type=int, nargs="+", default=[2000])
    parser.add_argument("--model", help="the encoder, or none")
    arguments = parser.parse_args()
    encoder = load_encoder(arguments.model)
    embedding_seconds = measure_embedding_seconds(encoder) if encoder else None
    rows = []
    with connect_engine(arguments.url) as engine:
        for count in arguments.documents:
            indexing_seconds, (seconds, cpu_seconds, megabytes) = measure_tuning(engine, count, encoder)
            values = [indexing_seconds, seconds, cpu_seconds, megabytes]
            if embedding_seconds:
                values += [count * embedding_seconds, count * embedding_seconds / seconds]
            rows.append((f"{count:,}", *(f"{value:,.1f}" for value in values)))
        columns = (
            "Abstracts",
            "Indexing, s",
            "Tuning, s",
            "Its CPU, s",
            "Peak MB",
            "Embedding all, s",
            "Speed-up",
        )
        print_table(columns[: len(rows[0])], rows, title=engine.describe_version())


if __name__ == "__main__":
    main()
