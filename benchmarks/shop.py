"""Precision and recall of expansion in a shop: short queries under AND on the walmart-amazon catalogue.

python -m benchmarks.shop [--model none] [--mode literal] [--index NAME] [--verbose]

A query is two to four consecutive words of another shop's title for a product, drawn with a fixed seed.
Judgments are sparse, so the precision of added hits is given relative to that of plain hits. A query is
flooded if its hits more than double and grow by over 50 without gaining a relevant one. `--index` keeps the
index and its profile.
"""

import argparse
import json
import random
import uuid
from collections.abc import Iterator
from statistics import mean
from typing import Any

from benchmarks.common import connect_engine, get_data_path, print_table
from expander import Expander
from expander.engine import Engine
from expander.senses.vector_cache import get_vector_cache
from expander.tuner import tune_index

FIELDS = ["title^3", "brand^2", "category"]
_SORTED = {"sort": [{"price": "asc"}], "size": 10_000, "_source": False}
_FACETED = {"aggs": {"brands": {"terms": {"field": "brand.keyword"}}}, "size": 1, "track_total_hits": True}


def read_json_lines(name: str) -> Iterator[dict[str, Any]]:
    return map(json.loads, get_data_path("retrieval", "walmart-amazon", name).read_bytes().splitlines())


def sample_queries() -> list[tuple[str, set[str]]]:
    """Return each query with the ids of its relevant products."""
    relevant_ids: dict[str, set[str]] = {}
    for line in (
        get_data_path("retrieval", "walmart-amazon", "qrels", "test.tsv").read_text().splitlines()[1:]
    ):
        query_id, document_id, _ = line.split("\t")
        relevant_ids.setdefault(query_id, set()).add(document_id)
    generator, queries = random.Random(0), []
    for query in read_json_lines("queries.jsonl"):
        words = [word for word in query["text"].split() if any(map(str.isalnum, word))]
        for length in range(2, min(4, len(words)) + 1) if query["_id"] in relevant_ids else ():
            start = generator.randint(0, len(words) - length)
            queries.append((" ".join(words[start : start + length]), relevant_ids[query["_id"]]))
    return queries


def load_catalogue(engine: Engine, index: str) -> None:
    text_field = {"type": "text", "analyzer": "english", "fields": {"keyword": {"type": "keyword"}}}
    properties = dict.fromkeys(("title", "brand", "category"), text_field) | {"price": {"type": "float"}}
    engine.create_index(index, {"properties": properties}, {"number_of_shards": 1, "number_of_replicas": 0})
    engine.bulk(
        index,
        (
            (item["_id"], {name: item[name] for name in properties})
            for item in read_json_lines("corpus.jsonl")
        ),
    )


def measure_shop(
    engine: Engine, index: str, expander: Expander, mode: str, *, verbose: bool = False
) -> list[str]:
    mappings = engine.request("GET", f"/{index}")
    recalls: dict[str, list[float]] = {"plain": [], "expanded": []}
    flooded_count = inconsistent_count = 0
    counts = {"plain": [0, 0], "added": [0, 0]}
    queries = sample_queries()
    for text, relevant_ids in queries:
        query = {"query": {"multi_match": {"query": text, "fields": FIELDS, "operator": "and"}}}
        bodies = [
            expander.rewrite(query | extra, index=index, mappings=mappings, mode=mode)
            for extra in (_SORTED, _FACETED, _FACETED | _SORTED | {"size": 1})
        ]
        plain, expanded, *faceted = (
            response["hits"] for response in engine.msearch(index, [query | _SORTED, *bodies])
        )
        plain_ids, expanded_ids = ({hit["_id"] for hit in hits["hits"]} for hits in (plain, expanded))
        added_ids = expanded_ids - plain_ids
        recalls["plain"].append(len(plain_ids & relevant_ids) / len(relevant_ids))
        recalls["expanded"].append(len(expanded_ids & relevant_ids) / len(relevant_ids))
        for name, ids in (("plain", plain_ids), ("added", added_ids)):
            counts[name][0] += len(ids & relevant_ids)
            counts[name][1] += len(ids)
        is_flooded = len(added_ids) > max(50, len(plain_ids)) and not added_ids & relevant_ids
        flooded_count += is_flooded
        inconsistent_count += faceted[0]["total"] != faceted[1]["total"]
        if verbose and len(added_ids) > 10:
            additions = expander.expand(text, index=index, mode=mode).additions
            print(
                text,
                len(plain_ids),
                len(added_ids),
                len(added_ids & relevant_ids),
                [a.text for a in additions if a.scored and a.role != "context"],
            )
    plain_precision, added_precision = (
        relevant_count / max(hit_count, 1) for relevant_count, hit_count in counts.values()
    )
    return [
        f"{len(queries)}",
        *(f"{mean(values):.1%}" for values in recalls.values()),
        f"{added_precision / plain_precision:.2f} ({counts['added'][0]} of {counts['added'][1]})",
        f"{flooded_count / len(queries):.1%}",
        f"{inconsistent_count}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--mode", nargs="+", default=["balanced"])
    parser.add_argument("--index")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    index = arguments.index or f"expander-shop-{uuid.uuid4().hex[:8]}"
    with connect_engine() as engine:
        if not engine.index_exists(index):
            load_catalogue(engine, index)
        profile = (
            Expander.load(model="none").profiles.get(index)
            or tune_index(engine, index, model=arguments.model).profile
        )
        try:
            expander = Expander.load(model=arguments.model)
            rows = [
                [mode, *measure_shop(engine, index, expander, mode, verbose=arguments.verbose)]
                for mode in arguments.mode
            ]
        finally:
            if not arguments.index:
                engine.delete_index(index)
                profile.path.unlink()
        if expander.encoder:
            get_vector_cache(expander.lexicon, expander.encoder).save()
        columns = [
            "Mode",
            "Queries",
            "Plain recall",
            "Recall",
            "Precision of added hits",
            "Flooded",
            "Totals that change with the sort",
        ]
        print_table(columns, rows, title=engine.describe_version())


if __name__ == "__main__":
    main()
