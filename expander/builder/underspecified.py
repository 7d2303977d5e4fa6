"""Underspecified senses: the senses of a word that a class, a facet rule or metonymy groups together."""

from collections.abc import Callable, Iterator
from itertools import combinations
from statistics import fmean

from expander.builder.classes import WordCluster, find_systematic_members
from expander.builder.facet_rules import FacetRule, SensePair, match_facet_rules
from expander.builder.metonymy import MERONYM_RELATIONS, extract_metonymy_features, predict_metonymy
from expander.builder.taxonomy import Taxonomy
from expander.builder.wordnet import Lemma, LemmaIndex, Wordnet

type SenseGroup = dict[Lemma, str]
"""An underspecified sense: its senses, each with the synset of its facet."""
type SenseFilter = Callable[[Lemma], bool]

_MIN_CLASS_SIZE = 3
"""Two words may be ambiguous in the same way by chance, and are mostly spellings of one word."""
_RELIABLE_LIFT = 40
"""Below this lift a rule also matches homonyms, so its pair needs `_MIN_RULE_PROBABILITY`."""
_MIN_RULE_PROBABILITY = 0.35
_MIN_RELATIVE_LIFT = 0.3
_MIN_PROBABILITY = 0.55
"""For a sense that no rule matches, the mean metonymy probability with the senses of the group it joins."""
_METAPHOR_LEXFILES = [{"noun.person", lexfile} for lexfile in ("noun.animal", "noun.plant", "noun.food")]
"""Calling a person a `dog` or a `peach` is regular too, but no search means both senses."""


def find_underspecified_senses(
    wordnet: Wordnet,
    index: LemmaIndex,
    taxonomy: Taxonomy,
    clusters: list[WordCluster],
    is_common: SenseFilter,
) -> list[SenseGroup]:
    """Group senses by class facets, then by facet rules, then by the metonymy model."""
    groups = [g for cluster in clusters for g in _iter_class_groups(wordnet, taxonomy, cluster, is_common)]
    group_by_sense = {sense: group for group in groups for sense in group}

    def link_senses(pair: SensePair, facets: tuple[str, ...]) -> None:
        first, second = map(group_by_sense.get, pair)
        if first and second:
            return  # Merging two groups would chain unrelated senses, including homonyms.
        if (group := first or second) is None:
            groups.append(group := {})
        for sense, facet in zip(pair, facets, strict=True):
            group.setdefault(sense, facet)
            group_by_sense[sense] = group

    senses, rules = find_sense_pairs(index, taxonomy, is_common)
    features = extract_metonymy_features(wordnet, senses, rules)
    probabilities = dict(zip(rules, predict_metonymy(features), strict=True))

    best_lifts: dict[Lemma, float] = {}
    for pair, rule in sorted(((p, r) for p, r in rules.items() if r), key=lambda item: -item[1].lift):
        if _is_reliable_match(wordnet, pair, rule, probabilities[pair]):
            # The broad rule (plant, food) must not link the cactus `tuna` to the food that is a fish.
            best_lift = max([best_lifts.setdefault(sense, rule.lift) for sense in pair])
            if rule.lift >= _MIN_RELATIVE_LIFT * best_lift:
                link_senses(pair, rule.facets)

    for pair in sorted(rules, key=probabilities.__getitem__, reverse=True):
        if probabilities[pair] < _MIN_PROBABILITY:
            break
        left, right = (group_by_sense.get(sense) or (sense,) for sense in pair)
        scores = [probabilities.get((a, b)) or probabilities.get((b, a), 0.0) for a in left for b in right]
        facets = tuple(next(iter(taxonomy.parents[sense.synset]), sense.synset) for sense in pair)
        is_metaphor = _get_lexfiles(wordnet, pair) in _METAPHOR_LEXFILES
        if fmean(scores) >= _MIN_PROBABILITY and facets[0] != facets[1] and not is_metaphor:
            link_senses(pair, facets)
    return groups


def find_sense_pairs(
    index: LemmaIndex, taxonomy: Taxonomy, is_common: SenseFilter
) -> tuple[dict[str, list[Lemma]], dict[SensePair, FacetRule | None]]:
    """Return the common senses of each polysemous noun, and each pair of them with its facet rule."""
    nouns = index.get_polysemous_words("n", include_phrases=True)
    senses = {word: list(filter(is_common, lemmas)) for word, lemmas in nouns.items()}
    pairs = [pair for lemmas in senses.values() for pair in combinations(lemmas, 2)]
    return senses, dict(zip(pairs, match_facet_rules(pairs, taxonomy), strict=True))


def _iter_class_groups(
    wordnet: Wordnet, taxonomy: Taxonomy, cluster: WordCluster, is_common: SenseFilter
) -> Iterator[SenseGroup]:
    if {wordnet.concepts[facet].lexfile for facet in cluster.facets} in _METAPHOR_LEXFILES:
        return
    groups = find_systematic_members(cluster, wordnet, taxonomy, is_common).values()
    if len({frozenset(sense.synset for sense in group) for group in groups}) >= _MIN_CLASS_SIZE:
        yield from groups


def _is_reliable_match(wordnet: Wordnet, pair: SensePair, rule: FacetRule, probability: float) -> bool:
    """Tell whether a rule's match is metonymy, as opposed to a metaphor or a coincidence."""
    if pair[1].synset in wordnet.concepts[pair[0].synset].get_targets(*MERONYM_RELATIONS):
        return True
    lexfiles = _get_lexfiles(wordnet, pair)
    if len(lexfiles) == 1 or lexfiles in _METAPHOR_LEXFILES:
        return False
    return rule.lift >= _RELIABLE_LIFT or probability >= _MIN_RULE_PROBABILITY


def _get_lexfiles(wordnet: Wordnet, pair: SensePair) -> set[str]:
    return {wordnet.concepts[sense.synset].lexfile for sense in pair}
