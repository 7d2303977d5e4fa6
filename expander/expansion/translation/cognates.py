"""Words of the documents' language that are spelled like a query word, in any script."""

from collections import defaultdict
from functools import lru_cache
from weakref import WeakKeyDictionary

from cachetools import cached
from rapidfuzz.distance.Levenshtein import normalized_similarity
from rapidfuzz.process import extract

from expander import weights
from expander.expansion.context import ExpansionContext
from expander.lexicon.reader import SKELETON_PREFIX_LENGTH
from expander.profile import Profile
from expander.text.languages import transliterate_word
from expander.text.words import compute_skeleton

_MIN_LENGTH = 4
_MAX_COGNATES = 3


@lru_cache(16_384)
def get_skeleton(word: str) -> str:
    return compute_skeleton(transliterate_word(word))


def compute_spelling_similarity(first: str, second: str) -> float:
    return normalized_similarity(get_skeleton(first), get_skeleton(second))


def find_cognates(context: ExpansionContext, key: str) -> list[tuple[str, float, bool]]:
    """Return the most similar words, each with its similarity and whether only the index has it."""
    if len(transliterate_word(key)) < _MIN_LENGTH or any(map(str.isdigit, key)) or " " in key or "-" in key:
        return []
    skeleton, profile = get_skeleton(key), context.profile
    lexicon_words = context.target_vocabulary.skeletons.get(skeleton[:SKELETON_PREFIX_LENGTH]) or {}
    index_words = _get_index_skeletons(profile).get(skeleton[:1], {}) if profile else {}
    min_similarity = weights.MIN_COGNATE_SIMILARITY if profile else weights.MIN_UNTUNED_COGNATE_SIMILARITY
    matches = extract(
        skeleton,
        lexicon_words | index_words,
        scorer=normalized_similarity,
        score_cutoff=min_similarity,
        limit=12,
    )
    return [
        (word, similarity, word not in lexicon_words)
        for other_skeleton, similarity, word in matches
        # One substitution in a short word gives an unrelated one. A different ending does not.
        if (len(skeleton) > _MIN_LENGTH or other_skeleton.startswith(skeleton))
        and word != key
        and (not profile or profile.get_stats(word))
    ][:_MAX_COGNATES]


@cached(WeakKeyDictionary(), key=lambda profile: profile)
def _get_index_skeletons(profile: Profile) -> dict[str, dict[str, str]]:
    """Return `{word: skeleton}` for the index's words, by the skeleton's first letter."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for word in profile.words:
        if len(spelling := transliterate_word(word)) >= _MIN_LENGTH:
            skeleton = compute_skeleton(spelling)
            groups[skeleton[:1]][word] = skeleton
    return dict(groups)
