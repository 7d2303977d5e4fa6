"""The tables that map word forms, stems and spelling skeletons to lemmas."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

from rapidfuzz.distance import Prefix
lazy from simplemma.strategies import DefaultDictionaryFactory
lazy from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from expander.builder.wordnet import PARTS_OF_SPEECH, LemmaIndex, normalize_headword
from expander.lexicon.model import WordnetSource
from expander.lexicon.reader import SKELETON_PREFIX_LENGTH
from expander.text.languages import list_unaccented_spellings, stem_words, transliterate_word
from expander.text.stop_words import get_stop_words
from expander.text.words import compute_skeleton, normalize_word, strip_accents

_SIMPLEMMA_CODES = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}
_LEMMAS_PER_STEM = 3
_FORMS_PER_NOUN = 3

type _FormTable = dict[str, list[tuple[str, str]]]


def build_form_tables(index: LemmaIndex) -> dict[str, Iterable[tuple[str, Any]]]:
    lemmas: _FormTable = defaultdict(list)
    forms: _FormTable = defaultdict(list)
    for form, lemma, pos in dict.fromkeys(index.irregular_forms):
        if any(synset[-1] == pos for synset in index.senses.get(lemma, ())):
            lemmas[form].append((lemma, pos))
            forms[lemma].append((form, pos))
    by_stem: dict[str, list[str]] = {}
    if index.language != "en":
        dictionary_forms = list(_iter_simplemma_forms(index.language))
        _add_dictionary_forms(index, dictionary_forms, lemmas, forms)
        by_stem = _index_by_stem(index, dictionary_forms)
    prefixes: dict[str, dict[str, None]] = defaultdict(dict)
    for parts in (word.split(" ") for word in (*index.senses, *lemmas) if " " in word):
        for end in range(1, len(parts)):
            prefixes[" ".join(parts[:end])][parts[end]] = None
    return {
        "openings": ((prefix, tuple(following)) for prefix, following in prefixes.items()),
        "irregular-lemmas": lemmas.items(),
        "irregular-forms": forms.items(),
        "stems": by_stem.items(),
    }


def build_skeleton_table(words: Iterable[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Group words by the prefix of their skeleton, so that a search for cognates reads one record."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for word in words:
        if len(word) > SKELETON_PREFIX_LENGTH and word.isalpha():
            skeleton = compute_skeleton(transliterate_word(word))
            groups[skeleton[:SKELETON_PREFIX_LENGTH]][word] = skeleton
    yield from groups.items()


def get_form_source(language: str) -> WordnetSource | None:
    """Describe where a language's inflected forms come from, if there are any."""
    if language == "en" or _SIMPLEMMA_CODES.get(language, language) not in SUPPORTED_LANGUAGES:
        return None
    return WordnetSource(
        "simplemma word forms", version("simplemma"), "see simplemma's list of licences", language
    )


def _add_dictionary_forms(
    index: LemmaIndex, dictionary_forms: list[tuple[str, str]], lemmas: _FormTable, forms: _FormTable
) -> None:
    def add_form(form: str, lemma: str) -> None:
        if (lemma, PARTS_OF_SPEECH) not in lemmas[form]:
            lemmas[form].append((lemma, PARTS_OF_SPEECH))

    stop_words = get_stop_words(index.language)
    nouns = {
        word for word, senses in index.senses.items() if 2 * sum(s[-1] == "n" for s in senses) > len(senses)
    }
    forms_by_noun = defaultdict(set)
    for form, lemma in dictionary_forms:
        if form != lemma and (lemma in index.senses or lemma in stop_words):
            add_form(form, lemma)
            if lemma in nouns and len(form) >= len(lemma) and form not in stop_words and form.isalpha():
                forms_by_noun[lemma].add(form)
    # The dictionary does not label plurals, so rank forms by the frequency of their suffix change.
    endings = Counter(
        _get_suffix_change(lemma, form) for lemma, values in forms_by_noun.items() for form in values
    )
    for lemma, values in forms_by_noun.items():
        ranked = sorted((-endings[_get_suffix_change(lemma, form)], len(form), form) for form in values)
        forms[lemma] += [(form, "n") for _, _, form in ranked[:_FORMS_PER_NOUN]]
    # An unaccented spelling never overrides a word, and that of an inflected form never overrides a form.
    inflected = {form: list(readings) for form, readings in lemmas.items() if not form.isascii()}
    known_forms = set(lemmas)
    for word in index.senses:
        for spelling in list_unaccented_spellings(word, index.language):
            if spelling not in index.senses:
                add_form(spelling, word)
    for form, readings in inflected.items():
        for spelling in list_unaccented_spellings(form, index.language):
            if spelling not in index.senses and spelling not in known_forms:
                for lemma, _ in readings:
                    add_form(spelling, lemma)


def _get_suffix_change(lemma: str, form: str) -> tuple[str, str]:
    """Return what a form drops from its lemma, and what it adds: `l` and `ux` for `chevaux`."""
    shared = Prefix.similarity(strip_accents(lemma), strip_accents(form))
    return lemma[shared:], form[shared:]


def _index_by_stem(index: LemmaIndex, dictionary_forms: list[tuple[str, str]]) -> dict[str, list[str]]:
    """Map each stem to its shortest lemmas, as a fallback for words that the wordnet lacks."""
    lemmas_by_stem: dict[str, list[str]] = defaultdict(list)
    single_words = sorted(
        (word for word in index.senses if " " not in word), key=lambda word: (len(word), word)
    )
    for word, stem in zip(single_words, stem_words(index.language, single_words), strict=False):
        if len(lemmas_by_stem[stem]) < _LEMMAS_PER_STEM:
            lemmas_by_stem[stem].append(word)
    # A stemmer leaves prefixes on, so `gestapelt` finds `Stapel` only by way of its lemma, `stapeln`.
    unknown = [
        pair for pair in dictionary_forms if pair[1] not in index.senses and pair[0][:2] != pair[1][:2]
    ]
    stemmed = stem_words(index.language, [word for pair in unknown for word in pair])
    for form, lemma in zip(stemmed[::2], stemmed[1::2], strict=True):
        if lemma in lemmas_by_stem:
            lemmas_by_stem.setdefault(form, lemmas_by_stem[lemma])
    return lemmas_by_stem


def _iter_simplemma_forms(language: str) -> Iterator[tuple[str, str]]:
    """Copy simplemma's dictionary, which takes seconds and hundreds of megabytes to load in each process."""
    if get_form_source(language):
        dictionary = DefaultDictionaryFactory(0).get_dictionary(_SIMPLEMMA_CODES.get(language, language))
        # A participle is the lemma of its own forms, and itself a form of a verb.
        get_lemmas = cache(
            lambda lemma: tuple(dict.fromkeys(map(normalize_headword, (lemma, dictionary.get(lemma, lemma)))))
        )
        for form, lemma in dictionary.items():
            for root in get_lemmas(lemma):
                yield normalize_word(form.lower()), root
