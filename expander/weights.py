"""Every weight and threshold of query expansion.

`python -m benchmarks.fit` fits `DEFAULT_WEIGHTS`. The other values are set by hand.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

# Sense priors

INFLECTION_SHARES = frozendict(n=0.73, ns=0.27, v=0.35, vs=0.1, ved=0.4, ving=0.15, aer=0.05, aest=0.05)
"""The share of a lemma's uses in each form, keyed by part of speech and ending."""
LISTED_FORM_SHARE = 0.1
"""The share of an inflected form outside English, where endings are not known."""
QUERY_VERB_FACTOR = 0.4
"""Tag counts come from running text. Queries name things, so they contain fewer verbs, and
hardly any in the third person."""
MAX_PLURAL_ODDS, MAX_CONJUGATED_ODDS = 5.0, 0.2
"""The greatest odds of an inflected reading against a common noun that is spelled the same."""
ACRONYM_ODDS = 10.0
"""A sense that is written in capitals has its odds multiplied by this if the word is too, and else
divided."""

# Disambiguation

WORD_VECTOR_SHARE = 0.7
"""The share of the query vector's projection on the word's own vector that is subtracted."""
SENSE_TEMPERATURE = 0.035
SENTENCE_TEMPERATURE = 0.08
"""For the tagger. A sentence says less about one of its nouns than a query does, so its evidence is softened
and the prior is not. Chosen on twelve SemCor files and a sample of CoarseWSD."""
CONTEXT_VERB_FACTOR = 0.15
"""Scales uninflected verb senses, whose glosses paraphrase the nouns' and so attract the same contexts."""
CONTEXT_PERSON_FACTOR = 0.3
"""Scales the senses that are people. Many names of things also name an obscure occupation: `drawer`,
`dresser`."""
MODIFIER_ADJECTIVE_FACTOR = 5.0
"""Scales the adjective senses of a word that directly precedes another content word."""
LEXICON_PRIOR_EXPONENT, INDEX_PRIOR_EXPONENT = 0.35, 0.7
"""The exponent of the prior beside the context score: the wordnet's prior, and one learned from an index."""
MAX_SCORED_SENSES_PER_WORD, MAX_SCORED_SENSES_PER_TEXT = 20, 48
"""Bounds on the extended glosses that are encoded."""
GLOSS_OVERLAP_ODDS, MIN_OVERLAP_POSTERIOR = 11.0, 0.4
"""Without an encoder, the odds factor of a sense whose extended gloss contains a neighboring query word, and
the product of prior and odds below which a sense is not tested."""

# Refinement to a chosen sense

COMPETING_SENSE_PENALTY = 0.6
"""The share of a word's weight in another sense's extended gloss that is subtracted in a signature."""
UNATTESTED_SIGNATURE_SHARE = 0.5
"""The share of its weight that a signature word keeps if it never occurs with the refined word."""
SINGLE_REFINED_WORD_WEIGHT = 0.6
"""The weight of a refined word that is the whole query. Its term frequency says little about its sense."""
SIGNATURE_WEIGHT_IN_CONTEXT = 0.4
"""The weight of a signature beside other query words, which must still dominate."""
REFINED_WORD_COVERAGE = 8.0
"""The constant score for containing the refined word, which keeps signature-only matches below."""
CHOSEN_SENSE_VECTOR_WEIGHT = 1.0
"""The weight of a chosen sense's gloss vector in the query vector."""
COUNTEREVIDENCE_WEIGHT = 0.7
"""Under `strict`, the weight of a word of another sense. It is below 1, so doubtful hits are kept."""

# Candidate admission. A candidate that is not admitted may re-rank, but adds no documents.


class ModeThresholds(NamedTuple):
    min_proposal_probability: float
    """A sense below this probability proposes no candidates."""
    min_contextual_probability: float
    """The least probability of a candidate's senses when the encoder has read the other query words."""
    min_prior_probability: float
    """The same without context, so that only a clearly leading sense passes."""
    evidence_factor: float
    """Scales the least similarities and the least `Candidate.sense_prior`."""
    min_sibling_similarity: float
    max_stand_ins: int


