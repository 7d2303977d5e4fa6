"""What an expanded query costs the engine, against the plain one.

python -m benchmarks.engine_time [--documents 500000] [--queries 100] [--index NAME] [--home DIRECTORY]
    [--clause-costs] [--url URL]

`--index` names an index that is loaded if missing, and kept for the next run. `--home` keeps its profile, and
also times feedback.
`--clause-costs` measures each kind of addition, for the cost model of query pruning.
"""

import argparse
import random
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.common import connect_engine, get_data_path, print_table
from benchmarks.feedback import SPEED_COLUMNS, measure_speed
from benchmarks.generated import generate_abstracts
from expander import Expander
from expander.bench.indices import build_text_mappings, create_temporary_index, join_fields
from expander.bench.temporary_home import create_temporary_home
from expander.dsl import Fields, rewrite_body
from expander.engine import Engine, build_index_path
from expander.expansion.model import Addition, Expansion, Word
from expander.storage.home import find_home
from expander.storage.json_types import Json
from expander.storage.readers import read_documents
from expander.text.words import WORD
from expander.tuner import tune_index

TARGETS = {"keywords": 2, "sentences": 2}
_ROUND_COUNT = 5
_ADDITION_KINDS = {
    "Scored alternative": Addition("", "equivalent", 0.3, "", "", scored=True),
    "Unscored alternative": Addition("", "equivalent", 0.3, "", ""),
    "Trailing alternative": Addition("", "related", 0.3, "", "", trailing=True),
    "Context word": Addition("", "context", 0.3, "", "", scored=True),
    "Stand-in": Addition("", "context", 0.3, "", "", scored=True, stands_in=True),
}


class EngineTiming(NamedTuple):
    queries: str
    setting: str
    plain_ms: float
    expanded_ms: float

    @property
    def ratio(self) -> float:
        return self.expanded_ms / self.plain_ms


def sample_query_texts(count: int) -> dict[str, list[str]]:
    """Return short queries from NFCorpus, and questions from Cranfield and MED."""

    def read_texts(*names: str) -> list[str]:
        paths = (get_data_path("retrieval", name, "queries.jsonl") for name in names)
        texts = sorted({query["text"] for path in paths for query in read_documents(path)})
        random.Random(0).shuffle(texts)
        return texts

    return {
        "keywords": [text for text in read_texts("nfcorpus") if len(text.split()) <= 4][:count],
        "sentences": [text for text in read_texts("cranfield", "med") if len(text.split()) >= 8][:count],
    }


def build_match_body(text: str) -> Json:
    return {"query": {"match": {"text": text}}}


def time_searches(engine: Engine, index: str, variants: list[list[Json]]) -> list[list[float]]:
    """Return the milliseconds of each search of each variant, less those of a `match_none`.

    The variants are interleaved, and each search counts with its best round, to exclude other load.
    """
    variants = [[{"query": {"match_none": {}}}] * len(variants[0]), *variants]
    best_times = [[float("inf")] * len(bodies) for bodies in variants]
    for _ in range(_ROUND_COUNT):
        for number in range(len(variants[0])):
            for bodies, times in zip(variants, best_times, strict=True):
                start_time = time.perf_counter()
                engine.search(index, bodies[number] | {"_source": False})
                times[number] = min(times[number], 1000 * (time.perf_counter() - start_time))
    overhead = statistics.fmean(best_times[0])
    return [[milliseconds - overhead for milliseconds in times] for times in best_times[1:]]


@contextmanager
def open_corpus_index(engine: Engine, document_count: int, name: str | None) -> Iterator[str]:
    """Yield an index of generated abstracts. One with a `name` is loaded only if missing, and is kept."""
    documents = (
        (str(n), join_fields(document)) for n, document in enumerate(generate_abstracts(document_count))
    )
    mappings = build_text_mappings("english")
    with ExitStack() as stack:
        if name is None:
            name = stack.enter_context(create_temporary_index(engine, documents, mappings, {}))
        elif not engine.index_exists(name):
            engine.create_index(name, mappings, {"number_of_shards": 1, "number_of_replicas": 0})
            engine.bulk(name, documents)
        engine.request("POST", build_index_path(name, "_forcemerge"), params={"max_num_segments": 5})
        yield name


