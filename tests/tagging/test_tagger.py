import random

import pytest

from expander.encoder import load_encoder
from expander.errors import InputError
from expander.lexicon.first_use import open_lexicon
from expander.tagging import Tagger, forms
from expander.tagging.records import tag_documents, tag_file
from expander.tuner import tune_documents
from tests.support.lexicons import build_tiny_lexicon
from tests.tuner.test_priors import BIRD, MARSH


@pytest.fixture(scope="module")
def tagger(home):
    return Tagger(open_lexicon(home))


def test_a_noun_gets_its_class_and_its_whole_underspecified_sense(tagger):
    (tag,) = tagger.tag("Where is the baseball?")
    assert (tag.text, tag.start, tag.end, tag.lemma) == ("baseball", 13, 21, "baseball")
    assert "softball" in tagger.lexicon.classes[tag.word_class].members
    assert set(tag.underspecified) == set(tag.senses) == {"00471613-n", "02799071-n"}
    assert set(tag.label.split(" / ")) == {"ball", "field game"}
    assert tag.categories == ()


@pytest.mark.parametrize(
    ("text", "nouns"),
    [
        ("We drill holes with the drill.", {"holes": "hole", "drill": "drill"}),
        ("They want to book a flight.", {"flight": "flight"}),
        (
            "Two birds of prey and three fire engines",
            {"birds of prey": "bird of prey", "fire engines": "fire engine"},
        ),
        ("a fire, engines", {"fire": "fire", "engines": "engine"}),
        ("the children’s mice", {"children": "child", "mice": "mouse"}),
        (
            "an ice-cream and the kitchen/garage",
            {"ice-cream": "ice cream", "kitchen": "kitchen", "garage": "garage"},
        ),
        ("Yes, of course it is in the US", {"US": "us"}),
        ("Mail it to cat@dog.example, as CAT-12-XL or 42", {}),
        ("Cordless Saw", {"Saw": "saw"}),
        ("I saw it", {}),
        ('<table class="price">Sofa &amp; café</table>', {"Sofa": "sofa", "café": "cafe"}),
        ("  the fire\n  engine", {"fire\n  engine": "fire engine"}),
        ("a fire\n\nengine", {"fire": "fire", "engine": "engine"}),
        ("", {}),
    ],
)
def test_nouns_are_distinguished_from_other_words(tagger, text, nouns):
    assert {tag.text: tag.lemma for tag in tagger.tag(text) if tag.text != "Yes"} == nouns


def test_a_capital_inside_a_sentence_makes_a_name(tagger):
    country, bird = tagger.tag("They fly to Turkey for the turkey.")
    assert tagger.lexicon.synsets[country.underspecified[0]].lexfile == "noun.location"
    assert country.underspecified[0] not in bird.senses


def test_keep_sets_how_many_senses_are_kept(tagger):
    minimal, default, complete = (
        Tagger(tagger.lexicon, keep=keep).tag("the bank")[0] for keep in (0, 0.9, 1)
    )
    assert minimal.senses == minimal.underspecified
    assert len(minimal.senses) < len(default.senses) < len(complete.senses) == 10
    assert complete.senses[: len(default.senses)] == default.senses


def test_a_profile_supplies_its_priors_and_categories(tagger, home):
    profile = tune_documents(
        "tagger-marsh", [{"text": text} for text in MARSH], home=home, model="none"
    ).profile
    (tag,) = Tagger(tagger.lexicon, profile).tag("a crane")
    assert tag.underspecified == (BIRD,)
    categories = {category.id: category.label for category in profile.about.categories}
    tags = Tagger(tagger.lexicon, profile, prune="categories").tag(" ".join(MARSH))
    categorized = [tag for tag in tags if tag.categories]
    assert len(categorized) >= 3
    for tag in categorized:
        for sense in tag.senses:
            closure = {sense, *(synset.id for synset in tagger.lexicon.iter_ancestors(sense))}
            assert (
                set()
                < {categories[category] for category in closure & set(categories)}
                <= set(tag.categories)
            )


