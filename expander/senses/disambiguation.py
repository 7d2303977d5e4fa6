"""Word sense disambiguation: from sense priors and a context to sense probabilities."""

from collections.abc import Collection, Sequence
from itertools import islice
from math import exp, log

from expander import weights
from expander.lexicon import Lexicon
from expander.profile import Profile
from expander.senses.priors import Meaning, normalize_meanings
from expander.senses.vector_cache import Vector, VectorCache

_MAX_ANCESTORS = 4


def weight_by_context(
    vectors: VectorCache,
    word: str,
    sense_ids: Sequence[str],
    priors: Sequence[float],
    context_vector: Vector,
    *,
    has_index_priors: bool = False,
) -> list[float]:
    """Return an unnormalized posterior for each sense of `word`.

    `context_vector` encodes the text that contains the word. Subtracting most of its projection on the word's
    own vector leaves what the other words contribute. Pass an empty `word` if it encodes only those.
    """
    direction = context_vector
    if word:
        word_vector = vectors.get_text_vector(word)
        direction = direction - weights.WORD_VECTOR_SHARE * (direction @ word_vector) * word_vector
    # Encoding dominates the cost, so a word with many senses has only its most probable nouns scored.
    indices = sorted(
        range(len(sense_ids)),
        key=lambda index: (
            -priors[index] * (1.0 if sense_ids[index][-1] == "n" else weights.CONTEXT_VERB_FACTOR)
        ),
    )
    indices = indices[: weights.MAX_SCORED_SENSES_PER_WORD]
    similarities = (vectors.get_gloss_vectors([sense_ids[index] for index in indices]) @ direction).tolist()
    scores = [min(similarities)] * len(sense_ids)
    for index, similarity in zip(indices, similarities, strict=True):
        scores[index] = similarity
    exponent = weights.INDEX_PRIOR_EXPONENT if has_index_priors else weights.LEXICON_PRIOR_EXPONENT
    # Rounding hides the differences between processors' matrix kernels.
    logits = [
        round(score, 3) / weights.SENSE_TEMPERATURE + exponent * log(prior + 1e-9)
        for score, prior in zip(scores, priors, strict=True)
    ]
    max_logit = max(logits)
    return [exp(logit - max_logit) for logit in logits]


def disambiguate_by_vector(
    vectors: VectorCache,
    word: str,
    meanings: Sequence[Meaning],
    context_vector: Vector,
    profile: Profile | None,
    *,
    is_modifier: bool = False,
) -> tuple[Meaning, ...]:
    """Return the meanings with their probabilities given the text that `context_vector` encodes."""
    posteriors = weight_by_context(
        vectors,
        word,
        [meaning.sense.id for meaning in meanings],
        [meaning.probability for meaning in meanings],
        context_vector,
        has_index_priors=profile is not None,
    )
    factors = {
        "v": weights.CONTEXT_VERB_FACTOR,
        "vs": weights.CONTEXT_VERB_FACTOR,
        "a": weights.MODIFIER_ADJECTIVE_FACTOR if is_modifier else 1.0,
    }
    weighted_meanings = []
    for meaning, posterior in zip(meanings, posteriors, strict=True):
        weight = posterior * factors.get(meaning.sense.id[-1] + meaning.ending, 1.0)
        if vectors.lexicon.get_lexfile(meaning.sense.id) == "noun.person":
            weight *= weights.CONTEXT_PERSON_FACTOR
        weighted_meanings.append((meaning, weight))
    return normalize_meanings(weighted_meanings)


def disambiguate_by_hypernym(
    lexicon: Lexicon, meanings: Sequence[Meaning], hyponym_id: str
) -> tuple[Meaning, ...]:
    """Return the meanings given that the word names a hypernym of `hyponym_id`, or nothing if it cannot."""
    ancestor_ids = {synset.id for synset in islice(lexicon.iter_ancestors(hyponym_id), _MAX_ANCESTORS)}
    if not any(meaning.sense.id in ancestor_ids for meaning in meanings):
        return ()
    return normalize_meanings(
        [
            (m, 1.0 if m.sense.id in ancestor_ids else m.probability / weights.GLOSS_OVERLAP_ODDS)
            for m in meanings
        ]
    )


def find_gloss_stems(profile: Profile, meanings: Sequence[Meaning]) -> dict[tuple[str, int], str]:
    """Return, for each plausible underspecified sense, the sample's stems in its extended gloss, between
    spaces."""
    gloss_stems: dict[tuple[str, int], str] = {}
    for meaning in meanings[: weights.MAX_SCORED_SENSES_PER_WORD]:
        if meaning.group_probability * weights.GLOSS_OVERLAP_ODDS > weights.MIN_OVERLAP_POSTERIOR:
            gloss_stems[meaning.group] = gloss_stems.get(meaning.group, "") + profile.get_sense_stems(
                meaning.sense.id
            )
    return gloss_stems if len(gloss_stems) > 1 else {}


def disambiguate_by_overlap(
    meanings: Sequence[Meaning], groups: Collection[tuple[str, int]]
) -> tuple[Meaning, ...]:
    """Without an encoder, raise the underspecified senses in `groups`, whose glosses overlap the context."""
    return normalize_meanings(
        [(m, m.probability * (weights.GLOSS_OVERLAP_ODDS if m.group in groups else 1.0)) for m in meanings]
    )