MODE_THRESHOLDS = frozendict(
    literal=ModeThresholds(0.25, 1.0, 1.0, 1.0, 1.0, 0),
    precise=ModeThresholds(0.1, 0.6, 0.75, 1.15, 1.0, 0),
    balanced=ModeThresholds(0.05, 0.33, 0.65, 1.0, 0.65, 3),
    broad=ModeThresholds(0.02, 0.02, 0.02, 0.0, 0.0, 6),
)
MIN_LEMMA_PROBABILITY = 0.25
"""A lemma contributes its inflections if its senses have this probability, or if it leads."""
MIN_SPLIT_SHARE = 0.03
"""A word's split spelling needs this share of its documents. A rarer one is a line break: `dis- ease`."""
MIN_SENSE_PRIOR = 0.4
"""Without other evidence, the least probability that a candidate has the linked sense where a text uses
it."""
CERTAIN_PROBABILITY = 0.8
"""A synonym that has the linked sense with this probability needs no other evidence. Without documents to
judge them, narrower words need a sense of this probability."""
RARE_SENSE_PRIOR, RARE_SENSE_SHARE = 0.1, 0.8
"""Without documents, a sense below that prior must reach this share of the leading sense's prior, because an
uninformative context often favors a rare sense by chance: the tractor in `cat litter`."""
RARE_NAME_SENSE_PRIOR = 0.1
"""The builder gives the Latin names of organisms at most this."""
MIN_WORD_SIMILARITY, STRONG_WORD_SIMILARITY = 0.45, 0.55
"""The cosine of a candidate and its query word below which it is rejected, and that which suffices."""
MIN_QUERY_SIMILARITY_RATIO, UNCHALLENGED_PROBABILITY = 0.3, 0.95
"""Without documents, a candidate whose sense is below that probability must resemble the query by this share
of the query word's own resemblance. So must a sense's second name that is below `MIN_SENSE_PRIOR`: `formula`
for `recipe`."""
LOOSE_LINK_WORD_SIMILARITY, UNVERIFIED_LOOSE_LINK_WORD_SIMILARITY = 0.68, 0.85
"""The cosine at which a broader word or a co-hyponym may be another name, with document evidence and
without."""
MIN_COHYPONYM_CENTROID_SIMILARITY = 0.3
MIN_LIFT = 1.0
"""The logarithm of the co-occurrence lift that replaces `MIN_SENSE_PRIOR`."""
MIN_TERM_SHARE = 0.35
"""A candidate whose own forms have a lower share of its index term's documents is a stem collision."""
MIN_DOCUMENT_SIMILARITY = 0.65
"""The least similarity of added documents to the query, relative to that of the query word's own
documents."""
LEXICON_TRUST = 0.4
"""How far an unambiguous link lowers that threshold."""
GROWTH_PENALTY = 0.12
"""How far that threshold rises for each doubling of the number of hits beyond the first."""
GROWTH_SMOOTHING = 10
IMPROBABLE_SENSE_PENALTY = 0.25
TRAILING_DISCOUNT = 0.25
MIN_REFERENCE_SIMILARITY, UNATTESTED_REFERENCE_SIMILARITY = 0.15, 0.3
"""The floor of the query word's own document similarity, and its value if the sample lacks the word."""
MAX_BACKGROUND_SHARE = 0.4
"""Bounds the similarity of an average document, which in a small index is mostly the query word's own."""
MIN_NAME_SHARE = 0.5
"""A word that is a name in this share of its documents gets no words from its common senses."""

# Scoring and pruning

