"""Feedback re-ranks by term vectors, and changes nothing else about a search."""

import random
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from expander import Expander
from expander.dsl.queries import MAX_TRAILING_SCORE
from expander.expansion.feedback import add_feedback_terms
from expander.expansion.model import TextQuery
from expander.expansion.pipeline import ExpansionPipeline
from expander.profile import ProfileRegistry
from expander.rules import RuleSet
from expander.search.drivers import EngineSearcher
from expander.search.lead_coverage import compute_lead_coverages
from expander.search.options import Options
from expander.search.reranking import (
    WindowFeatures,
    compute_boosts,
    extract_window_features,
)
from expander.tuner import tune_index
from expander.weights import FeedbackWeights
from tests.support.lexicons import build_tiny_lexicon
from tests.support.searches import list_ids

ANIMAL_WORDS = "rodent cheese trap fur tail whiskers cage pet hamster nest burrow paws"
COMPUTER_WORDS = "wireless usb keyboard laptop cursor click scroll bluetooth monitor desktop gaming cable"
TOPICS = {"animal": ANIMAL_WORDS.split(), "computer": COMPUTER_WORDS.split()}
TEXT = {"type": "text", "analyzer": "english"}
MAPPINGS = {
    "title": TEXT | {"copy_to": "all_text"},
    "body": TEXT | {"copy_to": "all_text"},
    "all_text": TEXT,
    "reviews": {"type": "nested", "properties": {"text": TEXT}},
    "topic": {"type": "keyword"},
    "number": {"type": "integer"},
    "group": {"type": "integer"},
}
FIELDS = "title,body,all_text,reviews.text"
TYPED_TEXT = "mouse for my pc"
"""No document has `pc`, so only the vectors can tell which mouse is meant."""
MATCH = {"match": {"body": TYPED_TEXT}}
IS_ANIMAL = {"term": {"topic": "animal"}}
FEEDBACK = Options(feedback=True)