def test_german_nouns_are_detected_by_capitalization(tmp_path):
    words = {"de": [("Hund", "dog"), ("Essen", "food")]}
    german = Tagger(open_lexicon(build_tiny_lexicon(tmp_path, translations=words)), language="de")
    assert [(tag.text, tag.lemma) for tag in german.tag("Die Hunde essen das Essen.")] == [
        ("Hunde", "hund"),
        ("Essen", "essen"),
    ]
    assert [tag.text for tag in german.tag("der hund")] == ["hund"]


def test_offsets_hold_for_any_text_whatever_is_cached(tagger, monkeypatch):
    fragments = (
        "the|fire|Engine|birds|of|prey|İ|ß|😀|'s|’s|-|.|/|\n|\t|é|e\u0301|\ud800|US|C++|0|_|" + "x" * 70
    )
    generator = random.Random(0)
    texts = [
        "".join(generator.choice(fragments.split("|")) + generator.choice(["", " ", " "]) for _ in range(15))
        for _ in range(400)
    ]
    expected = [tagger.tag(text) for text in texts]
    assert sum(map(len, expected)) > 400
    for text, tags in zip(texts, expected, strict=True):
        assert all(text[tag.start : tag.end] == tag.text == tag.text.strip() for tag in tags)
        bounds = [bound for tag in tags for bound in (tag.start, tag.end)]
        assert bounds == sorted(bounds)
    monkeypatch.setattr(forms, "_CACHE_SIZE", 5)
    small_cache_tagger = Tagger(tagger.lexicon)
    assert [small_cache_tagger.tag(text) for text in texts] == expected
    assert len(small_cache_tagger.forms.words) < 20


def test_tags_do_not_depend_on_the_cache_content(tagger):
    text = "the women's drills, (ice-creams) and a crane; birds of prey in china at the café's door"
    spellings = [text, text.upper(), " ".join(word.capitalize() for word in text.split())]
    for spelling in spellings:
        assert tagger.tag(spelling) == Tagger(tagger.lexicon).tag(spelling)


@pytest.mark.parametrize(
    "settings", [{"keep": 90}, {"prune": "categories"}, {"prune": "x"}, {"language": "xx"}]
)
def test_bad_settings_are_refused(tagger, settings):
    with pytest.raises(InputError):
        Tagger(tagger.lexicon, **settings)


@pytest.fixture(scope="module")
def context_tagger(tagger):
    return Tagger(tagger.lexicon, encoder=load_encoder(None))


def get_crane_sense(tags):
    return next(tag.underspecified for tag in tags if tag.lemma == "crane")


def test_the_encoder_settles_a_homonym_in_each_sentence(tagger, context_tagger):
    text = "The crane waded through the marsh and spread its wings. A crane hoisted steel beams at the site."
    tags = context_tagger.tag(text)
    bird, machine = (tag for tag in tags if tag.lemma == "crane")
    assert bird.underspecified == (BIRD,)
    assert tagger.lexicon.synsets[machine.underspecified[0]].lexfile == "noun.artifact"
    assert [(tag.start, tag.end) for tag in tags] == [(tag.start, tag.end) for tag in tagger.tag(text)]


def test_context_does_not_split_an_underspecified_sense(context_tagger):
    tag = context_tagger.tag("a leather baseball with red stitches")[1]
    assert set(tag.underspecified) == {"00471613-n", "02799071-n"}


def test_input_past_the_context_limit_is_tagged_by_priors(tagger, context_tagger, tmp_path, caplog):
    texts = ["The crane waded through the marsh.", "A crane hoisted steel beams at the site."] * 2
    prior = get_crane_sense(tagger.tag(texts[0]))
    records = tag_documents(context_tagger, [{"text": text} for text in texts], context_limit=80)
    senses = [get_crane_sense(record["expander"]["tags"]) for record in records]
    assert senses[0] != senses[1] and senses[2:] == [prior, prior]
    assert caplog.text.count("--context-limit") == 1

    (tmp_path / "large.txt").write_text("\n".join(texts))
    records = tag_file(context_tagger, tmp_path / "large.txt", context_limit=80)
    assert {get_crane_sense(record["expander"]["tags"]) for record in records} == {prior}