MAX_STRENGTH = 0.85
"""The greatest score of an alternative, as a share of the query word's."""
MIN_STRENGTH = 0.05
INDEX_FORM_STRENGTH = 0.8
CORRECTION_STRENGTHS = (0.75, 0.5)
"""For one edit and for two."""
MIN_STAND_IN_STRENGTH = 0.2
RELATED_STRENGTH_SHARE = 0.7
"""The greatest score of a related word, as a share of the weakest equivalent's."""
MAX_TERM_SCORE_DEVIATION = 1.0
MAX_PHRASES = 4
MAX_EXPANDED_WORDS = 64
"""In a longer text the other words get only the operator's rules."""
SHORT_QUERY_LENGTH = 4
"""The number of content words above which each word gets fewer alternatives."""
COVERAGE_QUERY_LENGTH, MIN_COVERAGE = 5, 0.05
"""Above this many content words, coverage falls with the square of their number, down to the minimum."""
LONG_QUERY_MIN_STRENGTH = 0.2
"""The strength that an alternative needs in a very long text."""
COST_HALF_SATURATION = 100_000
"""The number of documents at which clause costs count half. In a small index every clause is cheap."""
CLAUSE_COST, STAND_IN_COST = 0.3, 1.5
"""The fixed cost of a clause in a large index, in units of strength. A stand-in puts the whole query under a
filter."""
WORD_POSTING_COST, PHRASE_POSTING_COST = 0.4e-5, 6e-5
"""The cost of each document that the engine reads for a word, and for a phrase."""
UNATTESTED_COST_FACTOR = 2.5
TYPED_PHRASE_COST_FACTOR = 0.25
"""A phrase's boost multiplies the IDFs of two words, so a lower boost is worth the same cost."""
MIN_SUMMED_POSTINGS, SUMMED_ALTERNATIVE_SHARE = 10_000, 0.5
"""If a word of a short query is in this many documents, each word's best alternative is added to its score,
at this share of its weight. The engine skips far fewer documents under a `dis_max` of the two."""
LARGE_INDEX_TRAILING_SHARE = 0.3
"""The share of the limit on siblings that remains in a very large index."""


class Weights(NamedTuple):
    """The linear models of one kind of search.

    Each maps the name of a feature in `expansion.features` to a weight.
    """

    term: frozendict[str, float]
    candidate: frozendict[str, float]
    phrase: frozendict[str, float]
    original: float = 0.15
    """The boost of the original query, which is all that stop words get."""
    word: float = 0.85
    """The boost of an average content word. At 0 nothing is scored, and plain hits keep their scores."""
    tie_breaker: float = 0.4
    lemma_factor: float = 1.0
    """The boost of a multi-word lemma's alternatives, relative to its lightest word."""
    coverage: float = 0.0
    """In a short query, the constant for containing a word, as a share of its boost times its IDF."""

    def to_dict(self) -> dict[str, float]:
        """Return the feature weights under names such as `term.burstiness`."""
        return {
            f"{model}.{name}": value
            for model in self._fields[:3]
            for name, value in getattr(self, model).items()
        }

    def override(self, values: Mapping[str, float]) -> Self:
        """Return a copy with the values whose names `to_dict` gives. Other names are ignored."""
        term, candidate, phrase = (
            frozendict(
                {name: values.get(f"{model}.{name}", value) for name, value in getattr(self, model).items()}
            )
            for model in self._fields[:3]
        )
        return self._replace(term=term, candidate=candidate, phrase=phrase)


DEFAULT_WEIGHTS = Weights(
    term=frozendict(
        burstiness=0.22,
        title_affinity=0.08,
        verb_probability=-0.17,
        hyphenation=-0.2,
        redundancy=-0.28,
        topicality=0.11,
        repetition=-0.23,
    ),
    candidate=frozendict(
        bias=-1.18, lift=1.84, equivalence=0.62, confidence=1.22, rarity=1.76, document_similarity=2.36
    ),
    phrase=frozendict(bias=-1.71, rarity=-1.08, cohesion=-0.97),
    coverage=0.2,
)
"""With a profile."""
NON_ENGLISH_WEIGHTS = DEFAULT_WEIGHTS._replace(original=0.53, word=0.47)
"""The weights were fitted on English, so in other languages the original query keeps half of the score."""
UNTUNED_WEIGHTS = Weights(frozendict(), frozendict(), frozendict(), original=1.0, word=0.0, tie_breaker=0.0)
TRANSLATION_WEIGHTS = Weights(
    frozendict(),
    frozendict(),
    frozendict(bias=-2.3),
    original=0.02,
    word=1.0,
    tie_breaker=0.0,
    lemma_factor=1.6,
)
"""The query as typed still matches, but its stop words are noise in another language."""
POOLED_IDF_EXPONENT, TYPICAL_IDF = 0.5, 4.0
"""A rare translation is more often wrong than a common one, so the shared IDF shrinks towards a typical
one."""

