"""The senses of a word form and their prior probabilities, for search, the tuner and the tagger."""

from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from unicodedata import normalize

from msgspec import Struct
from msgspec.structs import astuple

from expander import weights
from expander.lexicon import Entry, Lexicon, Sense, Vocabulary
from expander.lexicon.morphology import Reading, find_readings
from expander.profile import Profile
from expander.senses.extended_gloss import extract_content_words, format_extended_gloss
from expander.text.compounds import (
    get_compound_head,
    is_closed_compound,
    iter_compound_spellings,
    list_splits,
)
from expander.text.stop_words import get_stop_words
from expander.text.words import strip_accents

type Readings = Sequence[tuple[Reading, Entry]]


class WeightedSense(Struct, gc=False):
    sense: Sense
    reading: Reading
    entry: Entry
    weight: float
    """The expected number of uses of the form in this sense. Weights of one form are comparable."""


class Meaning(Struct, frozen=True, gc=False):
    """One sense of a query word."""

    sense: Sense
    lemma: str
    ending: str
    """The word's inflection, as `inflect_lemma` takes it."""
    group: tuple[str, int]
    """The key of its underspecified sense."""
    probability: float = 0.0
    """The probabilities of a word's meanings sum to 1."""
    group_probability: float = 0.0
    """The summed probability of its underspecified sense, or its own."""


def weight_senses(readings: Readings, profile: Profile | None) -> list[WeightedSense]:
    """Return the senses of a form's readings, weighted for running text by the profile's or wordnet's
    priors."""
    weighted_senses = []
    for reading, entry in readings:
        index_priors = profile.get_priors(entry.word) if profile else None
        use_count: float = 1 + sum([sense.count for sense in entry.senses]) if len(readings) > 1 else 1
        if not reading.ending and entry is not readings[0][1]:
            use_count *= weights.LISTED_FORM_SHARE
        for sense in entry.senses:
            if (pos := sense.id[-1]) in reading.pos:
                prior = index_priors.get(sense.id, sense.prior) if index_priors else sense.prior
                weight = use_count * prior * weights.INFLECTION_SHARES.get(pos + reading.ending, 1.0)
                weighted_senses.append(WeightedSense(sense, reading, entry, weight))
    return weighted_senses


def find_meanings(
    lexicon: Lexicon, language: str | None, key: str, *, acronym: str = "", profile: Profile | None = None
) -> tuple[Meaning, ...]:
    """Return the meanings of a query word, most probable first.

    `acronym` is the word if typed in capitals.
    """
    vocabulary = lexicon.get_vocabulary(language)
    weighted_senses = weight_senses(find_query_readings(lexicon, vocabulary, key), profile)
    if acronym and key in get_stop_words(vocabulary.language):
        weighted_senses = [item for item in weighted_senses if item.sense.spelling == acronym]
    total_weight = sum([item.weight for item in weighted_senses])
    is_inflected = any(item.reading.ending for item in weighted_senses)
    for item in weighted_senses:
        if acronym and item.sense.spelling == acronym:
            item.weight = (item.weight + total_weight / weights.ACRONYM_ODDS) * weights.ACRONYM_ODDS
        elif not acronym and item.sense.spelling.isupper():
            item.weight /= weights.ACRONYM_ODDS
        elif item.sense.id[-1] == "v" and item.reading.ending in ("", "s"):
            item.weight *= weights.QUERY_VERB_FACTOR ** (3 if item.reading.ending else 1)
        elif is_inflected and not item.reading.ending and not item.sense.count:
            # An unattested homograph of an inflected form is one of many names for its synset, often slang.
            item.weight /= max(1.0, len(lexicon.synsets[item.sense.id].lemmas) / 3) ** 2
    if is_inflected:
        _cap_inflected_readings(weighted_senses)
    return normalize_meanings(
        [
            (Meaning(sense, reading.lemma, reading.ending, (reading.lemma, sense.group)), weight)
            for sense, reading, _, weight in map(astuple, weighted_senses)
        ]
    )


def normalize_meanings(pairs: Sequence[tuple[Meaning, float]]) -> tuple[Meaning, ...]:
    """Return the meanings with probabilities proportional to their weights, most probable first."""
    total_weight = sum([weight for _, weight in pairs])
    group_weights: dict[tuple[str, int], float] = {}
    for meaning, weight in pairs:
        group_weights[meaning.group] = group_weights.get(meaning.group, 0.0) + weight
    meanings = [
        Meaning(
            m.sense, m.lemma, m.ending, m.group, weight / total_weight, group_weights[m.group] / total_weight
        )
        for m, weight in pairs
    ]
    meanings.sort(key=attrgetter("group_probability", "probability"), reverse=True)
    return tuple(meanings)


