"""The extended gloss of a synset: its lemmas, definition and examples, and those of related synsets.

`list_gloss_sections` defines it. The encoder reads it as a text, and lexical methods as weighted stems.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from math import sqrt
from typing import Literal, NamedTuple

from expander.lexicon import Lexicon, Synset
from expander.lexicon.morphology import find_readings
from expander.text.index_tokenizer import get_stemmer, tokenize_index_terms
from expander.text.stop_words import get_stop_words

_WEIGHT_BY_DISTANCE = (1.5, 1.0, 0.7)
_COHYPONYM_LEMMA_WEIGHT = 0.3
"""Lower than the weight of a co-hyponym's definition, because its lemma names a different thing."""
_MAX_RELATED_SYNSETS = 40
"""For each relation. It bounds the work for a synset such as `person`."""
_MAX_ENCODED_SYNSETS = 8
_MAX_ENCODED_EXAMPLES = 2
_MIN_TRANSLATION_PROBABILITY = 0.15
_HYPERNYM_RELATIONS = ("hypernym", "instance_hypernym")
_DEFINITION_BOILERPLATE = """
use used uses using usually especially often typically chiefly mostly sometimes generally commonly widely
formerly various several numerous certain particular kind type form forms thing things something someone
somebody one two three make makes made making consisting containing characterized relating related
resembling like intended designed considered regarded called known genus genera small large part act etc
"""
_DEFINITION_STOP_WORDS = frozenset(_DEFINITION_BOILERPLATE.split())


class GlossSection(NamedTuple):
    """One field of some synsets."""

    synsets: list[Synset]
    field: Literal["lemmas", "definition", "examples"]
    weight: float
    reason: str


class GlossTerm(NamedTuple):
    """A word of an extended gloss."""

    word: str
    """Its form in the closest section that contains it."""
    weight: float
    reason: str
    is_genus: bool = False
    """Both the definition and a hypernym name it, as they name `ball` for a baseball."""


def list_gloss_sections(lexicon: Lexicon, synset: Synset, max_distance: Literal[1, 2]) -> list[GlossSection]:
    """Return the sections up to `max_distance` relations away, closest first."""
    own_weight, near_weight, far_weight = _WEIGHT_BY_DISTANCE
    hypernyms = _follow_relations(lexicon, [synset], *_HYPERNYM_RELATIONS)
    hyponyms = _follow_relations(lexicon, [synset], "hyponym")
    topics = _follow_relations(lexicon, [synset], "domain_topic")
    neighbors = {
        "what it is": hypernyms,
        "its topic": topics + _follow_relations(lexicon, [synset], "has_domain_topic"),
        "a kind of it": hyponyms,
        "a part or a whole": _follow_relations(lexicon, [synset], "mero_", "holo_"),
        "a related sense": _follow_relations(
            lexicon, [synset], "derivation", "pertainym", "attribute", "similar", "also"
        ),
    }
    sections = [
        GlossSection([synset], "lemmas", own_weight, "names this sense"),
        GlossSection([synset], "definition", own_weight, "in its definition"),
    ]
    for description, synsets in neighbors.items():
        sections.append(GlossSection(synsets, "lemmas", near_weight, f"names {description}"))
        sections.append(GlossSection(synsets, "definition", near_weight, f"describes {description}"))
    sections.append(GlossSection([synset], "examples", near_weight, "in its examples"))
    if max_distance == 2:
        cohyponyms = [
            other for other in _follow_relations(lexicon, hypernyms, "hyponym") if other.id != synset.id
        ]
        descendants = _follow_relations(lexicon, hyponyms, "hyponym")
        topic_members = _follow_relations(lexicon, topics, "has_domain_topic")
        sections += [
            GlossSection(cohyponyms, "definition", far_weight, "describes things like it"),
            GlossSection(cohyponyms, "lemmas", _COHYPONYM_LEMMA_WEIGHT, "names a thing like it"),
            GlossSection(descendants, "lemmas", far_weight, "names a kind of it"),
            GlossSection(descendants, "definition", far_weight, "describes a kind of it"),
            GlossSection(topic_members, "lemmas", far_weight, "belongs to its topic"),
        ]
    return [section for section in sections if section.synsets]


def format_extended_gloss(lexicon: Lexicon, synset_id: str) -> str:
    """Return the text to encode: the synset's own fields, and the first lemmas of its neighbors."""
    synset = lexicon.synsets[synset_id]
    parts = []
    for synsets, field, _, _ in list_gloss_sections(lexicon, synset, 1):
        if synsets[0] is synset:
            parts.append(
                ", ".join(_get_texts(synset, field)[: _MAX_ENCODED_EXAMPLES if field == "examples" else None])
            )
        elif field == "lemmas":
            common_synsets = sorted(synsets, key=lambda other: -other.count)[:_MAX_ENCODED_SYNSETS]
            parts.append(", ".join(lemma for other in common_synsets for lemma in other.lemmas[:1]))
    return ". ".join(filter(None, parts))


