import pytest

from expander import Expander
from expander.export.synonyms import export_synonyms
from expander.tuner import tune_documents, tune_index
from tests.support.lexicons import build_tiny_lexicon


@pytest.fixture
def small_home(tmp_path):
    return build_tiny_lexicon(
        tmp_path, [("sofa", "couch", "davenport"), ("fridge", "ice box"), ("rug", "carpet")]
    )


def test_rules_go_one_way_and_hold_single_words(small_home):
    lines = export_synonyms(Expander.load(small_home)).to_solr().splitlines()
    assert {"sofa => sofa, couch, davenport", "rugs => rugs, carpets"} <= set(lines)
    assert not any("fridge" in line for line in lines)


def test_the_profile_prunes_words_that_find_nothing_or_would_mute_the_typed_word(small_home):
    texts = ["a green sofa"] * 4 + ["a green couch"] * 4 + ["a small rug"] + ["a small carpet"] * 9
    tune_documents("shop", [{"body": text} for text in texts], home=small_home, fields=["body"])
    rules = {r.word: r.synonyms for r in export_synonyms(Expander.load(small_home), index="shop").rules}
    assert (rules["sofa"], rules["carpet"], rules["davenport"]) == (("couch",), ("rug",), ("couch", "sofa"))
    assert "rug" not in rules


def test_the_operators_rules_come_first_and_what_is_left_out_is_reported(small_home):
    rules = small_home / "rules.txt"
    rules.write_text("telly => television\nlaptop => portable computer\n")
    export = export_synonyms(Expander.load(small_home, rules=rules), limit=1)
    assert export.to_synonyms_set() == {
        "synonyms_set": [{"id": "telly", "synonyms": "telly => telly, television"}]
    }
    assert "least useful" in export.notes[1]
    assert "1 pairs" in export.notes[2]


def test_a_plural_keeps_its_rule_where_an_unstemmed_sample_has_only_singulars(small_home, engine, make_index):
    index = make_index([{"body": "a green sofa"}, {"body": "a green couch"}] * 4)
    tune_index(engine, index, home=small_home, fields=["body"])
    lines = export_synonyms(Expander.load(small_home), index=index).to_solr().splitlines()
    assert "sofas => sofas, couches" in lines
