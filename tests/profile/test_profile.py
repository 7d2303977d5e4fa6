import random
from collections import Counter
from itertools import pairwise

import pytest

from expander.errors import StoreError
from expander.expansion.pipeline import ExpansionPipeline
from expander.expansion.precomputed import get_table_name
from expander.lexicon.first_use import open_lexicon
from expander.profile import ProfileRegistry
from expander.rules import RuleSet
from expander.tuner import cooccurrence
from tests.support.lexicons import build_tiny_lexicon
from tests.support.profiles import analyze_unstemmed, make_profile

WORDS = ["sofa", "couch", "lamp", "red", "oak", "table", "rug", "of"]


@pytest.fixture
def home(tmp_path):
    return build_tiny_lexicon(tmp_path, [("sofa", "couch")])


@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_those_of_a_plain_loop(home, seed):
    rng = random.Random(seed)
    documents = [rng.choices(WORDS, k=rng.randrange(9)) for _ in range(120)]
    texts = [rng.choice([" ", ", ", "-", "\n"]).join(words).title() for words in documents]
    profile = make_profile(home, texts, analyzers=[analyze_unstemmed])
    for word in WORDS:
        stats = profile.get_stats(word)
        assert stats.df == stats.form_df == sum(word in words for words in documents)
        assert stats.cf == sum(words.count(word) for words in documents)
        assert profile.count_cooccurrences(word, WORDS) == [
            sum(word in d and other in d for d in documents) for other in WORDS
        ]
    adjacent = Counter(pair for words in documents for pair in set(pairwise(words)) if "of" not in pair)
    for pair, document_count in adjacent.items():
        stats = profile.get_stats(" ".join(pair))
        assert (stats.df if stats else 0) == (document_count if document_count > 1 else 0)


def test_words_are_counted_under_the_analyzer(home):
    texts = ["sofa", "sofas", "sofas and sofa"]
    assert make_profile(home, texts, analyzers=[analyze_unstemmed]).get_stats("sofas").df == 2
    stats = make_profile(
        home, texts, analyzers=[lambda words: [[w.removesuffix("s")] for w in words]]
    ).get_stats("sofas")
    assert (stats.term, stats.df, stats.cf, stats.form_df) == ("sofa", 3, 4, 2)


def test_a_form_that_the_sample_missed_has_its_stems_counts(home):
    profile = make_profile(home, ["painted wall", "paints"])
    assert (profile.get_stats("painting").df, profile.get_stats("painting").form_df) == (2, 0)
    assert profile.get_stats("ladder") is None
    assert profile.get_idf("ladder") > profile.get_idf("wall") > profile.get_idf("paints")


def test_differing_or_unknown_analyzers_leave_the_stemming_uncertain(home):
    def strip_plurals(words):
        return [[word.removesuffix("s")] for word in words]

    texts = ["sofa sofas lamps"]
    assert make_profile(
        home, texts, analyzers=[analyze_unstemmed, analyze_unstemmed]
    ).analysis.analyzers_agree
    assert not make_profile(
        home, texts, analyzers=[analyze_unstemmed, strip_plurals]
    ).analysis.analyzers_agree
    assert not make_profile(home, texts).analysis.analyzers_agree


def test_a_phrase_may_hold_function_words(home):
    profile = make_profile(home, ["bird of prey"] * 3 + ["bird prey"] * 2)
    assert (profile.get_stats("birds of prey").df, profile.get_stats("bird-prey").df) == (3, 2)
    assert profile.count_cooccurrences("bird", ["bird of prey"]) == [5]


def test_quantities_are_counted_as_written_even_in_one_document(home):
    profile = make_profile(home, ["16 GB card 2", "door 16gb stick", "4 in. trim", "2-door cabinet, 2 door"])
    pairs = [("16", "gb"), ("4", "in"), ("2", "door"), ("4", "gb")]
    assert [profile.get_quantity(*pair) for pair in pairs] == [(1, 1), (1, 1), (1, 2), (0, 0)]
    assert [profile.get_stats(text).df for text in ("16 gb", "16gb", "2-door")] == [1, 1, 1]


