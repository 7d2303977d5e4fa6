"""Searching across languages, on a real engine."""

import random

import pytest

from expander import Expander
from expander.errors import InputError
from expander.expansion.translation.disambiguation import format_translation
from expander.expansion.translation.language_detection import detect_language
from expander.lexicon.first_use import open_lexicon
from expander.tuner import tune_index
from tests.support.lexicons import TinyWordnet, build_tiny_lexicon
from tests.support.searches import Searcher, build_match

SPANISH = {
    "perro": "dog",
    "blanco": "white",
    "azúcar": "sugar",
    "café": "coffee",
    "dos": "two",
    "hombre": "man",
    "niño": "child",
    "granada": "grenade",
    "ángel": "angel",
    "tapa": "lid",
}
GERMAN = {
    "Hund": "dog",
    "Leine": "leash",
    "Gift": "poison",
    "Schule": "school",
    "Bus": "bus",
    "weiß": "white",
    "Köln": "Cologne",
    "Park": "park",
    "Kaffee": "coffee",
    "Zucker": "sugar",
    "Schlüssel": "key",
    "Weg": "trail",
    "wandern": "hike",
    "Haben": "credit",
    "Seite": "side",
}
OTHER_LANGUAGES = {
    "fr": [("eau", "water"), ("pomme de terre", "potato"), ("pomme", "apple"), ("terre", "earth")],
    "ru": [("собака", "dog")],
    "hu": [("kávé", "coffee"), ("cukor", "sugar")],
    "zh": [("白色", "white"), ("狗", "dog")],
}
FORMS = {
    "es": [
        ("perros", "perro"),
        ("hombres", "hombre"),
        ("niños", "niño"),
        ("ángeles", "ángel"),
        ("tapas", "tapa"),
    ],
    "de": [("hunde", "hund"), ("weiße", "weiß"), ("wege", "weg")],
}
ES, DE, FR = ({"from_language": code, "to_language": "en"} for code in ("es", "de", "fr"))


@pytest.fixture(scope="module")
def multilingual_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "expander.builder.forms._iter_simplemma_forms", lambda language: FORMS.get(language, ())
        )
        return build_tiny_lexicon(
            tmp_path_factory.mktemp("languages"),
            synonyms=[
                ("dog", "hound"),
                ("gift",),
                ("chloroplast",),
                ("Cologne",),
                ("Granada",),
                ("Los Angeles",),
                ("cold",),
                ("beach",),
                ("bleach",),
            ],
            translations={
                "es": [*SPANISH.items(), ("can", "dog")],
                "de": [*GERMAN.items(), ("Schloss", "castle"), ("Schloss", "lock")],
                **OTHER_LANGUAGES,
            },
        )


@pytest.fixture(params=["untuned", "tuned"])
def create_searcher(request, engine, make_index, multilingual_home):
    def create(*texts, analyzer="standard", language="en"):
        docs = {number: {"body": text} for number, text in enumerate(texts, 1)}
        index = make_index(docs, {"body": {"type": "text", "analyzer": analyzer}})
        if request.param == "tuned":
            tune_index(engine, index, home=multilingual_home, fields=["body"], language=language)
        return Searcher(engine, index, Expander.load(multilingual_home))

    return create


def list_additions(home, text, **options):
    return [addition.text for addition in Expander.load(home).expand(text, **options).additions]


def test_covering_the_query_in_translation_beats_one_word_as_typed(create_searcher):
    scores = create_searcher("white dog", "perro cafe", "blanco river", "green lamp").get_hit_scores(
        build_match("perro blanco"), **ES
    )
    assert next(iter(scores)) == 1
    assert set(scores) == {1, 2, 3}


def test_word_for_word_the_typed_one_still_leads(create_searcher):
    assert list(
        create_searcher("dog bowl", "perro bowl", "cat bowl").get_hit_scores(build_match("perro"), **ES)
    ) == [
        2,
        1,
    ]


def test_a_false_friend_ranks_below_the_translation(create_searcher):
    assert list(
        create_searcher("gift box", "poison box", "red box").get_hit_scores(build_match("Gift"), **DE)
    ) == [
        2,
        1,
    ]


def test_and_means_every_concept_and_the_query_as_typed_still_matches(create_searcher):
    search = create_searcher("white dogs", "white hound", "white cat", "dog", "los perros de blanco")
    assert search.get_hit_ids(build_match("los perros de blanco", operator="and"), **ES) == {1, 2, 5}


def test_each_part_of_a_compound_is_a_concept(create_searcher):
    search = create_searcher("leash for a dog", "dog bed", "school bus", "Hundeleine", "bus stop")
    assert search.get_hit_ids(build_match("Hundeleine", operator="and"), **DE) == {1, 4}
    assert search.get_hit_ids(build_match("Schulbus", operator="and"), **DE) == {3}
    assert search.get_hit_ids(build_match("Hundeleine"), **DE) == {1, 2, 4}


