"""Ranking on the eight collections, on a real engine: the change in nDCG@10 against the plain query.

python -m benchmarks.ranking [--parts peers hybrid untuned tuned shares fit fields] [--cache DIRECTORY]

With --cache, indices stay on the engine as `expander-ranking-*`, and document vectors, profiles and the
peers' runs stay in the directory. A later run then repeats only Expander's searches.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

from benchmarks.cached_encoder import load_cached_encoder
from benchmarks.common import SEVEN_COLLECTIONS, connect_engine, get_data_path, print_table
from expander.bench import Collection, Comparison, Query, Report, Testbed, read_collection
from expander.bench.indices import JOINED_FIELD, build_text_mappings, create_temporary_index, join_fields
from expander.bench.methods import read_run_method
from expander.bench.runner import Method
from expander.dsl import rewrite_body
from expander.engine import Engine, build_index_path
from expander.expansion.model import Addition, Expansion, TextQuery
from expander.lexicon.first_use import open_lexicon
from expander.profile import ProfileRegistry
from expander.search.options import Options
from expander.senses.vector_cache import get_vector_cache
from expander.storage.home import find_home
from expander.storage.trec import write_run
from expander.tuner import tune_index
from expander.tuner.judgments import (
    Evaluator,
    JudgedWindow,
    build_feedback_grid,
    evaluate_feedback,
    fit_coordinates,
)

COLLECTIONS = (*SEVEN_COLLECTIONS, "lisa")
"""No weight is fitted on LISA or on walmart-amazon."""
TITLED_COLLECTIONS = ("cranfield", "cisi", "cacm", "nfcorpus")
PARTS = ("peers", "hybrid", "untuned", "tuned", "shares", "fit", "fields")
PEERS = {
    "peers": {"synonym_graph": "synonym_graph", "RM3": "rm3", "Bo1": "bo1"},
    "hybrid": {"hybrid search, RRF": "hybrid_rrf", "hybrid search, min-max": "hybrid_minmax"},
}
TUNED_METHODS = {"one pass": "balanced+profile", "feedback": "balanced+profile+feedback"}
ADDITION_FILTERS: dict[str, Callable[[Addition], bool]] = {
    "one pass, no added words": lambda addition: addition.source == "phrase",
    "one pass, no wordnet relations": lambda addition: addition.literal or addition.source == "phrase",
    "one pass, no siblings": lambda addition: addition.source != "sibling",
}


class CollectionCache:
    """The indices, profiles and peer runs of the collections. Without --cache they last for one run."""

    def __init__(self, engine: Engine, arguments: argparse.Namespace, temporary_directory: Path) -> None:
        self.engine, self.arguments = engine, arguments
        self.directory: Path = arguments.cache or temporary_directory
        self.encoder = load_cached_encoder(
            cache_directory=arguments.vector_cache or self.directory / "vectors"
        )
        self.lexicon_path = open_lexicon(find_home(None)).path
        self.gloss_directory = self.lexicon_path.with_name("vectors")
        self.gloss_directory.mkdir(exist_ok=True)

    @contextmanager
    def open_testbed(self, collection: Collection, *, use_encoder: bool = True) -> Iterator[Testbed]:
        """Yield a tuned index with one `english` field that holds each document's title and text."""
        model = self.encoder if use_encoder and self.encoder else "none"
        home = self.directory / ("home" if use_encoder else "home-no-encoder")
        home.mkdir(parents=True, exist_ok=True)
        for target in (self.lexicon_path, self.gloss_directory):
            if (link := home / target.name).resolve() != target.resolve():
                link.unlink(missing_ok=True)
                link.symlink_to(target.resolve())
        with self._open_index(collection) as index:
            if self.arguments.retune or not ProfileRegistry(home).get(index):
                tune_index(self.engine, index, home=home, fields=[JOINED_FIELD], model=model)
            with Testbed(
                self.engine, collection, index=index, fields=JOINED_FIELD, home=home, model=model
            ) as testbed:
                yield testbed
                if testbed.encoder:
                    # Encoding the glosses of the queries' words takes longer than all the searches.
                    gloss_cache = get_vector_cache(testbed.expander.lexicon, testbed.encoder)
                    gloss_cache.path = self.gloss_directory / gloss_cache.path.name
                    gloss_cache.save()

    def load_peer(self, testbed: Testbed, name: str) -> Method:
        collection = testbed.collection
        query_hash = crc32(repr([query.text for query in collection.queries]).encode())
        path = self.directory / f"{collection.name}-{query_hash:08x}-{name}.run"
        if not path.exists():
            write_run(path, name, testbed.compare([name])[name].run)
        return read_run_method(path, collection)

    @contextmanager
    def _open_index(self, collection: Collection) -> Iterator[str]:
        documents = ((key, join_fields(document)) for key, document in collection.documents())
        mappings, index = build_text_mappings("english"), f"expander-ranking-{collection.name}"
        if not self.arguments.cache:
            with create_temporary_index(self.engine, documents, mappings, {}) as index:
                yield index
            return
        if not self.engine.index_exists(index):
            self.engine.create_index(index, mappings, {"number_of_shards": 1, "number_of_replicas": 0})
            self.engine.bulk(index, documents)
            self.engine.request(
                "POST", build_index_path(index, "_forcemerge"), params={"max_num_segments": 1}
            )
        yield index


