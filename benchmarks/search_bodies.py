"""Send every search body of the engines' documentation directly, through the proxy and through the library.

    python -m benchmarks.search_bodies [--url URL] [--profile] [--model NAME] [--options JSON] [--step N]

The index is generated from the bodies: it has the fields that they name, documents with the words that they
search for, and documents with only the alternatives.
"""

import argparse
import json
import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import httpx
from elasticsearch import ApiError, Elasticsearch
from elasticsearch.dsl import Q

from benchmarks.common import connect_engine, get_data_path, print_table
from expander import Expander
from expander.bench.indices import create_temporary_index
from expander.bench.temporary_home import create_temporary_home
from expander.encoder import load_encoder
from expander.search.options import parse_options
from expander.storage.home import find_home
from expander.storage.json_types import Json
from expander.storage.readers import read_documents
from expander.tuner import tune_index
from tests.support.serving import run_service

type SearchFunction = Callable[[Json], tuple[int, Json]]
"""Returns the HTTP status and the response."""

_FIELD_NAME = re.compile(r"[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*")
_SINGLE_FIELD_QUERIES = ("match", "match_phrase", "match_phrase_prefix", "match_bool_prefix")
_MULTI_FIELD_QUERIES = ("multi_match", "combined_fields", "query_string", "simple_query_string")
_GEO_KEYS = ("geo_distance", "geo_bounding_box", "geo_polygon", "geohash_grid", "geotile_grid", "geo_bounds")
_TYPE_BY_KEY = dict.fromkeys(_GEO_KEYS, "geo_point") | dict.fromkeys(("date_histogram", "date_range"), "date")
_TYPE_BY_KEY |= dict.fromkeys(("term", "terms", "prefix", "wildcard", "cardinality", "collapse"), "keyword")
_PAGING_KEYS = ("from", "size", "track_total_hits", "search_after", "rescore", "collapse")
_INDEX_SETTINGS = {"mapping": {"total_fields": {"limit": 5000}, "nested_fields": {"limit": 200}}}
_FACTS = ("Bodies", "Accepted by the engine", "Rewritten", "Accepted and rewritten", "Gained hits")
_FAULTS = ("Different status", "Lost a hit", "Needed the fallback", "No longer parses with elasticsearch.dsl")