def test_names_numbers_and_cognates_are_kept(create_searcher):
    search = create_searcher(
        "Kuechly 2016 dog", "Kuechly 2015 dog", "two dogs", "a chloroplast", "cafe Zurich"
    )
    assert search.get_hit_ids(build_match("perro Kuechly 2016", operator="and"), **ES) == {1}
    assert search.get_hit_ids(build_match("dos perros", operator="and"), **ES) == {3}
    assert search.get_hit_ids(build_match("cloroplasto"), **ES) == {4}
    assert search.get_hit_ids(build_match("Zúrich"), **ES) == {5}


def test_an_irregular_plural_is_found_on_a_stemmed_field(create_searcher):
    assert create_searcher("two men", "a man", "a cat", analyzer="english").get_hit_ids(
        build_match("hombres"), **ES
    ) == {
        1,
        2,
    }


def test_exclusions_stay_literal(create_searcher):
    search = create_searcher("coffee without sugar", "coffee", "coffee azúcar")
    query = {"query_string": {"query": "café NOT azúcar", "default_field": "body"}}
    assert search.get_hit_ids(query, **ES) == {1, 2}


@pytest.mark.parametrize(
    ("language", "text"),
    [("es", "café sin azúcar"), ("de", "Kaffee ohne Zucker"), ("hu", "kávé cukor nélkül")],
)
def test_a_negated_word_is_neither_required_nor_preferred(create_searcher, language, text):
    search = create_searcher("coffee sugar", "coffee cup", "sugar cup")
    scores = search.get_hit_scores(
        build_match(text, operator="and"), from_language=language, to_language="en"
    )
    assert set(scores) == {1, 2}
    assert scores[1] == pytest.approx(scores[2])


def test_a_name_stays_a_name_in_the_documents_spelling(create_searcher):
    search = create_searcher(
        "cold day", "Cologne cathedral", "a grenade", "in Granada", "snow angel", "Los Angeles"
    )
    assert search.get_hit_ids(build_match("Köln"), **DE) == {2}
    assert next(iter(search.get_hit_scores(build_match("Granada"), **ES))) == 4
    assert search.get_hit_ids(build_match("Los Angeles"), **ES) == {6}
    assert create_searcher("cold day", "cold night").get_hit_ids(build_match("Köln"), **DE) == set()


def test_words_of_the_documents_language_and_loan_words_stay_as_typed(create_searcher):
    search = create_searcher("beach", "bleach", "bleach", "tapas bar", "lid bar")
    assert search.get_hit_ids(build_match("beach"), **DE) == {1}
    assert next(iter(search.get_hit_scores(build_match("tapas"), **ES))) == 4


def test_text_without_accents_finds_the_accented_word(create_searcher):
    search = create_searcher("children", "a key", "a dog")
    assert (
        search.get_hit_ids(build_match("ninos"), **ES)
        == search.get_hit_ids(build_match("niños"), **ES)
        == {1}
    )
    assert search.get_hit_ids(build_match("Schluessel fur", operator="and"), **DE) == {2}


def test_a_part_of_a_compound_is_no_stop_word_and_takes_a_chosen_sense(multilingual_home):
    assert {"hike", "trail"} <= set(list_additions(multilingual_home, "Wanderwege", **DE))
    assert {"credit", "side"} <= set(list_additions(multilingual_home, "Habenseite", **DE))
    additions = list_additions(multilingual_home, "Schlosspark", senses={"Schloss": "castle"}, **DE)
    assert "castle" in additions
    assert "lock" not in additions


def test_cognates_and_names_match_across_scripts(create_searcher):
    search = create_searcher("a chloroplast", "Manning dog", "a dog")
    options = {"from_language": "ru", "to_language": "en"}
    assert search.get_hit_ids(build_match("клоропласт"), **options) == {1}
    assert search.get_hit_ids(build_match("собака Маннинг", operator="and"), **options) == {2}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("perros blanco", "es"),
        ("Hundeleine", "de"),
        ("pomme et eau", "fr"),
        ("собака", "ru"),
        ("white dog", "en"),
        ("Gift", "en"),
        ("Kuechly 2016", "en"),
        ("", "en"),
    ],
)
def test_language_detection_prefers_the_documents_language_in_doubt(multilingual_home, text, expected):
    assert detect_language(open_lexicon(multilingual_home), text, "en") == expected


def test_from_auto_translates_only_foreign_queries(create_searcher):
    search = create_searcher("white dog", "gift box", "poison box")
    options = {"from_language": "auto", "to_language": "en"}
    assert search.get_hit_ids(build_match("perro blanco", operator="and"), **options) == {1}
    assert search.get_hit_ids(build_match("gift"), **options) == {2}


