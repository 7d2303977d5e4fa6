"""Feedback's time, and its precision after a sense is chosen.

python -m benchmarks.feedback [--parts speed senses] [--cache DIRECTORY]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.common import connect_engine, get_data_path, print_table
from benchmarks.ranking import CollectionCache, add_cache_arguments
from expander import Expander
from expander.bench import Query, Testbed, read_collection
from expander.bench.indices import JOINED_FIELD
from expander.bench.runner import Method
from expander.encoder import load_encoder
from expander.engine import Engine
from expander.search.drivers import EngineSearcher
from expander.search.options import Options
from expander.search.reranking import WINDOW_SIZE

SPEED_COLLECTIONS = ("nfcorpus", "cranfield", "walmart-amazon")
SPEED_COLUMNS = (
    "One pass, ms",
    "Feedback, ms",
    "Ratio",
    "For a repeated query",
    "Encoder re-ranking / feedback",
)
ENCODER_SAMPLE_INTERVAL = 10
"""Re-ranking with the encoder is slow, so it runs for one query in this many."""


def measure_speed(engine: Engine, home: Path, index: str, texts: Sequence[str]) -> list[str]:
    """Time searches for ten hits, and return the `SPEED_COLUMNS`.

    Each kind of search has its own caches. A query is sent again once its expansion is cached.
    """
    encoder = load_encoder()

    def create_search(feedback: bool, size: int = 10) -> Callable[[str], dict]:
        searcher = EngineSearcher(Expander.load(home, model=encoder), engine)
        return lambda text: searcher.search(
            index, {"query": {"match": {JOINED_FIELD: text}}, "size": size}, Options(feedback=feedback)
        ).response.decode()

    fetch_window = create_search(False, WINDOW_SIZE)

    def rerank_with_encoder(text: str) -> None:
        documents = [hit["_source"][JOINED_FIELD] for hit in fetch_window(text)["hits"]["hits"]]
        (encoder.encode_batch(documents) @ encoder.encode(text)).argsort()

    searches = {"one pass": create_search(False), "feedback": create_search(True)}
    milliseconds = defaultdict(list)
    for position, text in enumerate(texts):
        names = sorted(searches, reverse=position % 2 == 1)
        calls = [(name + suffix, searches[name]) for suffix in ("", ", repeated") for name in names]
        if position % ENCODER_SAMPLE_INTERVAL == 0:
            calls.append(("encoder", rerank_with_encoder))
        for name, call in calls:
            start_time = perf_counter()
            call(text)
            milliseconds[name].append(1000 * (perf_counter() - start_time))
    times = {name: median(values) for name, values in milliseconds.items()}
    figures = (
        times["one pass"],
        times["feedback"],
        times["feedback"] / times["one pass"],
        times["feedback, repeated"] / times["one pass, repeated"],
        times["encoder"] / times["feedback"],
    )
    return [f"{figure:.1f}" for figure in figures]


def print_sense_precision(testbed: Testbed) -> None:
    testbed.tune()
    searcher = EngineSearcher(testbed.expander, testbed.engine, fields=testbed.fields)

    def create_method(feedback: bool) -> Method:
        def build_body(query: Query) -> dict:
            options = Options(senses=query.record["senses"], feedback=feedback)
            return searcher.plan(testbed.index, testbed.template.fill(query.text), options).body

        return build_body

    methods = {"chosen sense": create_method(False), "with feedback": create_method(True)}
    results = testbed.compare(methods, measures="P@10").results
    rows = [[result.method, f"{result.measures['P@10']:.3f}", f"{result.ndcg:.3f}"] for result in results]
    print_table(["CoarseWSD", "P@10", "nDCG@10"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=("speed", "senses"), default=("speed", "senses"))
    parser.add_argument("--queries", type=int, default=100, help="the maximum for each collection")
    add_cache_arguments(parser)
    arguments = parser.parse_args()
    with connect_engine(arguments.url) as engine, TemporaryDirectory() as temporary_directory:
        print(engine.describe_version(), end="\n\n")
        cache = CollectionCache(engine, arguments, Path(temporary_directory))
        if "senses" in arguments.parts:
            with cache.open_testbed(read_collection(get_data_path("senses", "coarsewsd"))) as testbed:
                print_sense_precision(testbed)
        if "speed" in arguments.parts:
            rows = []
            for name in SPEED_COLLECTIONS:
                collection = read_collection(get_data_path("retrieval", name)).sample(arguments.queries)
                with cache.open_testbed(collection) as testbed:
                    texts = [query.text for query in collection.queries]
                    rows.append(
                        [name, *measure_speed(engine, cache.directory / "home", testbed.index, texts)]
                    )
            print_table(["Medians", *SPEED_COLUMNS], rows)


if __name__ == "__main__":
    main()