def test_capitals_mark_names_only_where_other_words_are_in_lower_case(home):
    texts = ["Light running shoes by Puma. Shoes with USB lights", "Wooden Dining Chair With Arms"] * 3
    profile = make_profile(home, [*texts, "a chair for the Dining room and the kitchen", "dining set"])
    assert profile.get_name_share("puma") > 0.9
    assert profile.get_name_share("dining") < 0.5
    assert [profile.get_name_share(word) for word in ("light", "shoes", "usb", "chair", "arms")] == [0] * 5
    assert make_profile(home, ["ein bequemes neues Sofa"] * 3, language="de").get_name_share("sofa") == 0


def test_only_words_of_several_documents_are_suggested(home):
    profile = make_profile(home, ["lamp secret secret secret", "lamp", "lamp"])
    assert profile.words == ["lamp"]
    assert profile.find_similar_spellings("secrat", 1) == []


def test_co_occurrence_of_common_words_is_estimated_well(home, monkeypatch):
    monkeypatch.setattr(cooccurrence, "_MAX_MULTIPLICATIONS", 3000)
    profile = make_profile(home, ["sofa couch"] * 3000 + ["sofa"] * 3000 + ["lamp"] * 6000)
    assert profile.count_cooccurrences("sofa", ["couch", "lamp"]) == [pytest.approx(3000, rel=0.1), 0]
    stem_class = profile.get_stem_class("sofa")
    assert stem_class.associates == {"couch": pytest.approx(0.707, abs=0.07)}
    assert stem_class.neighbors == {"couch": pytest.approx(0.69, abs=0.1)}


@pytest.mark.parametrize("texts", [[], [""], ["..."], ["the"], ["x" * 5000], ["\ud800 ok", "椅子 ソファ"]])
@pytest.mark.parametrize("language", ["en", "fi", "zz", None])
def test_any_sample_gives_a_profile(home, texts, language):
    profile = make_profile(home, texts, language=language)
    assert profile.analysis.documents == len(texts)
    assert profile.get_stats("sofa") is None
    assert profile.count_cooccurrences("sofa", ["\ud800", ""]) == [0, 0]


def test_a_profile_must_cover_every_index(home):
    make_profile(home, ["sofa"], "both", indices=("a", "b"))
    make_profile(home, ["sofa"], "a")
    profiles = ProfileRegistry(home)
    assert [profiles.find(names).name for names in (["a"], ["b"], ["b", "a"], ["both"])] == [
        "a",
        "both",
        "both",
        "both",
    ]
    assert profiles.find(["a", "c"]) is None
    assert profiles.find([]) is None


def test_a_pattern_covers_indices_made_later(home):
    make_profile(home, ["sofa"], "logs-*,-logs-old", indices=("logs-1",))
    assert ProfileRegistry(home).find(["logs-1", "logs-2"])
    assert ProfileRegistry(home).find(["logs-old"]) is None


@pytest.mark.parametrize("name", ["../up", "a/b", "..", "x" * 400, "<logs-{now/d}>"])
def test_any_name_resolves_inside_the_profile_directory(home, name):
    assert make_profile(home, ["sofa"], name).path.parent == home / "profiles"
    assert ProfileRegistry(home).find([name]).name == name


def test_new_replaced_and_removed_files_are_noticed(home):
    profiles = ProfileRegistry(home)
    assert profiles.find(["shop"]) is None
    make_profile(home, ["sofa"])
    first = profiles.find(["shop"])
    assert profiles.find(["shop"]) is first
    make_profile(home, ["lamp"])
    assert profiles.find(["shop"]).get_stats("lamp")
    assert first.get_stats("sofa")
    profiles.get_path("shop").unlink()
    assert list(profiles) == []


def test_a_damaged_profile_does_not_affect_others(home, caplog):
    make_profile(home, ["sofa"])
    profiles = ProfileRegistry(home)
    profiles.get_path("other").write_bytes(profiles.get_path("shop").read_bytes()[:100])
    assert profiles.find(["shop"])
    assert "expander tune" in caplog.text
    with pytest.raises(StoreError, match="damaged"):
        profiles.get("other")


def test_selections_of_the_samples_words_are_stored(home):
    profile = make_profile(home, ["sofa couch"] * 3 + ["lamp"])
    pipeline = ExpansionPipeline(open_lexicon(home), "en", "en", profile, RuleSet())
    selections = profile.get_table(get_table_name(pipeline.context), bytes)
    assert {key[1:] for key in selections} == {"sofa", "couch", "lamp"}
