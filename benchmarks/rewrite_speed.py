"""`rewrite` of three words with no encoder, against collecting the same words' synonyms with NLTK.

The target is twice NLTK's speed. Both start with empty caches, alternate, and never see a query twice.
"""

import argparse
import gc
import time
from itertools import islice
from typing import NamedTuple

from benchmarks.common import print_table
from benchmarks.generated import iter_unseen_texts
from benchmarks.nltk_peer import load_nltk_wordnet
from benchmarks.proxy.load import Workload, build_search_body, create_workload
from benchmarks.proxy.processes import INDEX
from expander import Expander

FIRST_SIGHT = "every word at first sight"
STREAM = "words repeat, as in traffic"


class Timing(NamedTuple):
    """Mean microseconds a query."""

    expander: float
    nltk: float


def time_rewriters(work: Workload, texts: list[str]) -> Timing:
    expander = Expander.load(work.tuned_home, model="none")
    with load_nltk_wordnet() as wordnet:

        def rewrite_query(text: str) -> object:
            return expander.rewrite(build_search_body(text), index=INDEX)

        def collect_synonyms(text: str) -> object:
            return [
                {name for s in wordnet.synsets(word) for name in s.lemma_names()} for word in text.split()
            ]

        # Imports and opening files are start-up, which is measured on its own.
        rewrite_query("quickly warm engines"), collect_synonyms("quickly warm engines")
        # One collection of NLTK's heap would cost as much as the whole run, on whichever side it fell.
        gc.collect()
        gc.freeze()
        totals = [0.0, 0.0]
        for start in range(0, len(texts), 100):
            for side, run in enumerate((rewrite_query, collect_synonyms)):
                start_time = time.process_time()
                for text in texts[start : start + 100]:
                    run(text)
                totals[side] += time.process_time() - start_time
    return Timing(*(total / len(texts) * 1e6 for total in totals))


def measure_rewrite_times(work: Workload, queries: int = 10_000) -> dict[str, Timing]:
    return {
        FIRST_SIGHT: time_rewriters(work, list(islice(iter_unseen_texts(work.texts), queries // 5))),
        STREAM: time_rewriters(work, list(islice(work.texts, queries))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=5000, help="for the profile and the queries")
    parser.add_argument("--queries", type=int, default=10_000)
    arguments = parser.parse_args()
    with create_workload(arguments.documents) as work:
        timings = measure_rewrite_times(work, arguments.queries)
    rows = [
        (name, f"{t.expander:.0f}", f"{t.nltk:.0f}", f"{t.nltk / t.expander:.2f}")
        for name, t in timings.items()
    ]
    print_table(("Queries", "`rewrite`, µs", "NLTK, µs", "Times as fast"), rows)


if __name__ == "__main__":
    main()
