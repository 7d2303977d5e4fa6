"""Score underspecified senses against ChainNet (Maudslay, Teufel, Bond and Pustejovsky).

Its metonymy links are the pairs of senses to find, and its homonyms are the harmful errors. Precision counts
direct links only, so it is a lower bound. Only the words with an even CRC-32 are used for fitting.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import combinations
from zlib import crc32

import numpy as np
from scipy.optimize import minimize

from benchmarks.common import get_data_path, print_table
from expander.builder.build import disable_gc
from expander.builder.database import BUNDLED, iter_bundled_sense_keys, read_database
from expander.builder.metonymy import WEIGHTS, extract_metonymy_features
from expander.builder.taxonomy import Taxonomy
from expander.builder.underspecified import find_sense_pairs
from expander.builder.wordnet import Wordnet
from expander.lexicon import Vocabulary
from expander.lexicon.first_use import open_lexicon
from expander.storage.home import find_home

type GetGroups = Callable[[str], Iterable[Iterable[str]]]


class ChainNet:
    def __init__(self) -> None:
        synsets = dict(iter_bundled_sense_keys())
        self.clusters = {
            word["wordform"]: {synsets[key]: n for n, keys in enumerate(word["clusters"]) for key in keys}
            for word in read_annotations("homonymy")
        }
        """For each word, the cluster number of each sense. Senses in different clusters are homonyms."""
        self.links = {
            (link["wordform"], frozenset((synsets[link["from_sense"]], synsets[link["to_sense"]])))
            for link in read_annotations("metonymy")
        }
        self.held_out_words = {word for word in self.clusters if crc32(word.encode()) % 2}
        self.training_words = self.clusters.keys() - self.held_out_words

    def score_groups(self, get_groups: GetGroups, words: set[str]) -> tuple[float, float, float]:
        """Return the precision, recall and homonym share of the pairs inside each word's groups."""
        pairs = {
            (word, frozenset(pair))
            for word in words
            for group in get_groups(word)
            for pair in combinations([sense for sense in group if sense in self.clusters[word]], 2)
        }
        correct_count = len(pairs & self.links)
        expected_count = sum(word in words for word, _ in self.links)
        homonym_count = sum(len({self.clusters[word][sense] for sense in pair}) > 1 for word, pair in pairs)
        return correct_count / len(pairs), correct_count / expected_count, homonym_count / len(pairs)


def read_annotations(name: str) -> list[dict]:
    return json.loads(get_data_path("senses", "chainnet", f"{name}.json").read_text("utf-8"))["content"]


def get_sense_groups(vocabulary: Vocabulary, word: str) -> Iterable[list[str]]:
    groups = defaultdict(list)
    entry = vocabulary.entries.get(word.lower().replace("_", " "))
    for sense in entry.senses if entry else ():
        groups[sense.group].append(sense.id)
    return groups.values()


def fit_weights(wordnet: Wordnet, gold: ChainNet) -> dict[str, float]:
    """Fit the metonymy model on the training words, by logistic regression with an L2 penalty."""
    index = wordnet.get_index()
    senses, rules = find_sense_pairs(index, Taxonomy(wordnet), lambda s: wordnet.is_common_noun(s, index))
    is_training = [a.word in gold.training_words for a, _ in rules]
    features = extract_metonymy_features(wordnet, senses, rules)[is_training]
    labels = np.array([(a.word, frozenset((a.synset, b.synset))) in gold.links for a, b in rules])[
        is_training
    ]

    def compute_loss(weights: np.ndarray) -> float:
        scores = features @ weights
        return np.logaddexp(0, scores).sum() - scores[labels].sum() + weights @ weights / 2

    return dict(zip(WEIGHTS, minimize(compute_loss, np.zeros(len(WEIGHTS))).x.round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home")
    parser.add_argument("--fit", action="store_true", help="print new weights for builder/metonymy.py")
    arguments = parser.parse_args()
    gold = ChainNet()
    if arguments.fit:
        with disable_gc():
            print(json.dumps(fit_weights(read_database(BUNDLED), gold), indent=4))
        return
    vocabulary = open_lexicon(find_home(arguments.home)).get_vocabulary("en")
    runs: dict[str, tuple[GetGroups, set[str]]] = {
        "All senses of a word": (lambda word: [gold.clusters[word]], gold.held_out_words),
        "Underspecified senses, training half": (
            lambda w: get_sense_groups(vocabulary, w),
            gold.training_words,
        ),
        "Underspecified senses, held-out half": (
            lambda w: get_sense_groups(vocabulary, w),
            gold.held_out_words,
        ),
    }
    rows = [[label, *(f"{x:.3f}" for x in gold.score_groups(*run))] for label, run in runs.items()]
    print_table(["Pairs grouped", "Precision", "Recall", "Homonyms"], [*rows, ["Target", 0.5, 0.2, 0.05]])


if __name__ == "__main__":
    main()
