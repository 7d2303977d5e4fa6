"""The meanings that a searcher is offered, and the names by which they are chosen."""

import json
import random

import pytest

from expander import Expander
from expander.bench.temporary_home import create_temporary_home
from expander.cli import main
from expander.errors import UnknownSenseError
from expander.senses.choices import MAX_CHOICES, resolve_senses
from expander.tuner import tune_documents
from tests.support.lexicons import TinyWordnet

BALL, GAME = "02799071-n", "00471613-n"
BIRD, MACHINE = "02012849-n", "03126707-n"


def list_with_facets(choices):
    return [item for choice in choices for item in (choice, *choice.facets)]


def find_choice(choices, sense):
    return next(choice for choice in choices if sense in choice.ids)


def test_an_underspecified_sense_has_its_facets_beneath(expander):
    (choice,) = expander.senses("baseball")
    assert choice.ids == (GAME, BALL)
    assert [(facet.label, facet.ids) for facet in choice.facets] == [
        ("ball game", (GAME,)),
        ("ball", (BALL,)),
    ]
    assert choice.facets[1].definition == "a ball used in playing baseball"


@pytest.mark.parametrize(
    ("word", "labels"),
    [
        ("crane", {"bird", "lifting device"}),
        ("mouse", {"rodent", "computer mouse"}),
        ("bank", {"slope", "financial institution"}),
        ("mole", {"mammal", "spy", "sauce"}),
        ("bow", {"knot", "weapon"}),
        ("trunk", {"tree trunk", "luggage", "torso"}),
        ("oak", {"wood", "tree"}),
        ("salmon", {"fish", "food"}),
    ],
)
def test_labels_are_common_words(expander, word, labels):
    assert labels <= {choice.label for choice in list_with_facets(expander.senses(word))}


def test_near_duplicates_merge_and_homonyms_do_not(expander):
    pounds = expander.senses("pound")
    syrian, egyptian, weight = "13695674-n", "13694017-n", "13720096-n"
    assert find_choice(pounds, syrian) == find_choice(pounds, egyptian) != find_choice(pounds, weight)
    assert len(expander.senses("paris")) == 4  # Two of them are towns.


def test_a_denominal_verb_is_merged_with_its_noun(expander):
    hit_with_a_bat, the_bat = "01413173-v", "02806379-n"
    assert find_choice(expander.senses("bat"), hit_with_a_bat).ids[0] == the_bat


@pytest.mark.parametrize("typed", ["Baseballs", " BASEBALL ", "baseball's"])
def test_any_form_of_a_word_has_its_choices(expander, typed):
    assert expander.senses(typed)[0].ids == (GAME, BALL)
    assert resolve_senses(expander.lexicon, typed, ["ball"]) == (BALL,)


def test_irregular_forms_and_terms_of_several_words(expander):
    assert {"rodent", "computer mouse"} <= {choice.label for choice in expander.senses("mice")}
    assert [c.ids for c in expander.senses("hot_dogs")] == [c.ids for c in expander.senses("hot  dog")] != []


def test_an_offensive_sense_is_not_offered_but_can_be_chosen(expander):
    synsets = expander.lexicon.synsets
    hidden = [choice for choice in expander.senses("queen", every=True) if synsets[choice.ids[0]].offensive]
    assert hidden
    assert not any(synsets[id].offensive for choice in expander.senses("queen") for id in choice.ids)
    assert resolve_senses(expander.lexicon, "queen", hidden[0].ids) == hidden[0].ids


@pytest.mark.parametrize(
    ("word", "name", "ids"),
    [
        ("baseball", BALL, (BALL,)),
        ("baseball", "baseball.n.02", (BALL,)),
        ("baseball", " Ball", (BALL,)),
        ("baseball", "ball_game", (GAME,)),
        ("baseball", "field game", (GAME,)),
        ("baseball", "game", (GAME,)),
        ("baseball", "ball game or ball", (GAME, BALL)),
        ("crane", "animal", (BIRD,)),
        ("bank", "bank.n.02", ("08420278-n",)),
        ("bank", "depository_financial_institution.n.01", ("08420278-n",)),
        ("key", "cardinal.s.01", ("01277097-a",)),
        ("key", "01277097-s", ("01277097-a",)),
    ],
)
def test_a_sense_is_named_by_id_nltk_name_label_or_kind(expander, word, name, ids):
    assert resolve_senses(expander.lexicon, word, [name]) == ids


