"""Classes and siblings on small wordnets."""

import pytest

from expander.lexicon.first_use import open_lexicon
from tests.support.lexicons import TinyWordnet


@pytest.fixture(scope="module")
def lexicon(tmp_path_factory):
    """In Zulu, which has no form dictionary, six words have two senses each that are all persons."""
    tiny = TinyWordnet()
    person = tiny.add_synset("person", parent=tiny.add_branch())
    linked = tiny.wordnet.get_index("zu")
    for word in ("expert", "fool", "coward", "Turk", "Slav", "Jew"):
        for number in "12":
            synset = tiny.add_synset(word + number, parent=person)
            tiny.wordnet.concepts[synset].lexfile = "noun.person"
            linked.add(word.lower(), synset)
    return open_lexicon(tiny.compile(tmp_path_factory.mktemp("persons")))


def test_a_linked_language_has_no_class_that_rests_on_groups_of_people(lexicon):
    assert [word_class.members for word_class in lexicon.classes.values()] == [("coward", "expert", "fool")]


def test_words_whose_senses_share_one_facet_are_not_siblings(lexicon):
    senses = lexicon.get_vocabulary("zu").entries["expert"].senses
    assert [link for sense in senses for link in sense.links if link.kind == "sibling"] == []
    assert senses[0].group != senses[1].group
