"""What a profile changes in an expansion without an encoder. test_ranking_engine.py checks the order of real
hits."""

import shutil
from itertools import product

import pytest

from expander import Expander
from expander.expansion.model import TextQuery
from expander.expansion.pipeline import SOURCES, ExpansionPipeline
from expander.expansion.precomputed import get_table_name
from expander.rules import RuleSet
from expander.storage.home import get_lexicon_path
from tests.support.lexicons import build_tiny_lexicon
from tests.support.profiles import analyze_unstemmed, make_profile

TEXTS = [
    *["fire pit for the garden", "skateboard with red wheels", "trampoline with a net", "oak shelves"] * 4,
    *[
        "a crane and a heron in the marsh",
        "a crane and a derrick lift steel",
        "baseball bat",
        "softball glove",
    ]
    * 4,
    *[
        "hypertension in hypertensive adults",
        "sofa with sofa legs and sofa cover, available",
        "lamp, available",
    ]
    * 4,
    *["animal prints", "animals", "animation", "couch"] * 4,
    "zanzibarian password",
    "bird",
]


@pytest.fixture(scope="module")
def tuned(home, tmp_path_factory):
    directory = tmp_path_factory.mktemp("ranking")
    shutil.copyfile(get_lexicon_path(home), get_lexicon_path(directory))
    make_profile(directory, TEXTS, analyzers=[analyze_unstemmed])
    make_profile(directory, TEXTS, "file")
    return Expander.load(directory, model="none")


def get_additions(expander, text, index="shop", **options):
    return {addition.text: addition for addition in expander.expand(text, index=index, **options).additions}


def test_a_topical_word_outweighs_a_passing_one(tuned):
    sofa, available = tuned.expand("sofa available", index="shop").words
    assert sofa.weight > available.weight > 0


def test_only_the_words_of_a_short_query_get_coverage(tuned):
    def list_coverages(text, index="shop"):
        return [word.coverage / (word.weight or 1) for word in tuned.expand(text, index=index).words]

    rare, stop_word, common = list_coverages("bird and sofa")
    assert rare > common > stop_word == 0
    assert not any(list_coverages("sofa"))
    assert not any(list_coverages("bird and sofa", index=None))
    assert not any(list_coverages(" ".join(dict.fromkeys(TEXTS))))


def test_numbers_and_codes_keep_a_weight_and_function_words_get_none(tuned):
    words = tuned.expand("the 12 XJ-200 lamp", index="shop").words
    assert [bool(word.weight) for word in words] == [False, True, True, True]
    assert [[addition.text for addition in word.additions] for word in words[1:3]] == [[], ["xj200"]]


@pytest.mark.parametrize("word", ["baseball", "sofa", "car", "children", "violins", "crane"])
def test_tuning_loses_no_equivalent_and_no_sibling(tuned, word):
    untuned = get_additions(tuned, word, index=None).values()
    assert set(get_additions(tuned, word)) >= {a.text for a in untuned if a.source != "narrower"}


@pytest.mark.parametrize("word", ["baseball", "case", "children", "crane", "lamp", "sofa"])
def test_related_words_weigh_less_than_every_equivalent(tuned, word):
    weights = {"equivalent": [1.0], "related": [0.0], "context": []}
    for addition in get_additions(tuned, word).values():
        weights[addition.role].append(addition.weight)
    assert max(weights["related"]) < min(weights["equivalent"])


def test_what_the_sample_lacks_stays_as_a_constant(tuned):
    assert get_additions(tuned, "sofa")["couch"].scored
    assert not get_additions(tuned, "automobile")["car"].scored


def test_a_long_text_keeps_the_closest_sibling_and_likely_synonyms(tuned):
    additions = get_additions(tuned, "red oak lamp near a baseball and a small sofa")
    assert {"softball", "couch"} <= set(additions)


def test_pruning_grows_gradually_with_the_index_and_keeps_literal_words(tuned):
    counts = []
    for document_count in (100, 99_000, 101_000, 10_000_000):
        name = f"size-{document_count}"
        make_profile(
            tuned.lexicon.path.parent, TEXTS, name, analyzers=[analyze_unstemmed], documents=document_count
        )
        additions = get_additions(tuned, "sofa lamp crane heron baseball garden glove firepit animal", name)
        assert {"fire pit", "animals", "softball"} <= set(additions)
        counts.append(len(additions))
    assert counts[0] > counts[1] == counts[2] > counts[3]


def test_a_short_query_with_a_very_frequent_word_sums_weaker_alternatives(tuned):
    home, texts = tuned.lexicon.path.parent, [*["sofa"] * 50, *["sofas", "couch"] * 20, *["lamp"] * 10]
    for name, document_count in ("below", 19_000), ("above", 21_000):
        make_profile(home, texts, name, analyzers=[analyze_unstemmed], documents=document_count)
    assert [tuned.expand("sofa", index=name).tie_breaker == 1 for name in ("below", "above")] == [False, True]
    below, above = (get_additions(tuned, "sofa", name) for name in ("below", "above"))
    assert above["couch"].weight == pytest.approx(below["couch"].weight / 2, rel=0.05)
    assert above["sofas"].weight == pytest.approx(below["sofas"].weight, rel=0.05)
    assert tuned.expand("lamp", index="above").tie_breaker < 1


