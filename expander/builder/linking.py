"""Joining wordnets through their interlingual ids."""

from collections import Counter, defaultdict
from functools import cache

from msgspec.structs import replace

from expander.builder.database import iter_bundled_sense_keys
from expander.builder.wordnet import Wordnet


@cache
def get_wordnet30_interlingual_ids() -> dict[str, str]:
    """Return the interlingual id of each synset of WordNet 3.0.

    The interlingual index numbers those synsets by offset: adjectives, adverbs, verbs, nouns.
    """
    synsets = sorted(
        {synset for _, synset in iter_bundled_sense_keys()}, key=lambda id: ("arvn".index(id[-1]), id)
    )
    return {synset: f"i{number}" for number, synset in enumerate(synsets, 1)}


def get_interlingual_ids(wordnet: Wordnet) -> dict[str, str]:
    """Return a wordnet's synsets by interlingual id. Database files have none, so map their sense keys."""
    if wordnet.sense_keys and not wordnet.interlingual:
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for key, wordnet30_id in iter_bundled_sense_keys():
            if synset := wordnet.sense_keys.get(key):
                votes[wordnet30_id][synset] += 1
        interlingual_ids = get_wordnet30_interlingual_ids()
        wordnet.interlingual = {
            interlingual_ids[id]: counts.most_common(1)[0][0] for id, counts in votes.items()
        }
    return wordnet.interlingual


def link_wordnets(base: Wordnet, other: Wordnet) -> None:
    """Add another wordnet's words to `base`, and those of its synsets that `base` lacks."""
    base_ids = get_interlingual_ids(base)
    ids = {id: base_ids[ili] for ili, id in get_interlingual_ids(other).items() if ili in base_ids}
    new_ids = [id for id in other.concepts if id not in ids]
    for id in new_ids:
        ids[id] = id
        while ids[id] in base.concepts:
            ids[id] = f"{other.language}-{ids[id]}"
    for id in new_ids:
        concept = other.concepts[id]
        relations = {name: [ids[target] for target in targets] for name, targets in concept.relations.items()}
        base.concepts[ids[id]] = replace(concept, id=ids[id], relations=relations)
    for ili, id in other.interlingual.items():
        base_ids.setdefault(ili, ids[id])

    index = base.get_index(other.language)
    lemmas = [lemma for members in other.get_index().members.values() for lemma in members]
    index.add_source((lemma.spelling, ids[lemma.synset]) for lemma in lemmas)
    for lemma in lemmas:
        added = index.senses[lemma.word][ids[lemma.synset]]
        added.count = max(added.count, lemma.count)
        derived = ((word, ids[target]) for word, target in lemma.derived)
        added.derived = tuple(dict.fromkeys((*added.derived, *derived)))
        added.usage_domains += tuple(ids[domain] for domain in lemma.usage_domains)
    index.irregular_forms += other.get_index().irregular_forms
    if other.language != base.language:
        for id, concept in other.concepts.items():
            if parents := concept.get_targets("hypernym", "instance_hypernym"):
                index.parents[ids[id]] = [ids[parent] for parent in parents]
    base.sources += other.sources
    if new_ids:
        base.normalize_relations()
