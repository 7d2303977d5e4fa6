"""The CPU time of rewriting the costliest searches that the limits allow, and some that they refuse.

python -m benchmarks.rewrite_limits [--home DIRECTORY] [--index NAME] [--model NAME]

Each search has words of the public collections that no earlier one had, so no cache helps. `--index` names a
profile in the home.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from benchmarks.common import get_data_path, print_table
from expander import Expander
from expander.dsl import rewrite_body
from expander.errors import LimitError
from expander.expansion.model import Expansion, TextQuery
from expander.search.options import Options
from expander.storage.json_types import Json
from expander.storage.readers import read_documents

TARGET_SECONDS = 0.2
_WORD_COUNTS = (88, 440, 880)


def build_match(words: list[str], **parameters: str) -> Json:
    return {"match": {"text": {"query": " ".join(words), **parameters}}}


def build_query_string(words: list[str]) -> Json:
    terms = [f"text:{word}" if index % 10 else f"-{word}" for index, word in enumerate(words)]
    return {"query_string": {"query": " ".join(terms), "fields": ["text"]}}


def build_simple_query_string(words: list[str]) -> Json:
    text = "".join(word + "+|"[index % 2] for index, word in enumerate(words))
    return {"simple_query_string": {"query": text[:-1], "fields": ["text"]}}


def split_evenly(words: list[str], part_count: int) -> list[list[str]]:
    return [words[index::part_count] for index in range(min(part_count, len(words)))]


SEARCHES: dict[str, Callable[[list[str]], list[Json]]] = {
    "Two `match` clauses": lambda words: [build_match(part) for part in split_evenly(words, 2)],
    "The same under AND": lambda words: [
        build_match(part, operator="and") for part in split_evenly(words, 2)
    ],
    "Two `query_string` clauses": lambda words: [build_query_string(part) for part in split_evenly(words, 2)],
    "Two `simple_query_string` clauses": lambda words: [
        build_simple_query_string(part) for part in split_evenly(words, 2)
    ],
    "Up to 200 distinct clauses": lambda words: [build_match(part) for part in split_evenly(words, 200)],
    "One text in 200 clauses": lambda words: [build_match(words)] * 200,
    "One text in 30 `query_string` clauses": lambda words: [build_query_string(words)] * 30,
}


def iter_distinct_words() -> Iterator[str]:
    """Yield the collections' words in a seeded order, starting over when they run out."""
    words = {
        word
        for name in ("cranfield", "cisi", "med", "nfcorpus")
        for document in read_documents(get_data_path("retrieval", name, "corpus.jsonl"))
        for word in document["text"].lower().split()
        if word.isalpha()
    }
    rng = random.Random(0)
    while True:
        yield from rng.sample(sorted(words), len(words))


def measure_cpu_seconds(expander: Expander, index: str | None, queries: list[Json]) -> tuple[float, float]:
    """Return the CPU time of one rewrite, and the part of it that is not spent on expanding texts."""
    scope = expander.resolve_scope(index, fields=["text"])
    expansion_seconds = 0.0

    def expand_query(query: TextQuery) -> Expansion:
        nonlocal expansion_seconds
        start_time = time.process_time()
        expansion = expander.expand_query(scope, Options(), query)
        expansion_seconds += time.process_time() - start_time
        return expansion

    body = {"query": {"bool": {"should": queries}}, "highlight": {"fields": {"text": {}}}}
    start_time = time.process_time()
    with suppress(LimitError):
        rewrite_body(body, scope.fields, expand_query, max_clauses=expander.max_clauses)
    seconds = time.process_time() - start_time
    return seconds, seconds - expansion_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home")
    parser.add_argument("--index")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    expander = Expander.load(arguments.home, model=arguments.model)
    words = iter_distinct_words()
    # The first search loads the lexicon's tables and the encoder.
    measure_cpu_seconds(expander, arguments.index, [build_match(list(islice(words, 20)))])
    rows = []
    for name, build_queries in SEARCHES.items():
        searches = (build_queries(list(islice(words, count))) for count in _WORD_COUNTS)
        timings = [measure_cpu_seconds(expander, arguments.index, queries) for queries in searches]
        rows.append((name, *(f"{total:.3f} ({rewriting:.3f})" for total, rewriting in timings)))
    title = f"CPU seconds, and in parentheses without expanding the texts. The target is {TARGET_SECONDS}."
    print_table(("Search", *(f"{count} words" for count in _WORD_COUNTS)), rows, title=title)


if __name__ == "__main__":
    main()