@pytest.mark.parametrize(("closed_count", "is_added"), [(50, True), (200, False)])
def test_a_rare_split_is_taken_for_a_line_break(tuned, closed_count, is_added):
    make_profile(
        tuned.lexicon.path.parent, [*["protein"] * closed_count, *["pro- tein"] * 3], f"scan{closed_count}"
    )
    assert ("pro tein" in get_additions(tuned, "protein", f"scan{closed_count}")) == is_added


def test_a_large_index_prunes_a_phrase_of_common_words(tuned):
    texts = ["frankfurter", "hot tea", "dog bed"] * 5
    make_profile(tuned.lexicon.path.parent, texts, "few", analyzers=[analyze_unstemmed])
    make_profile(tuned.lexicon.path.parent, texts, "many", analyzers=[analyze_unstemmed], documents=1_000_000)
    assert (
        "hot dog"
        in get_additions(tuned, "frankfurter", "few").keys()
        - get_additions(tuned, "frankfurter", "many").keys()
    )


def test_a_defining_word_stands_in_only_where_the_index_ties_it_to_the_word(tuned):
    additions = get_additions(tuned, "baseball")
    assert (additions["bat"].role, additions["bat"].source, additions["bat"].stands_in) == (
        "context",
        "definition",
        True,
    )
    assert "bird" not in get_additions(tuned, "heron")
    assert "bat" not in get_additions(tuned, "baseball", mode="precise")


def test_a_dissimilar_sibling_is_rejected_however_often_the_two_cooccur(tuned):
    texts = ["parasite and liberal"] * 5 + ["lamp"] * 50
    make_profile(tuned.lexicon.path.parent, texts, "loose", analyzers=[analyze_unstemmed])
    assert "liberal" not in get_additions(tuned, "parasite", "loose")


def test_precise_mode_adds_no_related_words(tuned):
    assert "softball" not in get_additions(tuned, "baseball", mode="precise")
    assert get_additions(tuned, "baseball")["softball"].role == "related"


@pytest.mark.parametrize(
    ("context_word", "sense"), [("bird", "02012849-n"), ("heron", "02012849-n"), ("derrick", "03126707-n")]
)
def test_other_words_choose_the_sense(tuned, context_word, sense):
    def get_prior(text):
        return next(s.prior for s in tuned.expand(text, index="shop").words[0].senses if s.id == sense)

    assert get_prior(f"crane {context_word}") > get_prior("crane lamp") + 0.1


@pytest.mark.parametrize(
    ("text", "word", "source"),
    [
        ("firepit", "fire pit", "compound"),
        ("skate board", "skateboard", "compound"),
        ("skate-board", "skateboard", "compound"),
        ("trampolene", "trampoline", "repair"),
        ("rtampoline", "trampoline", "repair"),
        ("shelfs", "shelves", None),
    ],
)
def test_the_index_supplies_compounds_and_repairs(tuned, text, word, source):
    addition = get_additions(tuned, text)[word]
    assert addition.role == "equivalent"
    assert source is None or (addition.source, addition.from_index, addition.scored) == (source, True, True)


@pytest.mark.parametrize("text", ["soda", "lamb", "zanzibarien", "pass word", '"trampolene"', "-firepit"])
def test_real_words_rare_words_and_literal_text_get_no_repair(tuned, text):
    assert not [a for a in get_additions(tuned, text).values() if a.from_index]


def test_a_fuzzy_query_gets_no_repair(tuned):
    body = {"query": {"match": {"body": {"query": "trampolene", "fuzziness": "AUTO"}}}}
    assert "trampoline" not in str(tuned.rewrite(body, index="shop"))


def test_a_shared_stem_is_not_enough_on_an_unstemmed_field(tuned):
    additions = get_additions(tuned, "animal")
    assert additions["animals"].scored
    assert "animation" not in additions


def test_a_profile_from_a_file_adds_forms_unless_the_field_stems(tuned):
    def rewrite_query(analyzer):
        mappings = {"file": {"mappings": {"properties": {"body": {"type": "text", "analyzer": analyzer}}}}}
        return str(tuned.rewrite({"query": {"match": {"body": "animal"}}}, index="file", mappings=mappings))

    assert "'animals'" in rewrite_query("standard")
    assert "'animals'" not in rewrite_query("english")


def test_a_profile_outlives_its_lexicon(tmp_path):
    make_profile(build_tiny_lexicon(tmp_path, [("sofa", "couch")]), ["sofa", "couch", "settee"] * 3)
    build_tiny_lexicon(tmp_path, [("sofa", "settee")])
    additions = get_additions(Expander.load(tmp_path, model="none"), "sofa")
    assert additions["settee"].scored
    assert "couch" not in additions


def test_a_narrower_word_that_the_sample_lacks_gets_no_clause(tuned):
    def list_narrower(**options):
        return {text for text, a in get_additions(tuned, "sofa", **options).items() if a.source == "narrower"}

    assert list_narrower(index=None)
    assert list_narrower(mode="broad")
    assert not list_narrower()


@pytest.mark.parametrize("index", ["shop", "file"])
def test_precomputed_selections_equal_computed_ones(tuned, index):
    profile = tuned.profiles.get(index)
    stored, computed = (
        ExpansionPipeline(tuned.lexicon, "en", "en", profile, RuleSet(), sources=sources)
        for sources in (None, SOURCES)
    )
    assert "\t" in "".join(profile.get_table(get_table_name(stored.context), bytes))
    for text, stemmed in product([*dict.fromkeys(TEXTS), *profile.words, "NET"], (False, True)):
        query = TextQuery(text, stemmed=stemmed)
        assert stored.expand(query, "balanced") == computed.expand(query, "balanced")