def measure_engine_times(
    engine: Engine, document_count: int, query_count: int, index: str | None = None, home: Path | None = None
) -> Iterator[EngineTiming]:
    """Time a `match` for the top ten. The index is tuned unless `home` already has its profile."""
    with open_corpus_index(engine, document_count, index) as name, ExitStack() as stack:
        home = home or stack.enter_context(create_temporary_home(find_home(None)))
        if not Expander.load(home).resolve_scope(name).profile:
            tune_index(engine, name, home=home, fields=["text"])
        expander, mappings = Expander.load(home), engine.get_mappings(name)
        mappings_by_setting = {"with a profile": mappings, "no profile": {"untuned": mappings[name]}}
        for kind, texts in sample_query_texts(query_count).items():
            plain = list(map(build_match_body, texts))
            expanded = [
                [expander.rewrite(body, mappings=mappings) for body in plain]
                for mappings in mappings_by_setting.values()
            ]
            plain_ms, *means = map(statistics.fmean, time_searches(engine, name, [plain, *expanded]))
            for setting, expanded_ms in zip(mappings_by_setting, means, strict=True):
                yield EngineTiming(kind, setting, plain_ms, expanded_ms)


def build_probe_body(text: str, addition: Addition | None, tie_breaker: float = 1.0) -> Json:
    """Return the search for `text` with word weights, and with `addition` for its first word."""
    first, *others = (Word(match[0], *match.span(), weight=0.85) for match in WORD.finditer(text))
    words = (replace(first, additions=(addition,) if addition else ()), *others)
    expansion = Expansion(text, "balanced", "en", words, original_weight=0.15, tie_breaker=tie_breaker)
    return rewrite_body(build_match_body(text), Fields(["text"]), lambda _: expansion, max_clauses=900).body


def measure_clause_costs(engine: Engine, index: str, query_count: int) -> Iterator[tuple[str, float, float]]:
    """Yield each kind of addition with its fixed milliseconds, and those for 100,000 documents read."""
    samples = sample_query_texts(query_count)
    texts = samples["keywords"]
    words = [word for text in samples["sentences"] for word in text.split() if len(word) > 4]
    pairs = random.Random(0).sample(list(pairwise(words)), len(texts))
    added_words, phrases = [first for first, _ in pairs], [" ".join(pair) for pair in pairs]
    scored = _ADDITION_KINDS["Scored alternative"]
    cases = [(name, addition, added_words, 1.0) for name, addition in _ADDITION_KINDS.items()]
    cases += [
        ("Scored alternative, `tie_breaker` below 1", scored, added_words, 0.4),
        ("Phrase", scored, phrases, 1.0),
    ]
    variants = [[build_probe_body(text, None) for text in texts]]
    for _, addition, added_texts, tie_breaker in cases:
        entries = zip(texts, added_texts, strict=True)
        variants.append(
            [build_probe_body(t, replace(addition, text=added), tie_breaker) for t, added in entries]
        )
    base_times, *case_times = time_searches(engine, index, variants)
    count_path = build_index_path(index, "_count")
    frequencies = {
        word: engine.request("POST", count_path, build_match_body(word))["count"] / 100_000
        for pair in pairs
        for word in pair
    }
    for (name, _, added_texts, _), times in zip(cases, case_times, strict=True):
        # The rarest word of a phrase leads its conjunction.
        read_counts = [min(map(frequencies.__getitem__, added.split())) for added in added_texts]
        added_times = [time - base for time, base in zip(times, base_times, strict=True)]
        slope, intercept = statistics.linear_regression(read_counts, added_times)
        yield name, intercept, slope


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=500_000)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--index")
    parser.add_argument("--home", type=Path)
    parser.add_argument("--clause-costs", action="store_true")
    parser.add_argument("--url")
    arguments = parser.parse_args()
    with (
        connect_engine(arguments.url) as engine,
        open_corpus_index(engine, arguments.documents, arguments.index) as index,
    ):
        document_count = engine.request("GET", build_index_path(index, "_count"))["count"]
        title = f"{document_count:,} documents on {engine.describe_version()}"
        if arguments.clause_costs:
            costs = measure_clause_costs(engine, index, arguments.queries)
            cost_rows = [(name, f"{fixed:.2f}", f"{variable:.2f}") for name, fixed, variable in costs]
            print_table(("Addition", "Fixed, ms", "For 100,000 documents, ms"), cost_rows, title=title)
            return
        rows = [
            (
                t.queries,
                t.setting,
                f"{t.plain_ms:.2f}",
                f"{t.expanded_ms:.2f}",
                f"{t.ratio:.1f}",
                TARGETS[t.queries],
            )
            for t in measure_engine_times(engine, document_count, arguments.queries, index, arguments.home)
        ]
        print_table(
            ("Queries", "Expansion", "Plain, ms", "Expanded, ms", "Ratio", "Target"), rows, title=title
        )
        if arguments.home:
            feedback_rows = [
                [kind, *measure_speed(engine, arguments.home, index, texts)]
                for kind, texts in sample_query_texts(arguments.queries).items()
            ]
            print_table(["Medians", *SPEED_COLUMNS], feedback_rows)


if __name__ == "__main__":
    main()
