"""The signature of a sense: the words of its extended gloss that distinguish it from the word's other
senses."""

from functools import lru_cache
from heapq import nlargest
from itertools import islice
from math import log, sqrt

from expander import weights
from expander.lexicon import Lexicon, Vocabulary
from expander.lexicon.morphology import find_readings, inflect_lemma
from expander.profile import Profile
from expander.senses.extended_gloss import GlossTerm, get_gloss_terms, get_language_stemmer

SIGNATURE_SIZE = 60
_MAX_PROFILE_LOOKUPS = 300
_MAX_INFLECTED_TERMS = 15
"""For a field that does not stem, this many of the heaviest terms are given in both numbers."""
_COUNTABLE_LEXFILES = {
    f"noun.{kind}" for kind in ("animal", "artifact", "body", "food", "group", "object", "person", "plant")
}


def build_signature(
    lexicon: Lexicon,
    word: str,
    sense_ids: tuple[str, ...],
    competing_ids: tuple[str, ...],
    *,
    language: str,
    profile: Profile | None = None,
    stemmed: bool = False,
) -> tuple[GlossTerm, ...]:
    """Return the terms that distinguish `sense_ids` from `competing_ids`. The first has weight 1.

    `word`, `language`, `profile` and `stemmed` describe the documents.
    """
    vocabulary = lexicon.get_vocabulary(language)
    terms = _find_distinctive_terms(lexicon, word, sense_ids, competing_ids, language, stemmed)
    if profile:
        terms = _rank_by_cooccurrence(profile, word, terms)
    allowed_terms = (term for term in terms if not _is_barred(vocabulary, term.word))
    terms = sorted(islice(allowed_terms, SIGNATURE_SIZE), key=lambda term: -term.weight)
    return tuple(term._replace(weight=round(term.weight / terms[0].weight, 3)) for term in terms)


@lru_cache(512)
def _find_distinctive_terms(
    lexicon: Lexicon,
    word: str,
    sense_ids: tuple[str, ...],
    competing_ids: tuple[str, ...],
    language: str,
    stemmed: bool,
) -> list[GlossTerm]:
    own_terms = _merge_gloss_terms(lexicon, sense_ids, language)
    own_terms.pop(get_language_stemmer(language)(word), None)
    competing_terms = _merge_gloss_terms(lexicon, competing_ids, language)
    terms = [
        term._replace(weight=sqrt(margin))
        for stem, term in own_terms.items()
        if (margin := _compute_margin(term, competing_terms.get(stem))) > 0
    ]
    terms = nlargest(_MAX_PROFILE_LOOKUPS, terms, key=lambda term: term.weight)
    if not stemmed:
        terms[_MAX_INFLECTED_TERMS:_MAX_INFLECTED_TERMS] = _inflect_terms(
            lexicon, language, terms[:_MAX_INFLECTED_TERMS]
        )
    return terms


def _compute_margin(term: GlossTerm, competitor: GlossTerm | None) -> float:
    # A genus belongs to its sense, however often another sense's gloss mentions it.
    if competitor is None or term.is_genus:
        return term.weight
    return 0.0 if competitor.is_genus else term.weight - weights.COMPETING_SENSE_PENALTY * competitor.weight


def _merge_gloss_terms(lexicon: Lexicon, sense_ids: tuple[str, ...], language: str) -> dict[str, GlossTerm]:
    """Return each stem's heaviest term among the senses."""
    merged: dict[str, GlossTerm] = {}
    # A verb that is derived from a noun would add its whole topic, so verbs count only if all senses are
    # verbs.
    for id in [id for id in sense_ids if id[-1] != "v"] or sense_ids:
        for stem, term in get_gloss_terms(lexicon, id, language).items():
            if stem not in merged or merged[stem].weight < term.weight:
                merged[stem] = term
    return merged


def _inflect_terms(lexicon: Lexicon, language: str, terms: list[GlossTerm]) -> list[GlossTerm]:
    """Return the plurals of singular nouns and the singulars of plural nouns."""
    vocabulary = lexicon.get_vocabulary(language)
    inflected_terms: list[GlossTerm] = []
    for term in terms:
        for reading, entry in find_readings(vocabulary, term.word)[:1]:
            if lexicon.synsets[entry.senses[0].id].lexfile in _COUNTABLE_LEXFILES and reading.ending in (
                "",
                "s",
            ):
                form = reading.lemma if reading.ending else inflect_lemma(vocabulary, term.word, "n", "s")
                if all(form != other.word for other in (*terms, *inflected_terms)):
                    inflected_terms.append(term._replace(word=form))
    return inflected_terms


def _rank_by_cooccurrence(profile: Profile, word: str, terms: list[GlossTerm]) -> list[GlossTerm]:
    """Put first the terms that share documents with `word`, weighted by their lift."""
    word_stats = profile.get_stats(word)
    if not word_stats:
        return terms
    ranked: dict[str, tuple[float, GlossTerm]] = {}
    unattested_terms = []
    for term, shared_count in zip(
        terms, profile.count_cooccurrences(word, [term.word for term in terms]), strict=True
    ):
        if not shared_count or not (stats := profile.get_stats(term.word)):
            unattested_terms.append(term._replace(weight=term.weight * weights.UNATTESTED_SIGNATURE_SHARE))
        elif stats.term != word_stats.term:
            lift = log((shared_count + 0.5) / (stats.df * word_stats.df / profile.analysis.documents + 0.5))
            idf = profile.compute_idf(stats.df)
            weight = term.weight * sqrt((1 + max(0.0, lift)) * idf / profile.compute_idf(1))
            ranked.setdefault(stats.term, (weight * shared_count**0.25 * idf, term._replace(weight=weight)))
    attested_terms = [term for _, term in sorted(ranked.values(), key=lambda pair: -pair[0])]
    # The sample may barely contain this sense, so its heaviest terms stay even if unattested.
    return attested_terms + unattested_terms[: max(0, SIGNATURE_SIZE // 2 - len(attested_terms))]


def _is_barred(vocabulary: Vocabulary, word: str) -> bool:
    """Test the word and its lemmas, because a definition may contain a barred word inflected."""
    if word in vocabulary.blocked_words:
        return True
    return word not in vocabulary.entries and any(
        reading.lemma in vocabulary.blocked_words for reading, _ in find_readings(vocabulary, word)
    )
