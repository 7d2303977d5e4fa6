"""The lexicon that the bundled WordNet gives."""

import csv
import io
import json
import random
from statistics import mean

import pytest

from benchmarks import chainnet, paper
from expander.builder.build import disable_gc
from expander.builder.linking import get_wordnet30_interlingual_ids
from expander.builder.sources import read_sources
from expander.cli import main


@pytest.fixture(scope="module")
def english(expander):
    return expander.lexicon.get_vocabulary()


def get_linked_words(english, word, kind=None):
    return [link.word for s in english.entries[word].senses for link in s.links if kind in (None, link.kind)]


def get_groups(english, word):
    return [set(ids) for ids in chainnet.get_sense_groups(english, word) if len(ids) > 1]


@pytest.mark.parametrize(
    ("members", "facets"),
    [
        ("baseball football softball", {"ball", "field game"}),
        ("cashew hazelnut pistachio", {"nut tree", "edible nut"}),
        ("bilberry huckleberry whortleberry", {"shrub", "berry"}),
        ("bottle bucket flask jug pail tub", {"vessel", "containerful"}),
        ("howl roar shriek screech", {"noise"}),
    ],
)
def test_the_papers_classes_are_reproduced(expander, members, facets):
    (word_class,) = expander.classes(members.split()[0], pos="n")
    assert set(members.split()) <= set(word_class.members)
    assert facets <= {facet.label for facet in word_class.facets}


def test_classes_have_the_sizes_of_the_papers_method(expander):
    nouns = expander.classes(pos="n")
    assert (len(nouns), sum(len(word_class.members) for word_class in nouns)) == (1_682, 5_549)
    assert len(expander.classes(pos="v")) == 433
    assert len(expander.classes(pos="a")) > 300


def test_wordnet_16_gives_the_papers_figures(shared_data):
    with disable_gc():
        classes, words, best = paper.measure_classes(
            read_sources([shared_data / "wordnets" / "wordnet-1.6.xml.gz"])
        )
    assert classes == pytest.approx(paper.PAPER_CLASS_COUNT, rel=0.05)
    assert words == pytest.approx(paper.PAPER_WORD_COUNT, rel=0.05)
    assert mean(best.values()) >= 0.65


def test_facets_group_senses_and_homonyms_stay_apart(english):
    assert get_groups(english, "baseball") == [{"00471613-n", "02799071-n"}]
    assert {"07644967-n", "01791625-n"} in get_groups(english, "chicken")
    assert get_groups(english, "bank") == []
    assert not any("10114209-n" in ids for ids in get_groups(english, "dog"))  # the unpleasant person
    (tuna,) = get_groups(english, "tuna")
    assert {"02626762-n", "07780627-n"} <= tuna
    assert "11851578-n" not in tuna  # the cactus


@pytest.mark.parametrize(
    ("word", "closest"),
    [
        ("baseball", "softball"),
        ("almond", "hazelnut"),
        ("tuna", "mackerel"),
        ("salmon", "trout"),
        ("oak", "elm"),
    ],
)
def test_the_first_siblings_are_frequent_words(english, word, closest):
    assert closest in get_linked_words(english, word, "sibling")[:5]


@pytest.mark.parametrize(("word", "expected"), [("sea bass", "grouper"), ("black walnut", "butternut")])
def test_multi_word_nouns_have_underspecified_senses_and_siblings(english, word, expected):
    assert len(get_groups(english, word)) == 1
    assert expected in get_linked_words(english, word, "sibling")
    assert not english.entries[word].classes


def test_underspecified_senses_cover_metonymy_in_held_out_words(english, shared_data):
    gold = chainnet.ChainNet()
    precision, recall, homonyms = gold.score_groups(
        lambda word: chainnet.get_sense_groups(english, word), gold.held_out_words
    )
    assert precision >= 0.5
    assert recall >= 0.2
    assert homonyms <= 0.05


