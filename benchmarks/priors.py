"""Fit the weights of an index's sense priors, and check them on corpora that are left out of the fit.

WordNet's tag counts come from SemCor, so each SemCor test's own occurrences are first subtracted from them.
`domain_senses.tsv` holds the model-labeled predominant senses of frequent nouns in six collections.
walmart-amazon is never fitted on, nor are the words in `REPORTED_WORDS`. Encoding the six collections takes
about four minutes, unless `EXPANDER_VECTOR_CACHE` has their vectors.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks import semcor
from benchmarks.cached_encoder import load_cached_encoder
from benchmarks.categories import read_reuters
from benchmarks.common import get_data_path, print_table
from expander.bench import read_collection
from expander.encoder import Encoder
from expander.lexicon import Entry, Lexicon
from expander.lexicon.first_use import open_lexicon
from expander.profile.model import MIN_DOCUMENT_FREQUENCY
from expander.prose.field_classifier import iter_texts
from expander.senses.extended_gloss import format_extended_gloss
from expander.storage.home import find_home
from expander.storage.readers import read_documents, read_rows
from expander.tuner.corpus import read_corpus
from expander.tuner.lemmas import CorpusLemma, find_lemmas
from expander.tuner.priors import (
    PRIOR_WEIGHTS,
    PriorWeights,
    estimate_priors,
    refine_priors,
    select_contenders,
)
from expander.tuner.sense_evidence import ContextScorer, SenseEvidence
from expander.tuner.sense_learning import iter_document_directions
from expander.tuner.vectors import encode_documents, fit_vectors

SEMCOR_GENRES = {"press": "a", "hobbies": "e", "government": "h", "fiction": "ln"}
HELD_OUT = "walmart-amazon"
REPORTED_WORDS = {
    "reuters": ("bank", "bond", "stock", "share", "interest"),
    HELD_OUT: ("mouse", "notebook", "radio", "tablet"),
}
MAX_FITTED_WORDS = 150
type Labels = Mapping[str, Counter[tuple[str, ...]]]
"""For each lemma, how often each set of senses is the correct one."""


class LabeledWord(NamedTuple):
    lemma: CorpusLemma
    evidence: SenseEvidence
    similarities: np.ndarray | None
    is_correct: np.ndarray
    """For each label, the senses that it accepts."""
    label_weights: np.ndarray

    def compute_priors(self, weights: PriorWeights | None) -> np.ndarray:
        """Return the tuned priors, or the wordnet's if `weights` is None."""
        if weights is None:
            return np.array(list(self.lemma.priors.values()))
        priors = estimate_priors(self.lemma, self.evidence, weights)
        if self.similarities is None or not len(contenders := select_contenders(priors)):
            return priors
        return refine_priors(priors, self.evidence, contenders, self.similarities[contenders], weights)


def collect_words(
    lexicon: Lexicon,
    texts: Iterable[str],
    labels: Labels,
    encoder: Encoder | None = None,
    *,
    is_semcor: bool = False,
) -> list[LabeledWord]:
    corpus, vocabulary = read_corpus(texts), lexicon.get_vocabulary()
    lemmas = {word: lemma for word, lemma in find_lemmas(vocabulary, corpus).items() if word in labels}
    directions = {}
    if encoder:
        vectors = fit_vectors(corpus, encode_documents(corpus, encoder))
        directions = dict(
            zip(lemmas, iter_document_directions(corpus, vectors, lemmas.values()), strict=True)
        )
    words = []
    for evidence in ContextScorer(lexicon, corpus, lemmas).iter_evidence(MIN_DOCUMENT_FREQUENCY):
        lemma, counts, similarities = lemmas[evidence.word], labels[evidence.word], None
        if is_semcor:
            lemma = replace(lemma, priors=subtract_tag_counts(vocabulary.entries[evidence.word], counts))
        if encoder:
            glosses = [format_extended_gloss(lexicon, sense) for sense in lemma.priors]
            similarities = encoder.encode_batch(glosses) @ directions[evidence.word]
        is_correct = np.array([[sense in label for sense in lemma.priors] for label in counts])
        # As in a query log, a word's weight grows far more slowly than its frequency.
        label_weights = (
            np.array(list(counts.values())) / (counts.total() or 1) * min(counts.total(), 10) ** 0.5
        )
        if not counts or is_correct.any(axis=1).all():
            words.append(LabeledWord(lemma, evidence, similarities, is_correct, label_weights))
    return words


