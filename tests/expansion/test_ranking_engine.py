"""The order of real hits under a profile."""

import random
from itertools import pairwise

import pytest

from expander import Expander, weights
from expander.tuner import tune_documents, tune_index
from tests.support.lexicons import build_tiny_lexicon
from tests.support.searches import Searcher, build_match, get_scores

SYNONYMS = [("violin", "fiddle", "kit"), ("sofa", "davenport")]
SIBLINGS = [("violin", "viola")]


@pytest.fixture(scope="module")
def tuned(engine, make_index, tmp_path_factory):
    home = build_tiny_lexicon(tmp_path_factory.mktemp("ranking"), SYNONYMS, SIBLINGS)

    def create_searcher(texts, analyzer="standard", *, from_file=False, rules=None, **tuning):
        docs = {n: {"body": text} if isinstance(text, str) else text for n, text in enumerate(texts, 1)}
        fields = list(docs[1])
        index = make_index(docs, {field: {"type": "text", "analyzer": analyzer} for field in fields})
        if from_file:
            tune_documents(index, docs.values(), home=home, fields=fields, language="en", model="none")
        else:
            tune_index(engine, index, home=home, fields=fields, language="en", model="none", **tuning)
        return Searcher(engine, index, Expander.load(home, rules=rules, model="none"))

    return create_searcher


def is_descending(scores, order):
    return all(scores[a] > scores[b] for a, b in pairwise(order))


@pytest.mark.parametrize("sample", [100, 10])
def test_a_rare_synonym_ranks_last(tuned, sample):
    searcher = tuned(["sofa sale"] * 50 + ["davenport sale"] + ["lamp sale"] * 49, sample=sample)
    scores = searcher.get_hit_scores(build_match("sofa"))
    assert len(scores) == 51
    assert is_descending(scores, [1, 51])


@pytest.mark.parametrize("analyzer", ["standard", "english"])
@pytest.mark.parametrize("from_file", [False, True])
def test_typed_then_equivalent_then_related(tuned, analyzer, from_file):
    searcher = tuned(["violin case", "fiddle case", "viola case", "drum case"], analyzer, from_file=from_file)
    assert list(scores := searcher.get_hit_scores(build_match("violin"))) == [1, 2, 3]
    assert is_descending(scores, [1, 2, 3])
    assert is_descending(searcher.get_hit_scores(build_match("violin case")), [1, 2, 3])
    assert is_descending(searcher.get_hit_scores(build_match("violin case", operator="and")), [1, 2, 3])
    assert searcher.get_hit_ids(build_match("violin"), mode="precise") == {1, 2}


@pytest.mark.parametrize("min_summed_postings", [1, weights.MIN_SUMMED_POSTINGS])
@pytest.mark.parametrize("seed", range(6))
def test_the_order_holds_whatever_the_frequencies(tuned, monkeypatch, seed, min_summed_postings):
    monkeypatch.setattr(weights, "MIN_SUMMED_POSTINGS", min_summed_postings)
    generator = random.Random(seed)
    words = ["violin", "fiddle", "kit", "viola", "drum"]
    shares = [generator.choice([0.01, 0.2, 1, 5]) for _ in words]
    others = [" ".join(generator.choices(words, shares, k=2)) for _ in range(150)]
    texts = ["violin case", "fiddle case", "kit case", "viola case", "fiddle kit", *others]
    searcher = tuned(texts, generator.choice(["standard", "english"]), from_file=generator.random() < 0.3)
    scores = searcher.get_hit_scores(build_match("violin"))
    assert is_descending(scores, [1, 2, 4]) and is_descending(scores, [1, 3, 4])
    assert scores[5] == pytest.approx(max(scores[2], scores[3]))
    for text in ("violin drum", "the violin", "viola kit drum"):
        for parameters in ({}, {"operator": "and"}):
            plain = searcher.engine.search(
                searcher.index, {"size": 200, "query": build_match(text, **parameters)}
            )
            assert searcher.get_hit_ids(build_match(text, **parameters)) >= set(get_scores(plain))


def test_both_words_of_a_short_query_outrank_repeats_of_one(tuned):
    padding = " ".join(["filler"] * 4)
    texts = [f"oak {padding} {padding} desk", "oak oak oak filler", "desk desk desk filler", *[padding] * 20]
    searcher = tuned(texts)
    plain = get_scores(searcher.engine.search(searcher.index, {"query": build_match("desk oak")}))
    scores = searcher.get_hit_scores(build_match("desk oak"))
    assert plain[1] < plain[2]
    assert scores[1] > max(scores[2], scores[3])


