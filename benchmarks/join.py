"""Time the similarity join against the paper's double loop, on WordNet 3.0's polysemous nouns.

The loop takes minutes, so it is timed on a sample of its outer rows and scaled up.
"""

import argparse
import random
import time

from benchmarks.common import print_table
from expander.builder.build import disable_gc
from expander.builder.database import BUNDLED, read_database
from expander.builder.similarity import find_similar_pairs
from expander.builder.taxonomy import Taxonomy


def compare_all_pairs(
    features: list[frozenset[str]], rows: list[int], threshold: float
) -> set[tuple[int, int]]:
    """Steps 6 to 9 of the paper: compare each noun with each noun."""
    pairs = set()
    for row in rows:
        row_features = features[row]
        for column, other in enumerate(features):
            shared = len(row_features & other)
            if shared and shared / (len(row_features) + len(other) - shared) > threshold and row != column:
                pairs.add((row, column))
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=300, help="outer rows of the double loop")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[0.75])
    arguments = parser.parse_args()
    with disable_gc():
        wordnet = read_database(BUNDLED)
    taxonomy = Taxonomy(wordnet)
    features = [
        taxonomy.get_features(senses) for senses in wordnet.get_index().get_polysemous_words("n").values()
    ]
    sample = random.Random(0).sample(range(len(features)), arguments.sample)

    rows = []
    for threshold in arguments.thresholds:
        times = []
        for _ in range(3):
            start = time.process_time()
            blocks = list(find_similar_pairs(features, threshold))
            times.append(time.process_time() - start)
        join = sorted(times)[1]
        start = time.process_time()
        expected = compare_all_pairs(features, sample, threshold)
        loop = (time.process_time() - start) * len(features) / len(sample)

        pairs = [
            pair for block in blocks for pair in zip(block.first.tolist(), block.second.tolist(), strict=True)
        ]
        sampled = set(sample)
        is_identical = expected == {pair for a, b in pairs for pair in ((a, b), (b, a)) if pair[0] in sampled}
        rows.append(
            [
                threshold,
                f"{len(pairs):,}",
                f"{loop:.0f} s",
                f"{join:.2f} s",
                f"{loop / join:.0f}",
                is_identical,
            ]
        )
    columns = [
        "Threshold",
        "Pairs",
        "Double loop",
        "Join",
        "Times as fast (target 300)",
        "Same on the sample",
    ]
    print_table(columns, rows, title=f"{len(features):,} nouns, CPU time")


if __name__ == "__main__":
    main()