# Feedback


class FeedbackWeights(NamedTuple):
    query_similarity: float = 1.1
    """The weight of a hit's cosine with the query, where the best text score counts 1."""
    vector_affinity: float = 0.6
    """The weight of two hits' vector cosine in their affinity."""
    term_affinity: float = 2.0
    """The weight of the cosine of their BM25 weights."""
    lead_coverage: float = 0.5
    """The weight of the share of the query that a hit contains, in which its first words count most."""

    def to_dict(self) -> dict[str, float]:
        """Return the weights by their names in `profile.about.weights`."""
        return {f"feedback.{name}": value for name, value in self._asdict().items()}

    def override(self, values: Mapping[str, float]) -> FeedbackWeights:
        return FeedbackWeights(*(values.get(name, value) for name, value in self.to_dict().items()))


# Translation: the senses of a foreign word

NAME_ODDS = frozendict(capitalized=3.0, initial=0.3)
"""The odds that a capitalized word is the name that the documents' language spells the same."""
GERMAN_NOUN_ODDS = frozendict(capitalized=10.0, lower=0.2)
MAX_CONTEXT_TRANSLATIONS, UNTRANSLATED_CONTEXT_WEIGHT = 3, 0.5
"""A word's vector mixes this many of its translations. An untranslated word has this weight."""
TRANSLATION_CONTEXT_SCALE, TRANSLATION_PRIOR_EXPONENT = 0.5, 2.0
"""The length of the context vector in disambiguation, and a further exponent of the prior."""

# Translation: the likelihood of a target word is a product of these

TRANSLATION_SENSE_EXPONENT = 0.6
"""Priors outside English are borrowed, so sense probabilities are flattened."""
TARGET_PRIOR_EXPONENT = 0.25
"""The exponent of the probability that the target word has the sense."""
PHRASE_TRANSLATION_FACTOR = 0.5
"""A wordnet's phrase is often a paraphrase of the word in real use: `tuna fish`."""
MIN_SIMILAR_SPELLING, SIMILAR_SPELLING_FACTOR = 0.6, 2.0
DERIVED_LIKELIHOOD, RELATIVE_LIKELIHOOD, OTHER_NUMBER_LIKELIHOOD = 0.1, 0.1, 0.3
"""For a translation's derived form, a translation of a word with the same stem, and the other number."""
REDUNDANT_GUESS_FACTOR = 0.3
OWN_TRANSLATION_LIKELIHOOD = 2.0
"""For the word as typed, where it translates the leading sense. The other words must compete with it."""
TRANSLATION_DF_EXPONENT, TRANSLATION_TERM_SHARE_EXPONENT, UNATTESTED_TRANSLATION_FACTOR = 0.2, 0.7, 0.3
TRANSLATION_DOCUMENT_WEIGHT = 10.0
"""The weight, in the logarithm, of how much a translation's documents resemble the other query words."""

# Translation: from likelihoods to strengths

TRANSLATION_EXPONENT, UNTUNED_TRANSLATION_EXPONENT = 0.5, 0.6
"""Strength is relative likelihood to this power. Without a profile a poor word may be rare and score high."""
MAX_TRANSLATION_STRENGTH = 0.95
MIN_TRANSLATION_STRENGTHS = frozendict(precise=0.5, balanced=0.2, broad=0.1)
MAX_UNATTESTED_TRANSLATIONS = 2
FALSE_FRIEND_STRENGTH, LOAN_WORD_STRENGTH = 0.3, 1.3
"""Of the word as typed, if the documents' language has it with other senses, or has borrowed it."""
MIN_FALSE_FRIEND_FREQUENCY = 3.0
MIN_TRANSLATED_SENSE_PROBABILITY = 0.05
"""Unless so probable a sense has an attested translation, the word is split or matched to cognates."""
MIN_COGNATE_SIMILARITY, MIN_UNTUNED_COGNATE_SIMILARITY = 0.75, 0.8
