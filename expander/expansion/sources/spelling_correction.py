"""The index's word for a misspelled one. The typed word stays, because the sample may have missed it."""

from collections.abc import Iterator

lazy from rapidfuzz.distance import OSA
lazy from rapidfuzz.process import extract

from expander.expansion.candidates import Candidate, Relation
from expander.expansion.context import ExpansionContext
from expander.expansion.sources.spelling_variants import find_word_variants, iter_attested_compounds
from expander.expansion.terms import QueryTerm
from expander.text.affixes import iter_derivation_bases
from expander.weights import CORRECTION_STRENGTHS

_CORRECTION = Relation("repair", evidence="none", correction=True)
_MIN_LENGTH = 5
"""A shorter unknown word is more often a name or an abbreviation."""
_MIN_LENGTH_FOR_TWO_EDITS = 8


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> Iterator[Candidate]:
    word, profile = term.word, context.profile
    key = word.key
    if not profile or word.meanings or word.skip_reason or term.settings.fuzzy or term.settings.rule_synonyms:
        return
    if len(key) < _MIN_LENGTH or not key.isalpha() or profile.get_stem_class(key):
        return
    if any(iter_attested_compounds(context, profile, key)) or any(
        map(profile.__contains__, find_word_variants(context, key))
    ):
        return
    # A word that the encoder's vocabulary has whole, or that a regular affix derives, is not misspelled.
    encoder = context.vectors.encoder if context.vectors else None
    if encoder and len(encoder.tokenize(key)) == len(encoder.tokenize("a")):
        return
    if any(base in context.vocabulary.entries for base in iter_derivation_bases(key)):
        return
    max_edits = 2 if len(key) >= _MIN_LENGTH_FOR_TWO_EDITS else 1
    matches = extract(
        key,
        profile.find_similar_spellings(key, max_edits),
        scorer=OSA.distance,
        score_cutoff=max_edits,
        limit=None,
    )
    # Typists rarely get the first letter wrong, except by transposing it. A letter before a word makes a
    # name.
    corrections = [
        (int(distance), profile.get_idf(other), other)
        for other, distance, _ in matches
        if distance
        and (other[0] == key[0] or other == key[1::-1] + key[2:])
        and other not in context.vocabulary.blocked_words
        and other not in profile.stop_words
    ]
    if corrections:
        distance, _, correction = min(corrections)
        yield Candidate(
            [correction],
            _CORRECTION,
            f"{key} may be misspelled",
            CORRECTION_STRENGTHS[distance - 1],
            from_index=True,
        )
