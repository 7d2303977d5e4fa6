"""The query word in other spellings: quantities, apostrophes, accents, regional spellings and compounds."""

from collections.abc import Iterator
from itertools import filterfalse
from weakref import WeakKeyDictionary

from cachetools import cached

from expander.expansion.candidates import Candidate, Relation
from expander.expansion.context import ExpansionContext
from expander.expansion.terms import QueryTerm
from expander.lexicon import Vocabulary
from expander.lexicon.morphology import find_readings
from expander.profile import Profile
from expander.profile.model import MIN_DOCUMENT_FREQUENCY
from expander.senses.priors import find_compound_readings, find_compound_splits, find_query_readings
from expander.text.compounds import is_closed_compound, iter_compound_spellings
from expander.text.quantities import list_quantity_spellings
from expander.text.spelling_variants import (
    get_accented_loanwords,
    iter_regional_spellings,
    list_apostrophe_spellings,
)
from expander.text.words import strip_accents
from expander.weights import MIN_SPLIT_SHARE

_SPELLING = Relation("spelling", evidence="none", weight_range=(0.0, 0.9), is_speculative=True)
_COMPOUND = Relation("compound", evidence="none", weight_range=(0.0, 0.9), is_speculative=True)


def generate_candidates(term: QueryTerm, context: ExpansionContext) -> Iterator[Candidate]:
    word, profile = term.word, context.query_profile
    key, reason = word.key, f"spelling of {word.key}"
    if word.skip_reason not in ("", "number", "code"):
        return
    for spelling in () if key.isalpha() else list_quantity_spellings(key, term.settings.next_word):
        yield Candidate([spelling], _SPELLING, reason)
    if word.skip_reason or context.is_translation:
        return
    for spelling in find_word_variants(context, key):
        yield Candidate([spelling], _SPELLING, reason)
    if profile:
        for spelling in _index_accented_words(profile).get(strip_accents(key), ()):
            yield Candidate([spelling], _SPELLING, reason, from_index=True)
        for spelling in iter_attested_compounds(context, profile, key):
            yield Candidate([spelling], _COMPOUND, reason, from_index=True)
    if word.meanings and (" " in key or "-" in key or key not in context.vocabulary.entries):
        for reading, _ in find_compound_readings(context.lexicon, context.vocabulary, key)[:1]:
            letters = reading.lemma.replace(" ", "").replace("-", "")
            if any(meaning.lemma == reading.lemma for meaning in word.meanings) or letters == reading.lemma:
                yield Candidate([reading.lemma], _COMPOUND, reason)
    if key.isalpha() and context.language == "en":
        for spelling in find_compound_splits(context.lexicon, context.vocabulary, key)[:1]:
            yield Candidate([spelling], _COMPOUND, reason)


def find_word_variants(context: ExpansionContext, key: str) -> list[str]:
    """Return the spellings that differ from `key` in apostrophes, accents or regional convention."""
    vocabulary, profile = context.vocabulary, context.query_profile
    variants = list_apostrophe_spellings(key) if "'" in key else []
    if vocabulary.language != "en":
        return variants
    if not key.isascii():
        variants.append(strip_accents(key))
    elif loanword := get_accented_loanwords().get(key.removesuffix("s")):
        variants.append(loanword + "s" * key.endswith("s"))
    if key.endswith("s") and key.isalpha() and len(key) > 3:
        possessives = list_apostrophe_spellings(f"{key[:-1]}'s")[:-1]
        is_plural = any(reading.ending == "s" for reading, _ in find_readings(vocabulary, key[:-1]))
        is_unknown = not profile and not find_query_readings(context.lexicon, vocabulary, key)
        variants += [
            form
            for form in possessives
            if (is_plural and key[-2] != "s") or is_unknown or (profile and form in profile)
        ]
    for spelling in iter_regional_spellings(key) if key.isalpha() else ():
        is_unlisted = spelling.is_suffix and not find_readings(vocabulary, key)
        if is_unlisted or any(_are_synonyms(vocabulary, *roots) for roots in spelling.roots):
            variants.append(spelling.word)
    return [variant for variant in variants if variant not in vocabulary.blocked_words]


def iter_attested_compounds(context: ExpansionContext, profile: Profile, key: str) -> Iterator[str]:
    """Yield the commonest way to join or split `key` that several sampled documents contain."""
    if " " in key and not profile.get_stem_class(key.replace(" ", "")):
        return
    frequencies, is_closed = {}, is_closed_compound(key)
    for spelling in iter_compound_spellings(key):
        if is_closed_compound(spelling):
            # The index may have only an inflection of the closed form.
            stem_class = profile.get_stem_class(spelling)
            for form in (spelling, *stem_class.forms) if stem_class else ():
                if abs(len(form) - len(spelling)) <= 1 and (stats := profile.get_stats(form)):
                    frequencies[form] = stats.form_df
        elif is_closed and spelling.partition(" ")[0] in profile:
            frequencies[spelling] = stats.df if (stats := profile.get_stats(spelling)) else 0
    best = max(frequencies, key=frequencies.__getitem__, default="")
    if not best or best in context.vocabulary.blocked_words:
        return
    own_stats = profile.get_stats(key) if is_closed else None
    if frequencies[best] >= max(MIN_DOCUMENT_FREQUENCY, MIN_SPLIT_SHARE * own_stats.df if own_stats else 0):
        yield best


@cached(WeakKeyDictionary(), key=lambda profile: profile)
def _index_accented_words(profile: Profile) -> dict[str, list[str]]:
    words: dict[str, list[str]] = {}
    for word in filterfalse(str.isascii, profile.words):
        words.setdefault(strip_accents(word), []).append(word)
    return words


def _are_synonyms(vocabulary: Vocabulary, word: str, other: str) -> bool:
    """Test that the leading sense of either word is a sense of the other, also if they are inflected."""
    if len(word) < 4 or not (other_readings := find_readings(vocabulary, other)):
        return False
    ids, other_ids = (
        [sense.id for _, entry in readings for sense in entry.senses]
        for readings in (find_readings(vocabulary, word), other_readings)
    )
    return bool(ids) and ids[0] in other_ids and other_ids[0] in ids