def iter_members(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the members of every object in `value`, at any depth."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield key, child
            yield from iter_members(child)
    elif isinstance(value, list):
        for child in value:
            yield from iter_members(child)


def iter_searched_texts(body: Json) -> Iterator[tuple[str, str]]:
    """Yield the field and the text of each full-text clause."""
    for key, clause in iter_members(body):
        if key in _SINGLE_FIELD_QUERIES and isinstance(clause, dict):
            for field, value in clause.items():
                yield field, str(value.get("query") if isinstance(value, dict) else value)
        elif key in _MULTI_FIELD_QUERIES and isinstance(clause, dict):
            fields, text = (
                clause.get("fields") or clause.get("default_field") or "*",
                str(clause.get("query")),
            )
            for field in [
                *([fields] if isinstance(fields, str) else fields),
                *re.findall(r"([\w.]+):", text),
            ]:
                yield field.partition("^")[0].replace("*", "all"), text


def infer_field_types(bodies: list[Json]) -> dict[str, str]:
    """Infer each field's type from its use. Full-text search takes precedence."""
    types = {field: "text" for body in bodies for field, _ in iter_searched_texts(body)}
    for key, value in iter_members(bodies):
        if key == "sort":
            for item in value if isinstance(value, list) else [value]:
                types = dict.fromkeys(item if isinstance(item, dict) else [str(item)], "double") | types
        elif isinstance(value, dict):
            if key == "nested" and isinstance(value.get("path"), str):
                types[value["path"]] = "nested"
            elif isinstance(value.get("field"), str):
                types.setdefault(value["field"], _TYPE_BY_KEY.get(key, "double"))
            elif key in _TYPE_BY_KEY or key == "range":
                for field, operand in value.items():
                    is_date = re.search(r"now|\d{4}-\d\d", str(operand))
                    types.setdefault(field, _TYPE_BY_KEY.get(key, "date" if is_date else "double"))
    return {field: field_type for field, field_type in types.items() if _FIELD_NAME.fullmatch(field)}


def build_mappings(types: dict[str, str]) -> Json:
    def get_children_key(node: Json) -> str:
        return "properties" if node.get("type", "nested") == "nested" else "fields"

    root: Json = {"dynamic": False}
    for field in sorted(types):
        *parents, name = field.split(".")
        node = root
        for parent in parents:
            key = get_children_key(node)
            node = node.setdefault(key, {}).setdefault(parent, {"type": "keyword"} if key == "fields" else {})
        key = get_children_key(node)
        if types[field] != "nested" or key == "properties":
            # A multi-field receives its parent's text.
            field_type = "keyword" if key == "fields" and types[field] != "text" else types[field]
            node.setdefault(key, {})[name] = {"type": field_type}
    return root


def generate_documents(bodies: list[Json], types: dict[str, str], expander: Expander) -> Iterator[Json]:
    def build_document(texts: list[tuple[str, str]]) -> Json:
        root: Json = {}
        for field, text in texts:
            path = field.split(".")
            # A multi-field takes its value from its parent.
            leaf_depths = (
                depth
                for depth in range(1, len(path) + 1)
                if types.get(".".join(path[:depth]), "nested") != "nested"
            )
            path = path[: next(leaf_depths, len(path))]
            if types.get(".".join(path)) in ("text", "keyword"):
                node = root
                for parent in path[:-1]:
                    node = node.setdefault(parent, {})
                node.setdefault(path[-1], []).append(text)
        return root

    def substitute_alternatives(text: str) -> str:
        words = expander.expand(text).words
        return " ".join(word.alternatives[-1].text if word.alternatives else word.text for word in words)

    for texts in dict.fromkeys(tuple(iter_searched_texts(body)) for body in bodies):
        yield build_document(list(texts))
        yield build_document([(field, substitute_alternatives(text)) for field, text in texts])


def is_parsable(body: Json) -> bool:
    try:
        Q(body["query"])
    except Exception:
        return False
    return True


class FallbackCounter(logging.Handler):
    """Counts fallback warnings. The proxy runs in this process, so it logs here too."""

    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += getattr(record, "event", "") in ("fallback", "explanation_failed")


def post_search(client: httpx.Client, url: str, options: Json, body: Json) -> tuple[int, Json]:
    response = client.post(url, json=body, headers={"x-expander": json.dumps(options)} if options else {})
    return response.status_code, response.json()


def search_with_library(
    expander: Expander, client: Elasticsearch, arguments: Json, body: Json
) -> tuple[int, Json]:
    try:
        return 200, expander.search(client, body=body, **arguments).body
    except ApiError as error:
        return error.status_code, error.body


def list_hit_ids(search: SearchFunction, body: Json) -> set[str]:
    unpaged_body = {key: value for key, value in body.items() if key not in _PAGING_KEYS} | {"size": 5000}
    return {hit.get("_id") for hit in search(unpaged_body)[1]["hits"]["hits"]}


def compare_searches(
    body: Json, rewritten: Json, direct: SearchFunction, expanded: SearchFunction, fallbacks: FallbackCounter
) -> Iterator[str]:
    """Yield the members of `_FACTS` and `_FAULTS` that hold for one body."""
    yield "Bodies"
    initial_fallback_count, status = fallbacks.count, direct(body)[0]
    if status != expanded(body)[0]:
        yield "Different status"
    if status == 200:
        yield "Accepted by the engine"
    if rewritten != body:
        yield "Rewritten"
        if is_parsable(body) and not is_parsable(rewritten):
            yield "No longer parses with elasticsearch.dsl"
        if status == 200:
            yield "Accepted and rewritten"
            plain_ids, expanded_ids = list_hit_ids(direct, body), list_hit_ids(expanded, body)
            if plain_ids - expanded_ids:
                yield "Lost a hit"
            if expanded_ids - plain_ids:
                yield "Gained hits"
    if fallbacks.count > initial_fallback_count:
        yield "Needed the fallback"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url")
    parser.add_argument("--profile", action="store_true", help="Tune the index first.")
    parser.add_argument("--model", help="The encoder, or none.")
    parser.add_argument("--options", type=json.loads, default={}, help='Such as {"feedback": true}.')
    parser.add_argument("--step", type=int, default=1, help="Use every Nth body.")
    arguments = parser.parse_args()
    # By directory, so that the temporary home needs no download.
    encoder, options = load_encoder(arguments.model), arguments.options
    model = str(encoder.directory) if encoder else "none"
    bodies = [line["body"] for line in read_documents(get_data_path("search-bodies.jsonl"))][
        :: arguments.step
    ]
    types, fallbacks = infer_field_types(bodies), FallbackCounter(logging.WARNING)
    logging.getLogger("expander").addHandler(fallbacks)
    logging.getLogger("elastic_transport").setLevel(logging.ERROR)
    counts: dict[str, Counter[str]] = {"Proxy": Counter(), "Library": Counter()}
    with connect_engine(arguments.url) as engine, create_temporary_home(find_home(None)) as home:
        expander = Expander.load(home, fields="*", model=model)
        documents = (
            (str(number), item) for number, item in enumerate(generate_documents(bodies, types, expander))
        )
        with create_temporary_index(engine, documents, build_mappings(types), _INDEX_SETTINGS) as index:
            if arguments.profile:
                tune_index(engine, index, home=home, fields=["*"], language="en", model=model)
            scope = expander.resolve_scope(index, engine.get_mappings(index))
            with (
                run_service(upstream=engine.url, fields="*", home=home, model=model) as proxy_url,
                httpx.Client(timeout=60) as http_client,
                Elasticsearch(engine.url, request_timeout=60) as client,
            ):
                direct = partial(post_search, http_client, f"{engine.url}/{index}/_search", {})
                drivers = {
                    "Proxy": partial(post_search, http_client, f"{proxy_url}/{index}/_search", options),
                    "Library": partial(search_with_library, expander, client, {"index": index, **options}),
                }
                for line_number, body in enumerate(bodies, 1):
                    rewritten = expander.plan_rewrite(body, scope, parse_options(options)).body
                    for name, search in drivers.items():
                        for fact in compare_searches(body, rewritten, direct, search, fallbacks):
                            counts[name][fact] += 1
                            if fact in _FAULTS:
                                print(f"{name}, body {line_number}: {fact}.", file=sys.stderr)
        rows = [(fact, *(counter[fact] for counter in counts.values())) for fact in _FACTS + _FAULTS]
        print_table(("", *counts), rows, title=engine.describe_version())
    sys.exit(any(counter[fault] for counter in counts.values() for fault in _FAULTS))


if __name__ == "__main__":
    main()