def add_cache_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache", type=Path, help="the directory in which to keep profiles and runs")
    parser.add_argument("--vector-cache", type=Path, help="the directory of document vectors, if it differs")
    parser.add_argument("--retune", action="store_true", help="replace the cached profiles")
    parser.add_argument("--url")


def compare_methods(
    cache: CollectionCache, collection: Collection, parts: Sequence[str]
) -> tuple[Comparison, list[JudgedWindow]]:
    """Return the comparison, and for the part `fit` each query's top hits."""
    with ExitStack() as stack:
        testbed = stack.enter_context(cache.open_testbed(collection))
        methods: dict[str, str | Method] = {}
        windows = []
        for part in (part for part in PEERS if part in parts):
            methods |= {label: cache.load_peer(testbed, name) for label, name in PEERS[part].items()}
        if "untuned" in parts:
            methods["no profile"] = "balanced"
        if "tuned" in parts:
            methods |= TUNED_METHODS
        if "shares" in parts:
            no_encoder = stack.enter_context(cache.open_testbed(collection, use_encoder=False))
            for label, name in TUNED_METHODS.items():
                methods[f"{label}, --model none"] = no_encoder.create_method(name)
            methods |= {label: create_ablation(testbed, keep) for label, keep in ADDITION_FILTERS.items()}
            methods["feedback, --mode literal"] = "literal+profile+feedback"
        if "fit" in parts:
            lexicon = testbed.expander.lexicon
            evaluator = Evaluator(
                cache.engine, testbed.index, testbed.tune(), collection, lexicon, cache.encoder
            )
            windows = evaluator.fetch_windows({})
        comparison = testbed.compare(methods or "plain")
    changes = ", ".join(f"{result.method} {result.change:+.1%}" for result in comparison.results[1:])
    print(f"{collection.name}: {changes}", file=sys.stderr, flush=True)
    return comparison, windows


def compare_on_fields(cache: CollectionCache, collection: Collection) -> Comparison:
    with Testbed(cache.engine, collection, fields="title^2,text", model=cache.encoder) as testbed:
        return testbed.compare(TUNED_METHODS)


def create_ablation(testbed: Testbed, keep: Callable[[Addition], bool]) -> Method:
    """Search in one pass with only the additions that `keep` accepts. The weights are not refitted."""
    testbed.tune()
    expander = testbed.expander
    scope = expander.resolve_scope(testbed.index, testbed.mappings, fields=testbed.fields)

    def expand(query: TextQuery) -> Expansion:
        return expander.expand_query(scope, Options(), query).filter_additions(lambda _, a: keep(a))

    def build_body(query: Query) -> dict:
        body = testbed.template.fill(query.text)
        return rewrite_body(body, scope.fields, expand, max_clauses=expander.max_clauses).body

    return build_body


