"""A logistic model of whether two noun senses of a word are related by metonymy."""

from collections import Counter
from functools import cache
from math import log, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from expander.builder.facet_rules import FacetRule, SensePair
from expander.builder.wordnet import Lemma, Wordnet
from expander.text.languages import stem_words
from expander.text.stop_words import get_stop_words
from expander.text.words import WORD

WEIGHTS = {
    "bias": -1.55,
    "definition_cosine": 2.96,
    "mentions_headword": 0.64,
    "mentions_synonym": 0.7,
    "shares_derivation": 1.05,
    "is_meronym": 1.75,
    "is_act_and_other": 0.46,
    "has_person": -0.59,
    "has_dominant_sense": 0.8,
    "log_sense_count": -0.7,
    "log_rule_lift": 0.11,
}
"""From `python -m benchmarks.chainnet --fit`, which uses half of ChainNet's words."""
MERONYM_RELATIONS = [f"{s}_{kind}" for s in ("holo", "mero") for kind in ("part", "substance", "member")]


def extract_metonymy_features(
    wordnet: Wordnet, senses: dict[str, list[Lemma]], rules: dict[SensePair, FacetRule | None]
) -> NDArray[np.float64]:
    """Return one row for each pair in `rules`, with the columns of `WEIGHTS`."""
    stop_words = get_stop_words(wordnet.language)

    def get_stems(words: list[str]) -> frozenset[str]:
        return frozenset(stem_words(wordnet.language, words) or words)

    @cache
    def get_definition_stems(synset: str) -> frozenset[str]:
        words = WORD.findall(wordnet.concepts[synset].definition.lower())
        return get_stems([word for word in words if word not in stop_words])

    @cache
    def get_lemma_stems(synset: str) -> frozenset[str]:
        return get_stems([lemma.word.rpartition(" ")[2] for lemma in wordnet.get_lemmas(synset)])

    synsets = {sense.synset for pair in rules for sense in pair}
    frequencies = Counter(stem for synset in synsets for stem in get_definition_stems(synset))

    def sum_idf(stems: frozenset[str]) -> float:
        return sum(log(len(synsets) / frequencies[stem]) for stem in sorted(stems))

    get_norm = cache(lambda synset: sqrt(1 + sum_idf(get_definition_stems(synset))))
    dominant = {max(lemmas, key=lambda lemma: lemma.count) for lemmas in senses.values() if lemmas}
    rows = []
    for (first, second), rule in rules.items():
        a, b = first.synset, second.synset
        definition_a, definition_b = get_definition_stems(a), get_definition_stems(b)
        # Definitions are in the base language, so the headword is whatever both synsets share in it.
        headword = get_lemma_stems(a) & get_lemma_stems(b)
        synonyms = (get_lemma_stems(a) & definition_b) | (get_lemma_stems(b) & definition_a)
        lexfiles = [wordnet.concepts[a].lexfile, wordnet.concepts[b].lexfile]
        rows.append(
            (
                1,
                sum_idf((definition_a & definition_b) - headword) / (get_norm(a) * get_norm(b)),
                not headword.isdisjoint(definition_a | definition_b),
                bool(synonyms - headword),
                not {id for _, id in first.derived}.isdisjoint(id for _, id in second.derived),
                b in wordnet.concepts[a].get_targets(*MERONYM_RELATIONS),
                lexfiles.count("noun.act") == 1,
                "noun.person" in lexfiles,
                first in dominant or second in dominant,
                log(len(senses[first.word])),
                log(rule.lift) if rule else 0,
            )
        )
    return np.array(rows, np.float64).reshape(-1, len(WEIGHTS))


def predict_metonymy(features: NDArray[np.float64]) -> list[float]:
    return [round(float(p), 6) for p in np.asarray(expit(features @ np.array(list(WEIGHTS.values()))))]