@pytest.mark.parametrize("name", ["fruit", "", BIRD, "baseball.n.03", "baseball", "entity"])
def test_an_unknown_sense_lists_the_valid_ones(expander, name):
    with pytest.raises(UnknownSenseError, match=rf"ball game \({GAME}\); ball \({BALL}\)"):
        resolve_senses(expander.lexicon, "baseball", [name])


def test_an_unknown_word_has_no_senses(expander):
    assert expander.senses("xyzzy") == expander.senses("") == []
    with pytest.raises(UnknownSenseError, match="no word 'xyzzy'"):
        resolve_senses(expander.lexicon, "xyzzy", ["ball"])


def test_choices_partition_a_words_senses_under_distinct_labels(expander):
    entries = expander.lexicon.get_vocabulary().entries
    sampled = (entries[word] for word in random.Random(5).sample(list(entries), 2000))
    for entry in [*(entry for entry in sampled if entry.senses[1:]), entries["break"], entries["head"]]:
        every, offered = expander.senses(entry.word, every=True), expander.senses(entry.word)
        ids = [id for choice in every for id in choice.ids]
        assert len(ids) == len(set(ids)) and {sense.id for sense in entry.senses} <= set(ids)
        assert 1 <= len(offered) <= MAX_CHOICES
        assert offered == sorted(offered, key=lambda choice: -choice.prior)
        for choice in list_with_facets(every):
            assert resolve_senses(expander.lexicon, entry.word, [choice.label]) == choice.ids, entry.word


def test_a_profile_orders_the_choices_and_leaves_their_labels(expander, home):
    habitats = ["marsh", "plain", "river", "lake", "shore", "meadow", "island", "valley"]
    texts = [
        f"The crane, a long-necked wading bird, {verb} in the {habitat} among herons and storks."
        for habitat in habitats
        for verb in ("nests", "feeds", "wades", "sleeps", "dances")
    ]
    with create_temporary_home(home) as temporary_home:
        tune_documents("birds", ({"body": text} for text in texts), home=temporary_home, fields=["body"])
        tuned = Expander.load(temporary_home).senses("crane", index="birds")
    plain = expander.senses("crane")
    assert tuned[0].ids == (BIRD,)
    assert find_choice(tuned, MACHINE).prior < find_choice(plain, MACHINE).prior
    assert {(c.label, c.ids) for c in tuned} <= {(c.label, c.ids) for c in plain}


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    tiny = TinyWordnet()
    water = tiny.add_synset("body of water")
    senses = {
        tiny.add_synset("sea", parent=water, definition="a large body of salt water"): "See",
        tiny.add_synset("lake", parent=water, definition="a large body of fresh water"): "See",
        water: "Gewässer",
        tiny.add_synset("castle"): "Schloss Burg Festung",
        tiny.add_synset("lock"): "Schloss",
    }
    for synset, words in senses.items():
        for word in words.split():
            tiny.wordnet.get_index("de").add(word, synset)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("expander.builder.forms._iter_simplemma_forms", lambda _: ())
        return Expander.load(tiny.compile(tmp_path_factory.mktemp("german")))


def test_a_foreign_sense_is_labelled_in_its_own_language_or_else_by_its_translation(german):
    assert {choice.label for choice in german.senses("Schloss", language="de")} == {"Burg", "lock"}


def test_a_foreign_sense_is_named_by_its_label_a_synonym_or_its_translation(german):
    (castle,) = german.senses("castle")
    for name in ("Burg", "festung", "castle"):
        assert resolve_senses(german.lexicon, "Schloss", [name], language="de") == castle.ids


def test_senses_that_translate_differently_are_never_merged(german):
    assert {choice.label for choice in german.senses("See", language="de")} == {"sea", "lake"}
    assert resolve_senses(german.lexicon, "See", ["lake"], language="de") == german.senses("lake")[0].ids


def run_senses(capfd, home, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["senses", *arguments, "--home", str(home)])
    assert stop.value.code == 0
    return capfd.readouterr()


def test_the_command_prints_a_table_or_json(capfd, home):
    lines = run_senses(capfd, home, "baseball").out.splitlines()
    assert any(line.split()[:1] == ["ball"] and BALL in line for line in lines)
    output = run_senses(capfd, home, "crane", "--json", "--index", "untuned")
    assert {"ids": [BIRD], "label": "bird"}.items() <= next(
        c for c in json.loads(output.out) if BIRD in c["ids"]
    ).items()
    assert "expander tune" in output.err
    assert "no word 'xyzzy'" in run_senses(capfd, home, "xyzzy").out
