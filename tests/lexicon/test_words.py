import pytest
import stop_words

from expander.builder.forms import build_form_tables
from expander.builder.omw import _parse_lemmas
from expander.builder.wordnet import LemmaIndex
from expander.text.languages import list_unaccented_spellings, normalize_language_code, transliterate_word
from expander.text.stop_words import get_negations, get_postposed_negations, get_stop_words
from expander.text.words import compute_skeleton


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("de", "de"),
        ("DEU", "de"),
        ("ger", "de"),
        ("pt-BR", "pt"),
        ("cmn", "zh"),
        ("arb", "ar"),
        ("nob", "no"),
    ],
)
def test_any_code_names_a_language(tag, code):
    assert normalize_language_code(tag) == code


def test_function_words_include_question_words_and_no_topics():
    assert {"el", "de", "cuántos"} <= get_stop_words("es")
    assert get_stop_words("es").isdisjoint({"trabajo", "tiempo", "dos"})
    assert "og" in get_stop_words("no")
    assert get_stop_words("zu") == frozenset()


def test_every_language_with_stop_words_has_negations():
    for language in map(normalize_language_code, stop_words.LANGUAGE_MAPPING):
        negations = get_negations(language) | get_postposed_negations(language)
        assert negations, language
        assert language == "en" or negations <= get_stop_words(language)


@pytest.mark.parametrize(
    ("word", "language", "expected"),
    [
        ("niños", "es", ["ninos"]),
        ("schlüssel", "de", ["schlussel", "schluessel"]),
        ("straße", "de", ["strasse"]),
        ("łódź", "pl", ["lodz"]),
        ("άλογο", "el", ["αλογο"]),
        ("perro", "es", []),
    ],
)
def test_unaccented_spellings(word, language, expected):
    assert list_unaccented_spellings(word, language) == expected


def test_transliteration_gives_lower_case_ascii():
    assert [transliterate_word(word) for word in ("Москва", "фильтр", "Paris")] == [
        "moskva",
        "filtr",
        "paris",
    ]


def test_cognates_share_a_skeleton():
    assert compute_skeleton("chlorophyll") == compute_skeleton("clorófil")


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("lavagem (roupa)", ["lavagem"]),
        ("|se| aștepta", ["aștepta"]),
        ("[se] sufoca", ["sufoca"]),
        ("[[geroosterd]] [[brood]]", ["geroosterd brood"]),
        ("干净+的", ["干净"]),
        ("C++", ["C++"]),
        ("улика, диря", ["улика", "диря"]),
        ("PSEUDOGAP!", []),
    ],
)
def test_editors_notes_are_not_part_of_a_word(written, words):
    assert [word for word, _ in _parse_lemmas([f"00001740-n\tlemma\t{written}"], "xxx")] == words


def test_marks_that_nobody_types_are_not_part_of_a_key():
    index = LemmaIndex("ru")
    assert index.add("лине́йная А́лгебра", "1-n").word == "линейная алгебра"
    assert index.add("طَعام", "1-n").word == "طعام"


def test_inflected_forms_come_from_simplemma():
    index = LemmaIndex("fr")
    index.add("cheval", "1-n")
    index.add("école", "2-n")
    index.add("journal", "3-n")
    tables = {name: dict(rows) for name, rows in build_form_tables(index).items()}
    lemmas = tables["irregular-lemmas"]
    assert [lemmas[form][0][0] for form in ("chevaux", "écoles", "ecole")] == ["cheval", "école", "école"]
    assert tables["irregular-forms"]["cheval"][0] == ("chevaux", "n")
