"""A logistic classifier that separates nouns from verbs and adjectives by the two neighboring tokens."""

from functools import cache

CATEGORIES = (
    "stop",
    "comma",
    "determiner",
    "preposition",
    "of",
    "to",
    "subject",
    "object",
    "auxiliary",
    "modal",
    "conjunction",
    "adverb",
    "adjective",
    "noun",
    "verb",
    "other",
)
STOP, COMMA, DETERMINER, *_, ADVERB, ADJECTIVE, NOUN, VERB, OTHER = range(len(CATEGORIES))
BEFORE_VERB = frozenset(map(CATEGORIES.index, ("to", "subject", "modal")))
CLAUSE_MARKERS = BEFORE_VERB | set(map(CATEGORIES.index, ("determiner", "object", "auxiliary")))
MAX_TITLE_TOKENS = 20
TITLE_LOG_ODDS = 2.5
"""Added for a short text without a clause marker: in a title or a query, `drill` is seldom a verb."""
_CERTAIN_VERB_LOG_ODDS = -2

_CLOSED_CLASS_WORDS = {
    "stop": ". ! ? : ;",
    "comma": ", ( ) —",
    "determiner": "a an the my your his her its our their every each another any some no this these those",
    "preposition": "about after against among at between by during for from in into on over per through "
    "under upon with within without",
    "of": "of",
    "to": "to",
    "subject": "i you he she it we they who which that",
    "object": "me him us them himself herself itself themselves up down out off",
    "auxiliary": "am is are was were be been being has have had",
    "modal": "can cannot could may might must shall should will would do does did not never please can't "
    "couldn't didn't doesn't don't won't wouldn't i'll we'll you'll let's",
    "conjunction": "and or but nor",
    "adverb": "very too so more most quite rather also",
}
ENGLISH_CATEGORIES = {
    word: CATEGORIES.index(name) for name, words in _CLOSED_CLASS_WORDS.items() for word in words.split(" ")
}

COMPETING_READINGS = ("verb", "participle", "adjective")
"""The readings of a form that compete with its noun reading."""

# Log-odds for a noun, added to the lexicon's own, for each competing reading.
# `python -m benchmarks.tagger --fit` fits them.
_WEIGHTS = {
    # The neighbor's category: (as the previous token, as the next token)
    "stop": ((0.0, -0.1, 0.2), (1.1, 0.8, 0.7)),
    "comma": ((-0.3, -1.1, 0.0), (1.0, 0.8, 0.4)),
    "determiner": ((3.1, 1.6, 1.0), (-2.5, -2.1, -0.6)),
    "preposition": ((2.2, -0.3, 0.6), (0.0, -0.8, 0.2)),
    "of": ((2.4, 0.7, 0.8), (2.5, 1.7, 1.8)),
    "to": ((-2.6, 0.4, 0.3), (-0.3, -0.6, 0.2)),
    "subject": ((-2.4, 0.2, -0.6), (-0.5, -0.4, 0.6)),
    "object": ((-0.8, -0.4, -0.8), (-1.5, -1.0, -0.4)),
    "auxiliary": ((-1.0, -2.2, -1.1), (2.2, 1.2, 1.5)),
    "modal": ((-3.7, -0.9, -1.4), (0.8, 1.0, 0.5)),
    "conjunction": ((0.0, 0.0, 0.2), (1.0, 0.9, 0.2)),
    "adverb": ((-0.7, -0.6, -1.1), (-0.8, -1.0, -0.3)),
    "adjective": ((3.0, 1.9, 1.2), (-1.1, -1.2, -2.4)),
    "noun": ((0.3, 0.2, 0.2), (-1.2, -0.9, -2.5)),
    "verb": ((1.5, -0.5, -0.3), (1.2, 0.7, -0.5)),
    "other": ((0.5, -0.2, 0.0), (-0.5, -0.7, -0.3)),
}

CERTAIN_VERB, NOT_NOUN, NOUN_IN_TITLE, IS_NOUN = range(4)
type DecisionTable = tuple[bytes, ...]
"""One of those four decisions, indexed by the previous token's category and then by the next token's."""
ALWAYS_NOUN: DecisionTable = (bytes([IS_NOUN] * len(CATEGORIES)),) * len(CATEGORIES)
NEVER_NOUN: DecisionTable = (bytes([NOT_NOUN] * len(CATEGORIES)),) * len(CATEGORIES)


@cache
def build_decision_table(competing_reading: str, log_odds: float) -> DecisionTable:
    """Classify a form for every pair of neighbors. Round `log_odds`, so that forms share their tables."""
    column = COMPETING_READINGS.index(competing_reading)

    def classify_form(previous: str, following: str) -> int:
        total = log_odds + _WEIGHTS[previous][0][column] + _WEIGHTS[following][1][column]
        if total > 0:
            return IS_NOUN
        if competing_reading != "verb":
            return NOT_NOUN
        if total < _CERTAIN_VERB_LOG_ODDS and CATEGORIES.index(previous) in BEFORE_VERB:
            return CERTAIN_VERB
        return NOUN_IN_TITLE if total > -TITLE_LOG_ODDS else NOT_NOUN

    return tuple(
        bytes(classify_form(previous, following) for following in CATEGORIES) for previous in CATEGORIES
    )