def restrict_meanings(meanings: Iterable[Meaning], sense_ids: Collection[str]) -> tuple[Meaning, ...]:
    """Keep the meanings in `sense_ids`, each with a group probability of 1."""
    kept = [meaning for meaning in meanings if meaning.sense.id in sense_ids]
    return tuple(Meaning(m.sense, m.lemma, m.ending, m.group, 1 / len(kept), 1.0) for m in kept)


def find_query_readings(lexicon: Lexicon, vocabulary: Vocabulary, key: str) -> Readings:
    """Return the readings of `key`, or else those of the first other spelling that the lexicon has."""
    if key.endswith("'s") and vocabulary.language == "en":
        return [item for item in find_readings(vocabulary, key[:-2]) if "n" in item[0].pos]
    readings = find_readings(vocabulary, key)
    if key.endswith("s") and not (readings and readings[0][0].lemma == key):
        # An `s` after a plural is a possessive without its apostrophe.
        plurals = [item for item in find_readings(vocabulary, key[:-1]) if item[0].ending == "s"]
        readings = [item for item in plurals if "n" in item[0].pos and not key.endswith("ss")] or readings
    if readings:
        return readings
    # English wordnets omit accents. In other languages accents distinguish words.
    if vocabulary.language == "en" and (unaccented := strip_accents(normalize("NFKC", key))) != key:
        return find_readings(vocabulary, unaccented)
    return find_compound_readings(lexicon, vocabulary, key)


def find_compound_readings(lexicon: Lexicon, vocabulary: Vocabulary, key: str) -> Readings:
    """Return the readings of another spelling of a compound: `lawn mower` for `lawnmower`, and the
    reverse."""
    if vocabulary.language != "en" and "-" not in key:
        return []
    for spelling in iter_compound_spellings(key):
        if (
            is_closed_compound(key)
            and " " in spelling
            and spelling.partition(" ")[0] not in vocabulary.phrase_prefixes
        ):
            continue
        readings = find_readings(vocabulary, spelling)
        if readings and (
            "-" in key or _is_kind_of_head(lexicon, vocabulary, readings, get_compound_head(key, spelling))
        ):
            return readings
    return []


def find_compound_splits(lexicon: Lexicon, vocabulary: Vocabulary, key: str) -> list[str]:
    """Return the ways to write a closed compound as two words of the lexicon: `tea pot` for `teapot`."""
    return [
        f"{modifier} {head}"
        for modifier, head in list_splits(key)
        if _is_familiar(vocabulary, head, "n")
        and _is_familiar(vocabulary, modifier, "nva")
        and (
            not (readings := find_readings(vocabulary, key))
            or _mentions_any(lexicon, readings[0][1].senses[0], (modifier, head, head.removesuffix("s")))
        )
    ]


def _is_familiar(vocabulary: Vocabulary, word: str, parts_of_speech: str) -> bool:
    """Test that `word` is an attested common word in one of `parts_of_speech`."""
    for _, entry in find_readings(vocabulary, word):
        if any(s.count and not s.spelling and s.id[-1] in parts_of_speech for s in entry.senses):
            return word not in vocabulary.blocked_words
    return False


def _mentions_any(lexicon: Lexicon, sense: Sense, words: Iterable[str]) -> bool:
    """Test that the sense's extended gloss contains one of `words`, which that of `cartridge` does not."""
    return not set(
        extract_content_words(format_extended_gloss(lexicon, sense.id), lexicon.language)
    ).isdisjoint(words)


def _is_kind_of_head(lexicon: Lexicon, vocabulary: Vocabulary, compound: Readings, head: str) -> bool:
    """Test that a compound is a common noun in a lexicographer file of its head, as a `teapot` is of
    `pot`."""
    sense = compound[0][1].senses[0]
    if sense.id[-1] != "n" or sense.is_name:
        return False
    lexfile = lexicon.synsets[sense.id].lexfile
    head_senses = (sense for _, entry in find_readings(vocabulary, head) for sense in entry.senses)
    return any(lexicon.synsets[sense.id].lexfile == lexfile for sense in head_senses)


def _cap_inflected_readings(weighted_senses: list[WeightedSense]) -> None:
    """Bound each inflected reading by the form's own reading, if that is a common noun: `saw`, `glasses`."""
    uninflected = [item for item in weighted_senses if not item.reading.ending]
    if not any(item.sense.id[-1] == "n" and not item.sense.is_name for item in uninflected):
        return
    uninflected_weight = sum([item.weight for item in uninflected])
    for reading in {item.reading for item in weighted_senses if item.reading.ending}:
        items = [item for item in weighted_senses if item.reading == reading]
        max_odds = weights.MAX_PLURAL_ODDS if reading.ending == "s" else weights.MAX_CONJUGATED_ODDS
        scale = min(1.0, max_odds * uninflected_weight / sum([item.weight for item in items]))
        for item in items:
            item.weight *= scale
