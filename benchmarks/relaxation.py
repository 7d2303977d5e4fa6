"""How well `relax` answers shop queries that find nothing under AND, against the plain query under OR.

python -m benchmarks.relaxation [--queries 300] [--model NAME] [--url URL]

A query is two to four words of another shop's title for a product in walmart-amazon. It succeeds if that
product is among the first ten hits. No constant of `relax` is fitted to this collection.
"""

import argparse
import random
import statistics
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from benchmarks.cached_encoder import load_cached_encoder
from benchmarks.common import connect_engine, get_data_path, print_table
from expander import Expander
from expander.bench.indices import build_text_mappings, create_temporary_index
from expander.bench.temporary_home import create_temporary_home
from expander.engine import Engine
from expander.search.drivers import EngineSearcher
from expander.search.options import Options
from expander.storage.collection import read_collection
from expander.storage.home import find_home
from expander.storage.json_types import Json
from expander.tuner import tune_index

FIELDS = ["title^3", "brand^2", "category"]
SUCCESS_TARGET = 1.2
HIT_SHARE_TARGET = 1 / 20
_PAGE_SIZE = 10
_SAMPLES_PER_TITLE = 3


class ShopQuery(NamedTuple):
    text: str
    relevant_ids: frozenset[str]


class MethodResult(NamedTuple):
    empty_share: float
    success: float
    reciprocal_rank: float
    median_hit_count: float
    mean_hit_count: float


def build_body(text: str, **parameters: Any) -> Json:
    query = {"multi_match": {"query": text, "fields": FIELDS, **parameters}}
    return {"query": query, "size": _PAGE_SIZE, "_source": False}


def get_hit_count(response: Json) -> int:
    return int(response["hits"]["total"]["value"])


def sample_queries(titles: list[ShopQuery]) -> Iterator[ShopQuery]:
    """Yield two to four words of each title, in their order."""
    rng = random.Random(0)
    for _ in range(_SAMPLES_PER_TITLE):
        for title in rng.sample(titles, len(titles)):
            words = [word for word in title.text.split() if any(map(str.isalnum, word))]
            positions = rng.sample(range(len(words)), min(len(words), rng.randint(2, 4)))
            yield title._replace(text=" ".join(words[position] for position in sorted(positions)))


def select_empty_queries(engine: Engine, index: str, queries: list[ShopQuery], count: int) -> list[ShopQuery]:
    responses = engine.msearch(index, [build_body(query.text, operator="and") for query in queries])
    return [query for query, r in zip(queries, responses, strict=True) if not get_hit_count(r)][:count]


def search_with_lower_minimum(search: Callable[[Json], Json], text: str, min_hit_count: int) -> Json:
    """The baseline: lower `minimum_should_match` until there are `min_hit_count` hits."""
    response = search(build_body(text, operator="and"))
    for minimum in range(len(text.split()) - 1, 0, -1):
        if get_hit_count(response) >= min_hit_count:
            break
        response = search(build_body(text, minimum_should_match=minimum))
    return response


def evaluate_method(search_text: Callable[[str], Json], queries: list[ShopQuery]) -> MethodResult:
    hit_counts, reciprocal_ranks = [], []
    for query in queries:
        response = search_text(query.text)
        ranks = (r for r, hit in enumerate(response["hits"]["hits"], 1) if hit["_id"] in query.relevant_ids)
        reciprocal_ranks.append(1 / next(ranks, float("inf")))
        hit_counts.append(get_hit_count(response))
    return MethodResult(
        statistics.fmean(count == 0 for count in hit_counts),
        statistics.fmean(map(bool, reciprocal_ranks)),
        statistics.fmean(reciprocal_ranks),
        statistics.median(hit_counts),
        statistics.fmean(hit_counts),
    )


def compare_methods(
    engine: Engine, index: str, expander: Expander, queries: list[ShopQuery]
) -> dict[str, MethodResult]:
    searcher = EngineSearcher(expander, engine)

    def search_expanded(body: Json, *, relax: bool = False) -> Json:
        result = searcher.search(index, body, Options(relax=relax))
        if result.outcome == "fallback" or not result.response:
            raise RuntimeError(f"The rewrite of {body} failed: {result.notes}")
        response: Json = result.response.decode()
        return response

    methods: dict[str, Callable[[str], Json]] = {
        "The plain query under OR": lambda text: engine.search(index, build_body(text)),
        "Expanded, lowering the minimum until one hit": lambda text: search_with_lower_minimum(
            search_expanded, text, 1
        ),
        "The same until ten hits": lambda text: search_with_lower_minimum(search_expanded, text, _PAGE_SIZE),
        "`relax`": lambda text: search_expanded(build_body(text, operator="and"), relax=True),
    }
    return {name: evaluate_method(method, queries) for name, method in methods.items()}


def print_results(results: dict[str, MethodResult], title: str) -> None:
    plain = next(iter(results.values()))
    rows = [
        (
            name,
            f"{result.empty_share:.0%}",
            f"{result.success:.1%}",
            f"{result.success / plain.success:.2f}",
            f"{result.reciprocal_rank:.3f}",
            f"{result.median_hit_count:.0f}",
            f"{result.mean_hit_count:.0f}",
            f"{result.median_hit_count / plain.median_hit_count:.3f}",
        )
        for name, result in results.items()
    ]
    rows.append(("Target", "", "", f"{SUCCESS_TARGET:.2f}", "", "", "", f"{HIT_SHARE_TARGET:.3f}"))
    columns = (
        "Method",
        "Empty",
        "Success@10",
        "Over OR",
        "MRR@10",
        "Median hits",
        "Mean hits",
        "Median over OR",
    )
    print_table(columns, rows, title=title)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--model")
    parser.add_argument("--url")
    arguments = parser.parse_args()
    collection = read_collection(get_data_path("retrieval", "walmart-amazon"))
    assert collection.documents
    titles = [
        ShopQuery(query.text, frozenset(collection.judgments[query.id])) for query in collection.queries
    ]
    model = arguments.model or load_cached_encoder()
    mappings = build_text_mappings("english")
    with (
        connect_engine(arguments.url) as engine,
        create_temporary_index(engine, collection.documents(), mappings, {}) as index,
        create_temporary_home(find_home(None)) as home,
    ):
        tune_index(engine, index, home=home, fields=["title", "category"], model=model)
        queries = select_empty_queries(engine, index, list(sample_queries(titles)), arguments.queries)
        results = compare_methods(engine, index, Expander.load(home, model=model), queries)
        print_results(results, f"{len(queries)} empty queries on {engine.describe_version()}")


if __name__ == "__main__":
    main()
