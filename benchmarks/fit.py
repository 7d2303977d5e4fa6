"""Fit the ranking weights in a simulated engine, and print them for expander/weights.py.

LISA and walmart-amazon are scored and never fitted. Profiles named `fit-COLLECTION` stay in the home for the
next run.
"""

import argparse
from collections.abc import Mapping, Sequence

import numpy as np

from benchmarks.cached_encoder import load_cached_encoder
from benchmarks.common import SEVEN_COLLECTIONS, print_table
from benchmarks.fitting.ascent import fit_weights
from benchmarks.fitting.collection import SimulatedCollection
from benchmarks.fitting.table import FeatureTable
from expander.lexicon.first_use import open_lexicon
from expander.senses.vector_cache import get_vector_cache
from expander.storage.home import find_home
from expander.weights import DEFAULT_WEIGHTS, Weights

HELD_OUT_COLLECTIONS = ("lisa", "walmart-amazon")


def format_row(
    label: str, collections: Sequence[SimulatedCollection], weights: Mapping[str, Weights]
) -> list[str]:
    """Score the test queries through the whole pipeline, with each collection's weights."""
    changes, helped_count, hurt_count = [], 0, 0
    for collection in collections:
        plain, expanded = collection.evaluate(None), collection.evaluate(weights[collection.name])
        changes.append(expanded.mean() / plain.mean() - 1)
        helped_count += np.sum(expanded > plain + 1e-9)
        hurt_count += np.sum(expanded < plain - 1e-9)
    return [
        label,
        *(f"{change:+.1%}" for change in [*changes, np.mean(changes[:8])]),
        f"{helped_count} / {hurt_count}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leave-out", action="store_true", help="also fit without each collection in turn")
    parser.add_argument("--check", action="store_true", help="only score the committed weights")
    parser.add_argument("--queries", type=int, default=400, help="the most queries of each collection")
    arguments = parser.parse_args()
    lexicon, encoder = open_lexicon(find_home()), load_cached_encoder()
    names = (*SEVEN_COLLECTIONS, *HELD_OUT_COLLECTIONS)
    collections = [SimulatedCollection(name, lexicon, encoder, arguments.queries) for name in names]
    rows = [format_row("committed", collections, dict.fromkeys(names, DEFAULT_WEIGHTS))]
    if not arguments.check:
        tables = {
            item.name: FeatureTable(item, DEFAULT_WEIGHTS)
            for item in collections
            if item.name in SEVEN_COLLECTIONS
        }
        weights = dict.fromkeys(names, fit_weights(list(tables.values())))
        print(weights[names[0]])
        rows.append(format_row("fitted", collections, weights))
        if arguments.leave_out:
            weights |= {
                omitted: fit_weights([table for name, table in tables.items() if name != omitted])
                for omitted in tables
            }
            rows.append(format_row("collection left out", collections, weights))
    get_vector_cache(lexicon, encoder).save()
    print_table(["Simulated nDCG@10", *names, "mean of eight", "helped / hurt"], rows)


if __name__ == "__main__":
    main()