@lru_cache(128)
def get_gloss_terms(lexicon: Lexicon, synset_id: str, language: str) -> dict[str, GlossTerm]:
    """Return the words of the extended gloss in `language`, keyed by stem."""
    synset, stem = lexicon.synsets[synset_id], get_language_stemmer(language)
    hypernyms = _follow_relations(lexicon, [synset], *_HYPERNYM_RELATIONS)
    genus_stems = {
        stem(lemma.split()[-1].lower())
        for other in hypernyms
        for lemma in _get_lemmas(lexicon, other, language)[:1]
    }
    genus_stems &= set(map(stem, _translate_words(lexicon, synset.definition, language)))
    terms: dict[str, GlossTerm] = {}
    for synsets, field, weight, reason in list_gloss_sections(lexicon, synset, 2):
        if field == "lemmas":
            texts = [
                extract_content_words(" ".join(_get_lemmas(lexicon, other, language)), language)
                for other in synsets
            ]
        else:
            texts = [
                _translate_words(lexicon, text, language)
                for other in synsets
                for text in _get_texts(other, field)
            ]
        stems = {word: stem(word) for words in texts for word in words}
        shortest_forms = {stems[word]: word for word in sorted(stems, key=len, reverse=True)}
        text_counts = Counter(key for words in texts for key in dict.fromkeys(map(stems.__getitem__, words)))
        for key, text_count in text_counts.items():
            term = terms.get(key) or GlossTerm(shortest_forms[key], 0.0, reason, key in genus_stems)
            terms[key] = term._replace(weight=term.weight + weight * sqrt(text_count))
    return terms


def extract_content_words(text: str, language: str) -> list[str]:
    stop_words = get_stop_words(language)
    return [
        word
        for word in tokenize_index_terms(text.lower())
        if word.isalpha() and word not in stop_words and word not in _DEFINITION_STOP_WORDS and len(word) > 2
    ]


def get_language_stemmer(language: str) -> Callable[[str], str]:
    """Return the language's Snowball stemmer, or the identity if it has none."""
    try:
        return get_stemmer(language)
    except KeyError:
        return str


def _get_texts(synset: Synset, field: str) -> tuple[str, ...]:
    return (synset.definition,) if field == "definition" else getattr(synset, field)


def _follow_relations(lexicon: Lexicon, sources: Iterable[Synset], *prefixes: str) -> list[Synset]:
    ids = [
        id
        for source in sources
        for relation, targets in source.relations.items()
        if relation.startswith(prefixes)
        for id in targets
    ]
    # Adjacent synsets in the wordnet's files are similar, so a strided sample is more varied than a prefix.
    synsets = map(lexicon.synsets.__getitem__, ids[:: len(ids) // _MAX_RELATED_SYNSETS + 1])
    return [synset for synset in synsets if not synset.offensive]


def _get_lemmas(lexicon: Lexicon, synset: Synset, language: str) -> list[str]:
    if language != lexicon.language:
        return [link.word for link in lexicon.get_vocabulary(language).synset_words.get(synset.id) or ()][:3]
    # A capitalized lemma of an organism is its Latin name, which documents rarely use.
    is_organism = language == "en" and synset.lexfile in ("noun.animal", "noun.plant")
    return [lemma for lemma in synset.lemmas if not is_organism or lemma.islower()]


def _translate_words(lexicon: Lexicon, text: str, language: str) -> list[str]:
    """Return the content words of a text of the wordnet, in `language`."""
    words = extract_content_words(text, lexicon.language)
    if language == lexicon.language:
        return words
    return [translation for word in words if (translation := _translate_word(lexicon, word, language))]


@lru_cache(16_384)
def _translate_word(lexicon: Lexicon, word: str, language: str) -> str:
    """Return the usual one-word translation of the most probable sense, or nothing if it is uncertain."""
    for reading, entry in find_readings(lexicon.get_vocabulary(), word):
        sense = next(sense for sense in entry.senses if sense.id[-1] in reading.pos)
        for link in (lexicon.get_vocabulary(language).synset_words.get(sense.id) or ())[:1]:
            if " " not in link.word and sense.prior * link.sense_prior >= _MIN_TRANSLATION_PROBABILITY:
                return link.word
    return ""