@pytest.fixture(scope="module")
def ambiguous_home(tmp_path_factory):
    """Zulu has no stop words or forms to load. Its words here are invented."""
    tiny = TinyWordnet()
    for word, english, definition in [
        ("zuluma", "crane", "a machine that lifts heavy loads on building sites"),
        ("zuluma", "heron", "a wading bird with a long neck"),
        ("nesti", "nest", "a structure in which birds lay eggs"),
        ("stili", "steel", "an alloy of iron"),
        ("turki", "Turk", "a native of Turkey"),
        ("turki", "maize", "a cereal grass"),
    ]:
        synset = tiny.add_synset(english, definition=definition, parent=tiny.add_synset("inhabitant"))
        tiny.wordnet.concepts[synset].lexfile = "noun.person"
        tiny.wordnet.get_index("zu").add(word, synset).count = 5 * (english == "Turk")
    return tiny.compile(tmp_path_factory.mktemp("ambiguous"))


@pytest.mark.parametrize(("text", "expected"), [("zuluma nesti", "heron"), ("zuluma stili", "crane")])
def test_the_other_words_choose_the_sense(ambiguous_home, text, expected):
    expander = Expander.load(ambiguous_home)
    word = expander.expand(text, from_language="zu", to_language="en").words[0]
    assert expander.lexicon.synsets[word.senses[0].id].lemmas == (expected,)
    assert word.additions[0].text == expected


def test_feedback_encodes_the_translation_without_stop_words_or_negated_words(multilingual_home):
    expansion = Expander.load(multilingual_home).expand("el agua sin azúcar y Kuechly", **ES)
    assert format_translation(expansion, None) == "agua kuechly"
    expansion = Expander.load(multilingual_home).expand("Gift", **DE)
    assert format_translation(expansion, None) == "poison"


def test_a_word_for_a_people_gets_no_homograph(ambiguous_home):
    assert list_additions(ambiguous_home, "turki", from_language="zu", to_language="en")[:1] == ["turk"]
    assert "maize" not in list_additions(ambiguous_home, "turki", from_language="zu", to_language="en")


def test_between_two_languages_other_than_english(create_searcher):
    search = create_searcher("un perro blanco", "un gato", "a white dog", analyzer="spanish", language="es")
    assert search.get_hit_ids(build_match("der weiße Hund", operator="and"), from_language="deu") == {1}


def test_within_one_language_no_english_is_added(create_searcher):
    search = create_searcher("perro", "can", "dog", analyzer="spanish", language="es")
    assert list(search.get_hit_scores(build_match("perros"))) == [1, 2]


def test_every_plain_hit_is_kept(create_searcher):
    rng = random.Random(6)
    words = [*SPANISH, *SPANISH.values(), "el", "de", "sin", "perros", "the", "x-1"]
    search = create_searcher(*(" ".join(rng.sample(words, 6)) for _ in range(40)))
    for _ in range(20):
        parameters = rng.choice([{}, {"operator": "and"}, {"minimum_should_match": "2"}])
        query = build_match(" ".join(rng.sample(words, rng.randint(1, 3))), **parameters)
        assert search.get_hit_ids(query, mode="off") <= search.get_hit_ids(query, **ES)


def test_one_query_searches_each_field_in_its_own_language(engine, make_index, multilingual_home):
    fields = {"title_en": "english", "title_de": "german"}
    docs = {1: {"title_en": "white dogs"}, 2: {"title_de": "weiße Hunde"}, 3: {"title_de": "white dog"}}
    index = make_index(
        docs, {name: {"type": "text", "analyzer": analyzer} for name, analyzer in fields.items()}
    )
    query = {"multi_match": {"query": "el perro blanco", "fields": list(fields), "operator": "and"}}
    assert Searcher(engine, index, Expander.load(multilingual_home)).get_hit_ids(
        query, from_language="es"
    ) == {1, 2}


def test_senses_and_refinement_work_on_the_word_as_typed(multilingual_home):
    assert {choice.label for choice in Expander.load(multilingual_home).senses("Schloss", language="de")} == {
        "castle",
        "lock",
    }
    assert {"castle", "lock"} <= set(list_additions(multilingual_home, "Schloss", **DE))
    refined = list_additions(multilingual_home, "Schloss", senses={"Schloss": "castle"}, **DE)
    assert "castle" in refined
    assert "lock" not in refined


def test_words_are_found_however_the_language_joins_them(multilingual_home):
    assert "water" in list_additions(multilingual_home, "l’eau", **FR)
    assert "potato" in list_additions(multilingual_home, "pomme de terre", **FR)
    assert "sugar" in list_additions(multilingual_home, "azucar", **ES)
    assert {"white", "dog"} <= set(
        list_additions(multilingual_home, "白色的狗", from_language="zh", to_language="en")
    )
    assert {"dog", "leash"} <= set(list_additions(multilingual_home, "Hunde-Leine", **DE))


def test_a_language_that_is_not_built_names_the_command(multilingual_home):
    with pytest.raises(InputError, match="`expander build --language it`"):
        list_additions(multilingual_home, "cane", from_language="ita", to_language="en")
    with pytest.raises(InputError, match="not a language code"):
        list_additions(multilingual_home, "cane", from_language="../it", to_language="en")