def generate_documents():
    generator = random.Random(0)
    for number in range(160):
        topic = "animal" if number % 2 else "computer"
        noun = "mouse" if number < 70 else "vole" if number < 80 else "accessory"
        text = " ".join([noun, *generator.sample(TOPICS[topic], 4 if topic == "animal" else 5)])
        fields = {"title": noun, "body": text, "reviews": [{"text": text}]}
        yield fields | {"topic": topic, "number": number, "group": number // 4 * 2 + number % 2}


@pytest.fixture(scope="module")
def shop(engine, make_index, tmp_path_factory):
    home = build_tiny_lexicon(tmp_path_factory.mktemp("home"), siblings=[("mouse", "vole")])
    index = make_index(list(generate_documents()), MAPPINGS)
    tune_index(engine, index, home=home, fields=["title", "body"])
    searcher = EngineSearcher(Expander.load(home), engine, fields=FIELDS)

    def search(body, options=FEEDBACK, parameters=None, searcher=searcher):
        result = searcher.search(index, body, options, parameters)
        assert result.outcome == "expanded", result.notes
        return result.response.decode()

    return SimpleNamespace(home=home, index=index, searcher=searcher, search=search)


def list_topics(response):
    return ["animal" if number % 2 else "computer" for number in list_ids(response)]


@pytest.mark.parametrize(
    "body",
    [
        {"query": MATCH},
        {"query": MATCH, "_source": False},
        {"query": {"match": {"all_text": TYPED_TEXT}}},
        {"query": MATCH, "_source": ["number"], "sort": ["_score", "number"]},
        {"query": {"multi_match": {"query": TYPED_TEXT, "fields": ["title^0.5", "body"]}}},
        {
            "query": {
                "nested": {
                    "path": "reviews",
                    "query": {"match": {"reviews.text": TYPED_TEXT}},
                    "inner_hits": {},
                }
            }
        },
        {"query": {"bool": {"must": MATCH, "filter": {"range": {"number": {"gte": 2}}}}}},
        {"query": {"bool": {"should": [MATCH, {"match": {"title": TYPED_TEXT}}, {"term": {"number": -1}}]}}},
        {"query": {"function_score": {"query": MATCH, "weight": 1000}}},
    ],
)
def test_hits_about_the_querys_topic_rise(shop, body):
    assert set(list_topics(shop.search(body, Options()))) == {"animal"}
    assert set(list_topics(shop.search(body))) == {"computer"}


def test_a_document_indexed_after_tuning_is_re_ranked(engine, make_index, shop):
    index = make_index(list(generate_documents()), MAPPINGS)
    tune_index(engine, index, home=shop.home, fields=["body"])
    new_documents = {"1000": "mouse laptop usb desktop", "1001": "mouse fur tail"}
    engine.bulk(index, ((key, {"body": text}) for key, text in new_documents.items()))
    for options, first_id in ((Options(), 1001), (FEEDBACK, 1000)):
        assert (
            list_ids(shop.searcher.search(index, {"query": MATCH}, options).response.decode())[0] == first_id
        )


@pytest.mark.parametrize(("sense", "topic"), [("mouse.n.01", "animal"), ("mouse.n.04", "computer")])
def test_a_chosen_sense_steers_the_query_vector(expander, shop, sense, topic):
    profile = ProfileRegistry(shop.home).get(shop.index)
    pipeline = ExpansionPipeline(expander.lexicon, "en", "en", profile, RuleSet(), expander.encoder)
    expansion = pipeline.expand(TextQuery("mouse"), "balanced", senses={"mouse": sense})
    texts = [" ".join(["mouse", *words]) for words in TOPICS.values()]
    features = extract_window_features(pipeline, expansion, [1, 1], texts)
    assert list(TOPICS)[features.query_similarities.argmax()] == topic


def test_lead_coverage_rewards_all_words_and_early_ones(shop):
    expander = Expander.load(shop.home, model="none")
    expansion, profile = (
        expander.expand("wireless keyboards", index=shop.index),
        expander.profiles.get(shop.index),
    )
    texts = [
        "Wireless KEYBOARD, black",
        f"{'other ' * 20}wireless-keyboard",
        "wireless wireless",
        "nonwireless",
        "",
    ]
    early, late, partial, inside_word, empty = compute_lead_coverages(expansion, profile, texts)
    assert 1 >= early > late > partial > inside_word == empty == 0


def test_a_translated_search_is_re_ranked(engine, shop, tmp_path):
    home = build_tiny_lexicon(tmp_path, translations={"es": [("ratón", "mouse"), ("ordenador", "computer")]})
    shutil.copytree(shop.home / "profiles", home / "profiles")
    searcher = EngineSearcher(Expander.load(home), engine)
    body = {"query": {"match": {"body": "ratón ordenador"}}}
    for feedback, topic in ((False, "animal"), (True, "computer")):
        options = Options(feedback=feedback, from_language="es", to_language="en")
        assert set(list_topics(shop.search(body, options, searcher=searcher))) == {topic}


def test_pages_agree_with_one_long_list(shop):
    body = {"query": MATCH, "sort": ["_score", "number"]}
    expected = list_ids(shop.search(body | {"size": 90}))
    by_offset, by_cursor, cursor = [], [], {}
    for offset in range(0, 90, 15):
        by_offset += list_ids(shop.search(body, parameters={"from": offset, "size": 15}))
        page = shop.search(body | {"size": 15} | cursor)
        by_cursor += list_ids(page)
        cursor = {"search_after": page["hits"]["hits"][-1]["sort"]} if page["hits"]["hits"] else cursor
    assert by_offset == by_cursor == expected


def test_a_rescore_and_optional_clauses_give_the_same_scores(shop):
    def get_scores(body):
        hits = shop.search({"query": MATCH, "size": 40} | body)["hits"]["hits"]
        return {hit["_id"]: hit["_score"] for hit in hits}

    pages = get_scores({}) | get_scores({"from": 40})
    assert pages == pytest.approx(get_scores({"size": 80, "sort": ["_score"]}), rel=1e-5)


def test_collapsing_aggregations_and_highlights_hold(shop):
    body = {
        "query": MATCH,
        "collapse": {"field": "group"},
        "aggs": {"topics": {"terms": {"field": "topic"}}},
        "highlight": {"fields": {"body": {}}},
    }
    response = shop.search(body)
    hits = response["hits"]["hits"]
    assert response["aggregations"] == shop.search(body, Options())["aggregations"]
    assert len({hit["_source"]["group"] for hit in hits}) == 10 and set(list_topics(response)[:5]) == {
        "computer"
    }
    assert all(
        hit["highlight"]["body"] == [hit["_source"]["body"].replace("mouse", "<em>mouse</em>")]
        for hit in hits
    )


@pytest.mark.parametrize("body", [{"sort": [{"number": "desc"}]}, {"sort": ["topic", "_score"]}, {"size": 0}])
def test_a_field_sort_or_a_count_gets_no_feedback(shop, body):
    plans = [
        shop.searcher.plan(shop.index, {"query": MATCH} | body, options) for options in (FEEDBACK, Options())
    ]
    assert plans[0].body == plans[1].body


@pytest.mark.parametrize(
    "query",
    [
        {"function_score": {"query": MATCH, "functions": [{"filter": IS_ANIMAL, "weight": 4}]}},
        {
            "function_score": {
                "query": MATCH,
                "functions": [{"filter": IS_ANIMAL, "weight": 50}],
                "boost_mode": "sum",
            }
        },
        {"bool": {"must": MATCH, "should": {"constant_score": {"filter": IS_ANIMAL, "boost": 50}}}},
        {
            "boosting": {
                "positive": MATCH,
                "negative": {"bool": {"must_not": IS_ANIMAL}},
                "negative_boost": 0.25,
            }
        },
    ],
)
def test_the_callers_boosts_still_decide(shop, query):
    body = {"query": query, "size": 50}
    response = shop.search(body)
    assert list_topics(response) == ["animal"] * 35 + ["computer"] * 15
    assert list_ids(response) != list_ids(shop.search(body, Options()))


@pytest.mark.parametrize("model", [None, "none"])
@pytest.mark.parametrize("seed", range(6))
def test_the_match_set_is_unchanged_and_trailing_hits_stay_last(engine, shop, seed, model):
    generator = random.Random(seed)
    searcher = EngineSearcher(Expander.load(shop.home, model=model), engine, fields=FIELDS)
    text = " ".join(["mouse", *generator.sample(TOPICS["animal"], seed % 2)])
    query = {"match": {"body": {"query": text, "operator": generator.choice(["and", "or"])}}}
    number_range = {"range": {"number": {"gte": generator.randrange(40, 60)}}}
    query = [
        {"bool": {"must": query, "filter": number_range}},
        {"bool": {"must": [query, number_range], "should": IS_ANIMAL}},
        {"function_score": {"query": {"bool": {"must": query, "filter": number_range}}, "weight": 3}},
    ][seed % 3]
    body = {"query": query, "size": 200}
    before, after = (
        {hit["_id"]: hit["_score"] for hit in shop.search(body, options, searcher=searcher)["hits"]["hits"]}
        for options in (Options(), FEEDBACK)
    )
    assert before.keys() == after.keys()
    trailing_ids = [key for key, score in before.items() if score < MAX_TRAILING_SCORE]
    assert trailing_ids == [key for key, score in after.items() if score < MAX_TRAILING_SCORE]
    assert trailing_ids or seed % 2 or "function_score" in query


def test_the_same_id_in_another_index_gets_no_boost(engine, make_index, shop):
    documents = list(generate_documents())
    indices = ",".join([make_index(documents, MAPPINGS), make_index(documents[1:], MAPPINGS)])
    tune_index(engine, indices, home=shop.home, fields=["body"])
    hits = shop.searcher.search(indices, {"query": MATCH}, FEEDBACK).response.decode()["hits"]["hits"]
    plan = shop.searcher.plan(
        indices, {"query": MATCH, "post_filter": {"range": {"number": {"lt": 20}}}}, FEEDBACK
    )
    filters = [
        clause["constant_score"]["filter"]["bool"]["filter"]
        for clause in plan.body["rescore"]["query"]["rescore_query"]["bool"]["should"]
    ]
    assert hits and {index_filter["term"]["_index"] for _, index_filter in filters} == set(indices.split(","))


def test_without_vectors_feedback_adds_terms(engine, shop):
    searcher = EngineSearcher(Expander.load(shop.home, model="none"), engine)
    (expansion,) = searcher.plan(shop.index, {"query": MATCH}, FEEDBACK).expansions
    terms = {addition.text for addition in expansion.context if addition.source == "feedback"}
    assert terms and terms <= set(TOPICS["animal"])


def test_an_index_without_source_is_searched_in_one_pass(engine, make_index, shop):
    index = make_index(list(generate_documents()), {"_source": {"enabled": False}, "properties": MAPPINGS})
    result = shop.searcher.search(index, {"query": MATCH}, FEEDBACK)
    assert len(list_ids(result.response.decode())) == 10
    assert any(note.startswith("No feedback") for note in result.plan.notes)


@pytest.mark.parametrize("seed", range(5))
def test_neighbors_never_displace_the_best_hit(seed):
    generator = np.random.default_rng(seed)
    scores, similarities = generator.random(50), generator.random(50)
    features = WindowFeatures(
        scores, similarities, generator.random((50, 50)), generator.random((50, 50)), np.zeros(50)
    )
    weights = FeedbackWeights()
    boosts = compute_boosts(features, weights)
    assert boosts.min() == 0
    assert np.argmax(scores + boosts) == np.argmax(scores + weights.query_similarity * similarities)


@pytest.mark.parametrize("use_profile", [True, False])
def test_feedback_terms_are_new_words_of_several_documents(shop, use_profile):
    expander = Expander.load(shop.home, model="none")
    profile = expander.profiles.get(shop.index) if use_profile else None
    expansion = expander.expand("mouse", index=shop.index if use_profile else None)
    hits = [(3.0, "The mouses and a zanzibarian cover"), (2.9, "mouse cover 2024"), (2.8, "mouse cover 2024")]
    extended = add_feedback_terms(expansion, hits, profile, expander.lexicon)
    assert [(a.text, a.role, a.from_index) for a in extended.context] == [("cover", "context", True)]
    assert extended.words == expansion.words
    for empty_hits in ([], [(0.0, "cover")], [(1.0, "")]):
        assert add_feedback_terms(expansion, empty_hits, profile, expander.lexicon) == expansion
