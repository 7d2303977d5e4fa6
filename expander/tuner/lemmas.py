"""Finding the lexicon's lemmas among a corpus's words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from expander.lexicon import Vocabulary
from expander.lexicon.morphology import find_readings
from expander.text.stop_words import get_stop_words
from expander.tuner.categories import CorpusNoun
from expander.tuner.corpus import Corpus, sum_columns


@dataclass(slots=True)
class CorpusLemma:
    priors: dict[str, float]
    """The wordnet's own priors by sense id, most probable first."""
    forms: list[int] = field(default_factory=list)
    """The indices into `Corpus.words` of the forms that may be this lemma."""
    count: int = 0
    """The number of occurrences of those forms."""
    noun_count: float = 0.0
    """With no part-of-speech tagger, an occurrence counts by the share of its senses that are nouns."""
    conjugated_count: int | None = None
    """The occurrences in forms that only a verb has. None in a language whose endings are not known."""


def find_lemmas(vocabulary: Vocabulary, corpus: Corpus) -> dict[str, CorpusLemma]:
    counts = sum_columns(corpus.word_counts).tolist()
    stop_words = get_stop_words(vocabulary.language)
    initial_conjugated_count = 0 if vocabulary.language == "en" else None
    lemmas: dict[str, CorpusLemma] = {}
    for word_index, (word, count) in enumerate(zip(corpus.words, counts, strict=True)):
        # The wordnet lists numbers and initials as nouns, but they say nothing about a domain.
        if len(word) < 2 or not word[0].isalpha() or word in stop_words:
            continue
        readings = find_readings(vocabulary, word)
        pos_tags = [
            [s.id[-1] for s in entry.senses if s.id[-1] in reading.pos] for reading, entry in readings
        ]
        sense_count = sum(map(len, pos_tags)) or 1
        for (reading, entry), tags in zip(readings, pos_tags, strict=True):
            if (lemma := lemmas.get(entry.word)) is None:
                priors = {sense.id: sense.prior for sense in entry.senses}
                lemma = lemmas[entry.word] = CorpusLemma(priors, conjugated_count=initial_conjugated_count)
            lemma.noun_count += count * tags.count("n") / sense_count
            if word_index not in lemma.forms:
                lemma.forms.append(word_index)
                lemma.count += count
                if reading.pos == "v" and lemma.conjugated_count is not None:
                    lemma.conjugated_count += count
    return lemmas


def list_nouns(lemmas: Mapping[str, CorpusLemma]) -> list[CorpusNoun]:
    return [
        CorpusNoun(lemma.noun_count, [sense for sense in lemma.priors if sense.endswith("n")])
        for lemma in lemmas.values()
        if lemma.noun_count
    ]
