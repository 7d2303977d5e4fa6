"""Running the expansion pipeline on an index's commonest words, so that their first search is fast."""

from collections.abc import Iterable
from itertools import chain, islice, product

from expander.encoder import Encoder
from expander.expansion.pipeline import ExpansionPipeline
from expander.expansion.precomputed import (
    PRECOMPUTED_SETTINGS,
    encode_selection,
    format_selection_key,
    get_table_name,
)
from expander.expansion.query_analysis import apply_overlap
from expander.lexicon import Lexicon
from expander.profile import Profile
from expander.rules import RuleSet
from expander.senses.disambiguation import find_gloss_stems
from expander.senses.vector_cache import get_vector_cache
from expander.weights import SHORT_QUERY_LENGTH

_MAX_SELECTION_WORDS = 20_000
_MAX_COMMON_WORDS = 10_000
"""These also get a vector, and a selection for each sense that a gloss overlap may raise."""


def precompute_selections(
    profile: Profile, sample_words: Iterable[str], lexicon: Lexicon
) -> dict[str, dict[str, bytes]]:
    """Return the tables to add to `profile`."""
    language, analysis = profile.about.language, profile.analysis
    if not language or language not in lexicon.about.languages:
        return {}
    pipeline = ExpansionPipeline(lexicon, language, language, profile, RuleSet())
    keys = dict.fromkeys(chain(profile.words, filter(str.isalpha, sample_words)))
    common_word_count = min(len(profile.words), _MAX_COMMON_WORDS)
    rows = {}
    for rank, key in enumerate(islice(keys, _MAX_SELECTION_WORDS)):
        word = pipeline.analyzer.segmenter.analyze_word(key, "", "")
        groups = find_gloss_stems(profile, word.meanings) if rank < common_word_count else ()
        variants = [word, *(apply_overlap(word, frozenset([group])) for group in groups)]
        for variant, settings in product(variants, PRECOMPUTED_SETTINGS):
            is_possible = not analysis.analyzers_agree or settings.stemmed == analysis.stems
            if is_possible and (row_key := format_selection_key(variant, settings)):
                selection = pipeline.term_expander.select_by_priors(variant, settings, SHORT_QUERY_LENGTH)
                rows[row_key] = encode_selection(selection)
    return {get_table_name(pipeline.context): rows}


def precompute_word_vectors(profile: Profile, lexicon: Lexicon, encoder: Encoder) -> None:
    """In a batch, a word takes a fraction of the time that a search would wait for it."""
    if profile.get_vectors(encoder):
        get_vector_cache(lexicon, encoder).precompute((), islice(profile.words, _MAX_COMMON_WORDS))