def subtract_tag_counts(entry: Entry, counts: Counter[tuple[str, ...]]) -> dict[str, float]:
    """Remove occurrences from an entry's priors, which are tag counts plus a pseudo-count of at most 1."""
    total = min((sense.count + 1) / sense.prior for sense in entry.senses)
    remaining = {s.id: max(0.02, s.prior * total - min(s.count, counts[s.id,])) for s in entry.senses}
    return {sense: weight / sum(remaining.values()) for sense, weight in remaining.items()}


def count_labels(sentences: Iterable[semcor.Sentence]) -> Labels:
    labels = defaultdict(Counter)
    for sentence in sentences:
        for token in sentence.tokens:
            if token.senses:
                labels[token.lemma][token.senses[:1]] += 1
    return labels


def collect_skewed_words(lexicon: Lexicon, size: int) -> list[LabeledWord]:
    """Build corpora of `size` CoarseWSD sentences per word, in which one sense predominates."""
    directory = get_data_path("senses", "coarsewsd")
    texts = {document["_id"]: document["text"] for document in read_documents(directory / "corpus.jsonl")}
    sense_texts, word_queries = defaultdict(list), defaultdict(list)
    for row in read_rows(directory / "qrels" / "test.tsv"):
        sense_texts[row.cells["query-id"]].append(texts[row.cells["corpus-id"]])
    for query in read_documents(directory / "queries.jsonl"):
        word_queries[query["text"]].append(query)
    rng, words = random.Random(size), []
    for trial in range(3):
        corpus, labels = [], defaultdict(Counter)
        for word, queries in word_queries.items():
            for _ in range(size):
                query = queries[trial % len(queries)] if rng.random() < 0.8 else rng.choice(queries)
                corpus.append(rng.choice(sense_texts[query["_id"]]))
                labels[word][tuple(query["senses"][word])] += 1
        words += collect_words(lexicon, corpus, labels)
    return words


def collect_domain_words(lexicon: Lexicon, encoder: Encoder | None) -> dict[str, list[LabeledWord]]:
    """Return each collection's labeled nouns, and its `REPORTED_WORDS` with no label."""
    labels = defaultdict(
        dict, {name: {word: Counter() for word in words} for name, words in REPORTED_WORDS.items()}
    )
    for row in read_rows(Path(__file__).with_name("domain_senses.tsv")):
        labels[row.cells["collection"]][row.cells["noun"]] = Counter([tuple(row.cells["senses"].split())])
    return {name: collect_words(lexicon, read_texts(name), labels[name], encoder) for name in labels}


def read_texts(name: str) -> Iterable[str]:
    if name == "reuters":
        return read_reuters()
    documents = read_collection(get_data_path("retrieval", name)).documents()
    return (" ".join(text for _, text in iter_texts(document) if text) for _, document in documents)


def evaluate_priors(words: Sequence[LabeledWord], weights: PriorWeights | None) -> tuple[float, float, float]:
    """Return the log loss, the accuracy of the leading sense, and its mean prior."""
    totals = np.zeros(4)
    for word in words:
        priors, weight = word.compute_priors(weights), word.label_weights.sum()
        losses, hits = -np.log(word.is_correct @ priors), word.is_correct[:, priors.argmax()]
        totals += (word.label_weights @ losses, word.label_weights @ hits, weight * priors.max(), weight)
    return tuple(totals[:3] / totals[3])