def shorten_queries(collection: Collection) -> Collection:
    """Keep two to four of the first seven words of each query, as a shopper would type a product's title."""
    generator, queries = np.random.default_rng(0), []
    for query in collection.queries:
        words = query.text.split()[:7]
        positions = np.sort(generator.permutation(len(words))[: generator.integers(2, 5)])
        queries.append(Query(query.id, " ".join(words[position] for position in positions)))
    return Collection(collection.name, queries, collection.judgments, collection.documents)


def print_changes(title: str, comparisons: Mapping[str, Comparison]) -> None:
    rows = [["plain nDCG@10", *(f"{c['plain'].ndcg:.3f}" for c in comparisons.values()), "", ""]]
    for summary in Report("", list(comparisons.values())).summary:
        changes = [f"{comparison[summary.method].change:+.1%}" for comparison in comparisons.values()]
        rows.append(
            [summary.method, *changes, f"{summary.mean_change:+.1%}", f"{summary.helped} / {summary.hurt}"]
        )
    print_table(["", *comparisons, "mean", "helped / hurt"], rows, title=title)
    for comparison in comparisons.values():
        for result in comparison.results:
            if result.failed:
                print(f"{comparison.collection}, {result.method}: {result.failed} failed", file=sys.stderr)


def print_leave_one_out(
    windows: Mapping[str, list[JudgedWindow]], comparisons: Mapping[str, Comparison]
) -> None:
    """Refit feedback's weights from neutral values, without the scored collection and without LISA."""
    names = np.array(list(windows))
    plain = np.array([comparisons[name]["plain"].ndcg for name in names])
    changes_by_values: dict[str, np.ndarray] = {}
    neutral = dict.fromkeys(build_feedback_grid(), 1.0)

    def evaluate(values: dict[str, float]) -> np.ndarray:
        if (key := str(values)) not in changes_by_values:
            ndcg = np.array([evaluate_feedback(windows[name], values).mean() for name in names])
            changes_by_values[key] = ndcg / plain - 1
        return changes_by_values[key]

    grid = dict.fromkeys(neutral, (0.0, 0.3, 0.6, 0.8, 1.3, 1.6, 2.0, 3.0))
    held_out = []
    for row, name in enumerate(names):
        training_rows = np.isin(names, SEVEN_COLLECTIONS) & (names != name)
        values = fit_coordinates(lambda trial: evaluate(neutral | trial), grid, training_rows)
        held_out.append(evaluate(neutral | values)[row])
    rows = [
        [label, *(f"{change:+.1%}" for change in changes), f"{fmean(changes):+.1%}"]
        for label, changes in (("default weights", evaluate({})), ("fitted without the collection", held_out))
    ]
    print_table(["feedback", *names, "mean"], rows, title="Leave one collection out")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:4])
    parser.add_argument(
        "--collections", nargs="+", choices=[*COLLECTIONS, "walmart-amazon"], default=COLLECTIONS
    )
    parser.add_argument("--queries", type=int, default=1000, help="the maximum for each collection")
    parser.add_argument("--short-queries", action="store_true", help="keep 2 to 4 words of each query")
    add_cache_arguments(parser)
    arguments = parser.parse_args()
    collections = [
        read_collection(get_data_path("retrieval", name)).sample(arguments.queries)
        for name in arguments.collections
    ]
    if arguments.short_queries:
        collections = list(map(shorten_queries, collections))
    with connect_engine(arguments.url) as engine, TemporaryDirectory() as temporary_directory:
        cache = CollectionCache(engine, arguments, Path(temporary_directory))
        if arguments.parts != ["fields"]:
            comparisons, windows = {}, {}
            for collection in collections:
                name = collection.name
                comparisons[name], windows[name] = compare_methods(cache, collection, arguments.parts)
            print_changes(f"One `english` field, on {engine.describe_version()}", comparisons)
            if "fit" in arguments.parts:
                print_leave_one_out(windows, comparisons)
        if "fields" in arguments.parts:
            titled = [collection for collection in collections if collection.name in TITLED_COLLECTIONS]
            print_changes("`title^2` and `text`", {c.name: compare_on_fields(cache, c) for c in titled})


if __name__ == "__main__":
    main()