def test_words_indexed_after_tuning_are_found_in_order(tuned, engine):
    searcher = tuned(["violin case", "viola case", "drum case", "sofa sale"])
    engine.bulk(searcher.index, [(5, {"body": "fiddle case"}), (6, {"body": "davenport sale"})])
    assert is_descending(searcher.get_hit_scores(build_match("violin")), [1, 5, 2])
    assert is_descending(searcher.get_hit_scores(build_match("sofa")), [4, 6])


def test_a_light_rule_stays_above_a_sibling(tuned, tmp_path):
    rules = tmp_path / "rules.txt"
    rules.write_text("violin => violin, strad^0.05\n")
    searcher = tuned(["violin case", "strad case", "viola case", "drum case"], rules=rules)
    assert is_descending(searcher.get_hit_scores(build_match("violin")), [1, 2, 3])


def test_field_boosts_keep_their_effect(tuned):
    words = [("sofa", "lamp"), ("lamp", "sofa"), ("davenport", "lamp"), ("lamp", "davenport")]
    searcher = tuned([{"title": title, "body": body} for title, body in words])
    for fields, order in ((["title^2", "body"], [1, 2]), (["title", "body^2"], [2, 1])):
        scores = searcher.get_hit_scores({"multi_match": {"query": "sofa", "fields": fields}})
        assert is_descending(scores, order) and is_descending(scores, [n + 2 for n in order])
        assert scores[order[0]] == pytest.approx(2 * scores[order[1]], rel=0.01)


@pytest.mark.parametrize(("common", "rare"), [("title", "body"), ("body", "title")])
def test_a_synonym_that_is_rare_in_one_field_stays_below_the_word_there(tuned, common, rare):
    def build_document(**words):
        return {"title": words.get("title", "lamp"), "body": f"{words.get('body', 'lamp')} on sale today"}

    usual = [build_document(**{rare: "sofa"})] * 40 + [build_document(**{common: "davenport"})] * 40
    searcher = tuned([build_document(**{rare: "sofa"}), build_document(**{rare: "davenport"}), *usual])
    for query in (
        build_match("sofa", rare),
        {"multi_match": {"query": "sofa", "fields": ["title^2", "body"]}},
    ):
        assert is_descending(searcher.get_hit_scores(query), [1, 2])


def test_compounds_and_repairs_count_under_and(tuned):
    searcher = tuned(["steel fire pit"] * 3 + ["steel skateboard"] * 3 + ["pit of fire"])
    assert searcher.get_hit_ids(build_match("steel firepit", operator="and")) == {1, 2, 3}
    assert searcher.get_hit_ids(build_match("steel skate board", operator="and")) == {4, 5, 6}
    assert searcher.get_hit_ids(build_match("stele skatebord", operator="and")) == {4, 5, 6}


def test_words_in_the_typed_order_rank_first(tuned):
    searcher = tuned(["table lamp oak", "lamp table oak", "rug"])
    assert is_descending(searcher.get_hit_scores(build_match("lamp table")), [2, 1])


@pytest.fixture(scope="module")
def sports(engine, make_index, home):
    texts = [
        "baseball shop",
        "bat shop",
        "lamp shop",
        "bat cave",
        *["baseball bat"] * 4,
        *["green rug"] * 150,
    ]
    docs = {n: {"title": text, "body": text} for n, text in enumerate(texts, 1)}
    index = make_index(docs, {"title": {"type": "text"}, "body": {"type": "text"}})
    tune_index(engine, index, home=home, fields=["title", "body"], language="en", model="none")
    expander = Expander.load(home, model="none")
    assert "bat" in {a.text for a in expander.expand("baseball", index=index).additions if a.stands_in}
    return Searcher(engine, index, expander)


def test_a_stand_in_ranks_between_the_word_and_nothing_and_is_not_marked(sports):
    assert is_descending(sports.get_hit_scores(build_match("baseball shop")), [1, 2, 3])
    assert is_descending(sports.get_hit_scores(build_match("baseball")), [5, 1])
    assert sports.get_highlights(build_match("baseball"))[5] == "[baseball] bat"


@pytest.mark.parametrize("text", ["baseball", "baseball shop", "the baseball", "baseball shop green"])
def test_a_stand_in_finds_no_document(sports, text):
    both = {"query": text, "fields": ["title^2", "body"]}
    for query in (
        build_match(text),
        build_match(text, operator="and"),
        build_match(text, minimum_should_match=2),
        build_match(text, fuzziness=1, boost=2),
        *({"multi_match": both | {"type": kind}} for kind in ("best_fields", "most_fields", "cross_fields")),
        {"simple_query_string": both},
        {"query_string": both | {"query": f"{text} -cave"}},
        {"bool": {"should": [build_match(text), build_match("sofa")]}},
    ):
        assert sports.get_hit_ids(query) == sports.get_hit_ids(query, mode="off"), query