def test_words_whose_senses_are_all_persons_have_no_siblings(expander, english):
    synsets = expander.lexicon.synsets
    words = [
        word
        for word_class in expander.classes(pos="n")
        for word in word_class.members
        if all(synsets[sense.id].lexfile == "noun.person" for sense in english.entries[word].senses)
    ]
    assert len(words) > 100
    assert [word for word in words if get_linked_words(english, word, "sibling")] == []


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        *(
            (word, True)
            for word in ("muslim", "jew", "jewish", "turk", "french", "judaism", "sikh", "atheist")
        ),
        *((word, False) for word in ("villager", "democrat", "pope", "france", "parish", "sofa")),
    ],
)
def test_groups_of_people_are_recognized(expander, english, word, expected):
    assert expander.lexicon.is_group_of_people(english.entries[word].senses[0].id) is expected


def test_a_broader_word_is_no_sibling(english):
    assert "vegetable" not in get_linked_words(english, "tomato", "sibling")
    assert "ball" not in get_linked_words(english, "baseball", "sibling")


@pytest.mark.parametrize(("word", "lexfile"), [("tuna", "noun.animal"), ("hot dog", "noun.food")])
def test_without_tag_counts_the_plausible_sense_leads(expander, english, word, lexfile):
    assert expander.lexicon.synsets[english.entries[word].senses[0].id].lexfile == lexfile


def test_every_kind_of_link_is_present(english):
    assert get_linked_words(english, "sofa", "synonym")[0] == "couch"
    assert "dental" in get_linked_words(english, "tooth", "derived")
    assert {"chair", "table"} <= set(get_linked_words(english, "furniture", "narrower"))
    assert "seat" in get_linked_words(english, "sofa", "broader")


def test_offensive_words_are_blocked_in_their_harmless_senses_too(english):
    assert "faggot" not in get_linked_words(english, "fagot") + get_linked_words(english, "bundle")
    assert "coon" not in get_linked_words(english, "raccoon")
    assert "cock" not in get_linked_words(english, "rooster")
    assert not {"boob", "knocker", "midget"} & {
        *get_linked_words(english, "breast"),
        *get_linked_words(english, "dwarf"),
    }
    assert "it" not in get_linked_words(english, "information technology")
    assert "shrimp" in get_linked_words(english, "prawn")
    assert not any(word in english.blocked_words for word in ("queen", "tool", "boy", "suit", "screw"))


def test_records_satisfy_their_invariants(expander, english):
    for word in random.Random(2).sample(list(english.entries), 5_000):
        senses = english.entries[word].senses
        assert sum(sense.prior for sense in senses) == pytest.approx(1)
        assert [sense.prior for sense in senses] == sorted((sense.prior for sense in senses), reverse=True)
        for sense in senses:
            words = [link.word for link in sense.links]
            assert len({word, *words}) == len(words) + 1
            assert not any(other in english.blocked_words for other in words)
            assert all(0 < link.sense_prior <= 1 and 0 < link.similarity <= 1 for link in sense.links)
            assert not (sense.is_name and any(link.kind == "sibling" for link in sense.links))
            if expander.lexicon.is_group_of_people(sense.id):
                assert not sense.facet
                assert all(link.kind != "sibling" for link in sense.links)
            assert not (expander.lexicon.synsets[sense.id].offensive and words)


def test_interlingual_ids_are_the_published_ones():
    ids = get_wordnet30_interlingual_ids()
    assert (ids["00001740-a"], ids["02084071-n"], len(ids)) == ("i1", "i46360", 117_659)


def test_the_classes_command(home, capsys):
    def run_classes(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["classes", *arguments, "--home", str(home)])
        assert stop.value.code == 0
        return capsys.readouterr().out

    (word_class,) = json.loads(run_classes("Baseballs", "--json"))
    assert (word_class["language"], word_class["pos"]) == ("en", "n")
    assert word_class["members"] == ["baseball", "basketball", "football", "softball"]
    assert {facet["label"] for facet in word_class["facets"]} == {"ball", "field game"}
    assert "ball (noun.artifact)" in run_classes("baseball")
    assert "in no class" in run_classes("bank")
    assert json.loads(run_classes("bank", "--json")) == []
    verbs = list(csv.DictReader(io.StringIO(run_classes("--pos", "verbs", "--language", "eng", "--csv"))))
    assert (len(verbs), {row["pos"] for row in verbs}) == (433, {"v"})
    table = {row["threshold"]: row for row in json.loads(run_classes("--thresholds", "--pos", "v", "--json"))}
    assert table[0.75]["classes"] == 433
    assert table[0.6]["words"] > table[0.75]["words"] > table[0.9]["words"]