def fit_prior_weights(corpora: Iterable[Sequence[LabeledWord]]) -> PriorWeights:
    """Minimize the summed log loss. Large corpora are subsampled."""
    excluded = {word for words in REPORTED_WORDS.values() for word in words}
    corpora = [[word for word in words if word.evidence.word not in excluded] for words in corpora]
    samples = [list(islice(words, 0, None, max(1, len(words) // MAX_FITTED_WORDS))) for words in corpora]
    scale = np.array([10, 1, 10, 0.3, 1, 3])

    def compute_loss(point: np.ndarray) -> float:
        return sum(evaluate_priors(words, PriorWeights(*point * scale))[0] for words in samples)

    options = {"maxiter": 15, "eps": 1e-3}
    return PriorWeights(*minimize(compute_loss, np.ones(6), method="L-BFGS-B", options=options).x * scale)


def print_leading_senses(lexicon: Lexicon, words: Iterable[LabeledWord]) -> None:
    rows = []
    for word in words:
        row = [word.evidence.word]
        for priors in map(word.compute_priors, (PRIOR_WEIGHTS._replace(similarity=0), PRIOR_WEIGHTS)):
            synset = lexicon.synsets[list(word.lemma.priors)[priors.argmax()]]
            row.append(f"{priors.max():.0%} {synset.definition[:45]}")
        rows.append(row)
    print_table(("Word", "Leading sense without the encoder", "With it"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="the encoder, or none; set EXPANDER_VECTOR_CACHE to reuse vectors")
    parser.add_argument("--fit", action="store_true", help="refit, also with each corpus left out")
    arguments = parser.parse_args()
    lexicon = open_lexicon(find_home())
    domain_words = collect_domain_words(lexicon, load_cached_encoder(arguments.model))
    print_leading_senses(
        lexicon, (w for words in domain_words.values() for w in words if not w.is_correct.size)
    )
    labeled = {name: [word for word in words if word.is_correct.size] for name, words in domain_words.items()}

    sentences = list(semcor.read_sentences())
    economic_labels = count_labels(sentence for sentence in sentences if sentence.file in semcor.ECONOMIC)
    genres = [[s for s in sentences if s.file[0] in letters] for letters in SEMCOR_GENRES.values()]
    corpora = {
        "Four SemCor genres": [
            word
            for genre in genres
            for word in collect_words(lexicon, (s.text for s in genre), count_labels(genre), is_semcor=True)
        ],
        "CoarseWSD, 5 to 100 sentences a word": [
            w for n in (5, 20, 100) for w in collect_skewed_words(lexicon, n)
        ],
        "Nouns of five collections": [w for name in labeled if name != HELD_OUT for w in labeled[name]],
    }
    unfitted = {
        f"Nouns of {HELD_OUT}": labeled[HELD_OUT],
        # These labels are of other texts than the corpus, so they test robustness and are not fitted on.
        "Reuters, on SemCor's economic files": collect_words(
            lexicon, read_reuters(), economic_labels, is_semcor=True
        ),
    }
    rows = []
    for name, words in (corpora | unfitted).items():
        variants = [None, PRIOR_WEIGHTS._replace(similarity=0), PRIOR_WEIGHTS]
        if arguments.fit:
            variants.append(fit_prior_weights(other for other in corpora.values() if other is not words))
        results = (evaluate_priors(words, weights) for weights in variants)
        rows.append(
            (name, len(words), *(f"{loss:.2f}, {hits:.0%}, {prior:.0%}" for loss, hits, prior in results))
        )
    columns = ("Corpus", "Words", "WordNet", "Tuned", "With the encoder", "Fitted without it")
    print_table(columns[: len(rows[0])], rows, title="Log loss, leading sense correct, its mean prior")
    if arguments.fit:
        print("Fitted on all:", ", ".join(f"{k} {v:.2f}" for k, v in variants[-1]._asdict().items()))


if __name__ == "__main__":
    main()
