"""Domain categories and the context score, learned from Reuters and evaluated on SemCor's economic files.

WordNet's sense order and tag counts come from SemCor, so nothing here uses them: senses are listed by id.
"""

import argparse
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from benchmarks import semcor
from benchmarks.common import get_data_path, print_table
from expander.lexicon import Lexicon
from expander.lexicon.first_use import open_lexicon
from expander.lexicon.hierarchy import Hierarchy
from expander.storage.home import find_home
from expander.storage.readers import read_documents
from expander.tuner.categories import FACTOR_WEIGHTS, select_category_set, sweep_category_sets
from expander.tuner.corpus import Corpus, read_corpus
from expander.tuner.evaluation import (
    PruningPerformance,
    ReferenceWord,
    evaluate_categories,
    fit_factor_weights,
)
from expander.tuner.lemmas import find_lemmas, list_nouns
from expander.tuner.plot import plot_sweep
from expander.tuner.sense_evidence import ContextScorer

REDUCTION = 0.37


def read_reuters() -> Iterator[str]:
    with zipfile.ZipFile(get_data_path("nltk_data", "corpora", "reuters.zip")) as archive:
        for name in sorted(archive.namelist()):
            if name.rpartition("/")[2].isdigit():
                yield archive.read(name).decode("latin-1")


def read_collection_texts(name: str) -> Iterator[str]:
    for document in read_documents(get_data_path("retrieval", name, "corpus.jsonl")):
        yield f"{document.get('title', '')}\n{document['text']}"


def compute_context_scores(lexicon: Lexicon, corpus: Corpus) -> dict[str, dict[str, float]]:
    lemmas = find_lemmas(lexicon.get_vocabulary(), corpus)
    return {
        evidence.word: dict(zip(lemmas[evidence.word].priors, evidence.context.tolist(), strict=True))
        for evidence in ContextScorer(lexicon, corpus, lemmas).iter_evidence()
    }


def evaluate_scores(
    scores: Mapping[str, Mapping[str, float]], reference: Mapping[str, ReferenceWord]
) -> PruningPerformance:
    """Prune the lowest-scoring `REDUCTION` of item ambiguous word's senses.

    A fractional sense is counted by its expectation.
    """
    ranked = {
        lemma: sorted(word.senses, key=lambda sense: -scores[lemma][sense])
        for lemma, word in reference.items()
        if lemma in scores and len(word.senses) > 1
    }
    correct_count = 0.0
    for lemma, senses in ranked.items():
        kept = np.clip((1 - REDUCTION) * len(senses) - np.arange(len(senses)), 0, 1)
        correct_count += kept @ [reference[lemma].tag_counts[sense] for sense in senses]
    return PruningPerformance(
        correct_count / sum(reference[lemma].tag_counts.total() for lemma in ranked), REDUCTION
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, help="draw the factors over the sweep in this file")
    arguments = parser.parse_args()
    lexicon = open_lexicon(find_home())
    hierarchy = Hierarchy(lexicon)
    corpus = read_corpus(read_reuters())
    lemmas = find_lemmas(lexicon.get_vocabulary(), corpus)
    tagged = semcor.read_reference_words(lexicon, semcor.ECONOMIC)
    reference = {lemma: word for lemma, word in tagged.items() if lemma in lemmas}

    sets = sweep_category_sets(hierarchy, list_nouns(lemmas))
    results = [evaluate_categories(hierarchy, item, reference) for item in sets]
    fitted = fit_factor_weights(sets, results)
    best, refitted = select_category_set(sets), select_category_set(sets, weights=fitted)
    other = read_corpus(read_collection_texts("med"))
    unrelated = select_category_set(
        sweep_category_sets(hierarchy, list_nouns(find_lemmas(lexicon.get_vocabulary(), other)))
    )

    rows = [
        (f"Categories ({len(best.shares)}, set {best.number} of {len(sets)})", results[best.number - 1]),
        (
            f"With fitted weights ({len(refitted.shares)}, set {refitted.number})",
            results[refitted.number - 1],
        ),
        (
            f"Categories from MED ({len(unrelated.shares)})",
            evaluate_categories(hierarchy, unrelated, reference),
        ),
        ("Context score", evaluate_scores(compute_context_scores(lexicon, corpus), reference)),
        ("Context score from MED", evaluate_scores(compute_context_scores(lexicon, other), reference)),
    ]
    print_table(
        ("Pruning", "Precision", "Reduction"),
        [(name, f"{result.precision:.1%}", f"{result.reduction:.1%}") for name, result in rows],
        title=f"{corpus.documents:,} Reuters articles; {len(reference)} nouns of SemCor's economic files",
    )
    print_table(
        ("Weights", *FACTOR_WEIGHTS._fields),
        [
            (name, *(f"{w:.2f}" for w in item))
            for name, item in (("Paper", FACTOR_WEIGHTS), ("Fitted", fitted))
        ],
    )
    print("Categories:", ", ".join(lexicon.synsets[item].lemmas[0] for item in best.shares))
    if arguments.plot:
        plot_sweep(sets, best, arguments.plot, title="Sets of categories for Reuters")


if __name__ == "__main__":
    main()
