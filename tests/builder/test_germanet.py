"""GermaNet's XML format, on a model-written wordnet."""

import shutil

import pytest
from germanetpy.germanet import Germanet

from expander.builder.build import build_lexicon
from expander.builder.germanet import read_germanet
from expander.errors import InputError
from expander.lexicon.first_use import open_lexicon
from tests.support.wordnets import write_database, write_germanet


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setattr("expander.builder.forms._iter_simplemma_forms", lambda _: [])

    def run_build(*sources):
        build_lexicon(tmp_path / "home", sources=sources)
        return open_lexicon(tmp_path / "home")

    return run_build


def get_links(lexicon, word, kind):
    senses = lexicon.get_vocabulary("de").entries[word].senses
    return {link.word for sense in senses for link in sense.links if link.kind == kind}


@pytest.mark.filterwarnings("ignore:clamping frac")
def test_germanetpy_reads_the_same_synsets(tmp_path):
    directory = write_germanet(tmp_path / "GN_V190_XML", interlingual=True)
    reference = Germanet(str(directory))
    expected = {
        id: (
            {form for unit in synset.lexunits if not unit.artificial for form in unit.get_all_orthforms()},
            {parent.id for parent in synset.direct_hypernyms},
            {child.id for child in synset.direct_hyponyms},
        )
        for id, synset in reference.synsets.items()
    }
    wordnet = read_germanet(directory)
    actual = {
        id[:-2]: (
            {lemma.spelling for lemma in wordnet.get_lemmas(id)},
            {parent[:-2] for parent in concept.get_targets("hypernym", "instance_hypernym")},
            {child[:-2] for child in concept.get_targets("hyponym", "instance_hyponym")},
        )
        for id, concept in wordnet.concepts.items()
    }
    assert len(expected) == 20
    assert actual == expected
    assert len(reference.ili_records) == 3


@pytest.mark.parametrize("layout", ["directory", "parent", "zip"])
def test_germanet_alone_gives_a_german_lexicon_with_classes(tmp_path, build, layout):
    directory = write_germanet(tmp_path / "GN_V190" / "GN_V190_XML")
    archive = tmp_path / shutil.make_archive(tmp_path / "germanet", "zip", tmp_path, "GN_V190")
    lexicon = build({"parent": directory.parent, "zip": archive}.get(layout, directory))
    assert (lexicon.about.languages, lexicon.about.sources[0].version) == (("de",), "19.0")
    (word_class,) = lexicon.classes.values()
    assert word_class.members == ("birne", "kirsche", "quitte")
    assert {(facet.label, facet.lexfile) for facet in word_class.facets} == {
        ("essbarer Baum", "noun.plant"),
        ("Obst", "noun.food"),
    }
    assert get_links(lexicon, "kirsche", "sibling") == {"birne", "quitte"}
    assert get_links(lexicon, "sofa", "synonym") == {"couch", "kautsch"}
    assert get_links(lexicon, "rennen", "broader") == {"bewegen"}
    assert get_links(lexicon, "städtisch", "derived") == {"stadt"}
    assert lexicon.synsets["s14-n"].relations["holo_part"] == ("s13-n",)
    assert lexicon.synsets["s31-a"].relations["antonym"] == ("s30-a",)
    assert [lexicon.synsets[id].definition for id in ("s13-n", "s14-n")] == [
        "gepolsterter Sitz",
        "Stütze für den Rücken",
    ]
    assert lexicon.synsets["s21-v"].examples == ("Sie läuft.",)
    entries = lexicon.get_vocabulary().entries
    assert [entries[word].senses[0].is_name for word in ("köln", "stadt")] == [True, False]
    assert "gnroot" not in entries


def test_the_interlingual_index_links_synonyms_to_english(tmp_path, build):
    lexicon = build(write_germanet(tmp_path / "gn", interlingual=True), write_database(tmp_path / "dict"))
    german, english = lexicon.get_vocabulary("de"), lexicon.get_vocabulary("en")
    assert german.entries["kautsch"].senses[0].id == english.entries["sofa"].senses[0].id
    assert [german.entries[word].senses[0].id for word in ("lehne", "stadt")] == ["s14-n", "s15-n"]
    assert get_links(lexicon, "kirsche", "sibling") == {"birne", "quitte"}


def test_a_damaged_or_incomplete_directory_names_the_cause(tmp_path, build):
    directory = write_germanet(tmp_path / "gn")
    (directory / "nomen.Ort.xml").write_text("<synsets><synset")
    with pytest.raises(InputError, match=r"nomen\.Ort\.xml is not well-formed"):
        build(directory)
    for path in directory.glob("*.*.xml"):
        path.unlink()
    with pytest.raises(InputError, match="no synset file"):
        build(directory)
