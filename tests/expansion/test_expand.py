import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expander.errors import InputError, LimitError, UnknownSenseError
from expander.expansion.model import MODES
from expander.text.query_tokenizer import MAX_WORDS
from expander.text.stop_words import get_stop_words


def list_added(expansion, *roles):
    return {addition.text for addition in expansion.additions if not roles or addition.role in roles}


def test_baseball_brings_its_other_facet_and_its_siblings(expander):
    expansion = expander.expand("baseball")
    assert "baseball game" in list_added(expansion, "equivalent")
    assert "softball" in list_added(expansion, "related")
    assert set(expansion.words[0].underspecified) == {"02799071-n", "00471613-n"}
    assert "softball" in str(expansion)


@pytest.mark.parametrize(
    ("word", "relatives"),
    [
        ("almond", {"hazelnut", "cashew", "pistachio", "pecan", "walnut"}),
        ("tuna", {"mackerel", "swordfish", "bonito", "halibut", "salmon", "herring"}),
        ("salmon", {"trout", "tuna", "sockeye", "chinook", "herring"}),
    ],
)
def test_a_food_brings_others_of_its_kind_and_no_cactus(expander, word, relatives):
    words = list_added(expander.expand(word))
    assert words & relatives
    assert not any(part in text for text in words for part in ("cactus", "opuntia", "prickly"))


def test_bank_stays_two_unrelated_things(expander):
    slope, institution = "09213565-n", "08420278-n"
    word = expander.expand("bank").words[0]
    assert {slope, institution} <= {sense.id for sense in word.senses}
    assert not {slope, institution} <= set(word.underspecified)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("sofas", {"sofa", "couch", "couches"}),
        ("sofa", {"sofas", "couch", "couches"}),
        ("children", {"child", "kid", "kids"}),
        ("trousers", {"pants"}),
        ("frankfurters", {"hot dog", "hot dogs"}),
        ("cafés", {"cafe", "cafes", "coffee shops"}),
        ("mice", {"mouse"}),
        ("Knives", {"knife"}),
        ("women", {"woman"}),
        ("birds of prey", {"bird of prey", "raptor", "raptors"}),
        ("purchased", {"purchase", "buy", "bought"}),
    ],
)
def test_inflected_words_are_found_and_their_additions_inflected(expander, typed, expected):
    assert expected <= list_added(expander.expand(typed), "equivalent")


@pytest.mark.parametrize(
    ("typed", "wrong"), [("seed", "see"), ("hoped", "hop"), ("boss", "bos"), ("number", "numb")]
)
def test_a_word_that_only_looks_inflected_keeps_its_ending(expander, typed, wrong):
    assert wrong not in list_added(expander.expand(typed))


@pytest.mark.parametrize(
    ("typed", "lemma", "wrong"),
    [
        ("nuts", "nut", "bonkers"),
        ("crackers", "cracker", "bonkers"),
        ("buns", "bun", "buttocks"),
        ("mens", "man", "manpower"),
        ("childrens", "child", ""),
        ("saw", "saw", "see"),
        ("leaves", "leaf", "gos away"),
        ("data", "data", ""),
        ("almonds", "almond", "prunus dulcis"),
    ],
)
def test_a_shoppers_word_is_read_as_the_thing(expander, typed, lemma, wrong):
    expansion = expander.expand(typed)
    assert expansion.words[0].lemma == lemma
    assert wrong not in list_added(expansion)


def test_a_multi_word_lemma_expands_as_a_whole(expander):
    cheap, run = expander.expand("cheap hot dog").words
    assert (cheap.text, run.text, [part.text for part in run.parts]) == ("cheap", "hot dog", ["hot", "dog"])
    assert "frankfurter" in {addition.text for addition in run.additions}
    assert all(addition.literal for part in run.parts for addition in part.additions)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("trash can", "garbage can"),
        ("steel can opener", "tin opener"),
        ("vitamin A tablets", "axerophthol"),
        ("lawnmowers", "lawn mowers"),
        ("blue tea pots", "teapots"),
        ("sun glasses", "sunglasses"),
        ("t shirt", "tee shirt"),
        ("tshirts", "t-shirts"),
        ("spanner", "wrench"),
        ("exam", "examination"),
        ("refrigerator", "fridge"),
    ],
)
def test_an_everyday_name_finds_its_other_name(expander, typed, expected):
    assert expected in list_added(expander.expand(typed), "equivalent", "related")


@pytest.mark.parametrize(
    "text", ["a battery", "in time", "group a few", "slow down", "red coat", "black cap"]
)
def test_neighbouring_words_make_no_lemma_by_chance(expander, text):
    assert not any(word.parts for word in expander.expand(text).words)


def test_the_head_of_a_lemma_gets_the_synonyms_of_its_hypernym_sense(expander):
    head = expander.expand("badminton racket").words[0].parts[-1]
    assert {addition.text for addition in head.additions if not addition.literal} >= {"racquet"}
    assert {addition.source for addition in head.additions} <= {"form", "spelling", "synonym"}


def test_a_lone_letter_gets_nothing(expander):
    assert not expander.expand("shirt size t").words[-1].additions


def test_modes_widen_in_steps(expander):
    off, literal, precise, balanced, broad = (expander.expand("baseball", mode=mode) for mode in MODES)
    assert not list_added(off)
    assert not list_added(precise, "related")
    assert list_added(literal) == {"baseballs", "base ball"}
    assert list_added(literal) < list_added(precise) < list_added(balanced) < list_added(broad)
    assert set(expander.classes("baseball")[0].members) - {"baseball"} <= list_added(broad)


@pytest.mark.parametrize(
    ("text", "word", "reason"),
    [
        ('cheap "red sofa"', "sofa", "quoted"),
        ("cheap “red sofa”", "sofa", "quoted"),
        ("chair -sofa", "sofa", "negated"),
        ("chair without a sofa", "sofa", "negated"),
        ("volume 12", "12", "number"),
        ("twelve eggs", "twelve", "number"),
        ("CAT-12-XL", "CAT-12-XL", "code"),
        ("red car*", "car", "unfinished"),
        ("fix it", "it", "function word"),
        ("FIX IT NOW", "IT", "function word"),
    ],
)
def test_what_is_left_alone(expander, text, word, reason):
    (skipped,) = (w for w in expander.expand(text, mode="broad").iter_words() if w.text == word)
    assert (skipped.left_alone, skipped.additions) == (reason, ())


def test_inches_do_not_open_a_quotation(expander):
    assert "couch" in list_added(expander.expand('80" sofa with 20" legs'))


def test_an_acronym_expands_but_is_never_list_added(expander):
    assert "information technology" in list_added(expander.expand("IT jobs"))
    assert not {"it", "us"} & list_added(
        expander.expand("information technology United States", mode="broad")
    )


def test_a_name_gets_no_siblings(expander):
    assert not [a for a in expander.expand("Paris", mode="broad").additions if a.source == "sibling"]


@pytest.mark.parametrize("sense", ["02799071-n", "baseball.n.02", "ball"])
def test_a_chosen_sense_drops_the_others_and_adds_its_signature(expander, sense):
    expansion = expander.expand("baseballs", senses={"baseball": sense})
    assert expansion.words[0].chosen == ("02799071-n",)
    assert "baseball game" not in list_added(expansion)
    assert "ball" in list_added(expansion, "context")


def test_an_unknown_sense_lists_the_valid_ones(expander):
    with pytest.raises(UnknownSenseError, match="02799071-n"):
        expander.expand("baseball", senses={"baseball": "bat"})


@pytest.mark.parametrize(
    ("options", "remedy"),
    [({"mode": "wide"}, "balanced"), ({"sense": {}}, "senses"), ({"from_language": "fi"}, "--language fi")],
)
def test_a_bad_option_names_the_remedy(expander, options, remedy):
    with pytest.raises(InputError, match=remedy):
        expander.expand("sofa", **options)


def test_a_text_past_the_limit_is_refused(expander):
    assert len(expander.expand("sofa " * MAX_WORDS).words) == MAX_WORDS
    with pytest.raises(LimitError):
        expander.expand("sofa " * (MAX_WORDS + 1))


PIECES = """sofa children ice box the IT not baseball bank 12 16gb 4" in two
t-shirt İstanbul straße " - * ( ) ’s , 東京 ran"""
texts = st.lists(st.sampled_from(PIECES.split()) | st.text(max_size=6), max_size=8).map(" ".join)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(text=texts, mode=st.sampled_from(MODES))
def test_any_text_gives_a_well_formed_expansion(expander, text, mode):
    expansion = expander.expand(text, mode=mode)
    assert msgspec.json.encode(expansion) == msgspec.json.encode(expander.expand(text, mode=mode))
    assert all(a.end <= b.start for a, b in zip(expansion.words, expansion.words[1:], strict=False))
    assert not list_added(expansion) & get_stop_words("en")
    for word in expansion.iter_words():
        assert text[word.start : word.end] == word.text
        equivalent = [a.weight for a in word.additions if a.role == "equivalent"]
        related = [a.weight for a in word.additions if a.role == "related"]
        assert max(related, default=0) < min(equivalent, default=1) <= max(equivalent, default=1) <= 1
