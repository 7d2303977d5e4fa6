"""Seeded property tests: counts, facets and sorted lists agree, and trailing hits come after all others."""

import random

import pytest

from expander.dsl.limits import count_clauses
from expander.dsl.queries import MAX_TRAILING_SCORE
from tests.dsl import random_searches
from tests.dsl.random_searches import DOCUMENTS, MAPPINGS, SYNONYMS
from tests.dsl.static_expansion import StaticSearcher
from tests.support.searches import build_match, get_scores

ALTERNATIVES = {word: [other] for word, other in SYNONYMS}
SIBLINGS = {"violin": ["viola", "lamp"], "sofa": ["box"], "rug": ["viola"]}
FACETS = {"tags": {"terms": {"field": "tag"}}}


@pytest.fixture(scope="module")
def index(make_index):
    return make_index(dict(enumerate(DOCUMENTS, 1)), MAPPINGS)


@pytest.fixture(scope="module", params=[False, True], ids=["unscored", "scored"])
def searcher(request, engine, index):
    patterns = random_searches.EXPANDED_FIELDS
    return StaticSearcher(engine, index, ALTERNATIVES, SIBLINGS, scored=request.param, patterns=patterns)


def test_a_ranked_list_is_the_counted_hits_and_then_the_trailing_ones(searcher):
    rng = random.Random(7)
    variants = [{}, {"aggs": FACETS}, {"sort": "price"}, {"size": 0}]
    trailing_search_count = 0
    for _ in range(100):
        query = random_searches.generate_query(rng, rng.randint(0, 2))
        max_clauses = rng.choice([900, 900, rng.randint(20, 150)])
        bodies = [
            {"query": query, "size": len(DOCUMENTS), "_source": False} | variant for variant in variants
        ]
        rewrites = [searcher.rewrite(body, max_clauses) for body in bodies]
        for rewrite in rewrites:
            assert not rewrite.changed or count_clauses(rewrite.body, searcher.fields, 10**6) <= max_clauses
        assert rewrites[1].body["query"] == rewrites[2].body["query"] == rewrites[3].body["query"]
        plain, *responses = searcher.engine.msearch(
            searcher.index, [bodies[0], *(r.body for r in rewrites[:2])]
        )
        if "error" in plain:
            continue
        ranked, counted = map(get_scores, responses)
        assert {number: ranked[number] for number in counted} == pytest.approx(counted, rel=1e-5, abs=1e-20)
        trailing_scores = [score for number, score in ranked.items() if number not in counted]
        assert all(score < MAX_TRAILING_SCORE for score in trailing_scores), query
        assert not any(0 < score < MAX_TRAILING_SCORE for score in counted.values()), query
        trailing_search_count += bool(trailing_scores)
    assert trailing_search_count > 10


def test_trailing_children_change_no_parents_score(engine, make_index):
    join = {"type": "join", "relations": {"shop": "item"}}
    index = make_index(
        {number: {"role": "shop"} for number in (1, 2, 3)}, {"body": {"type": "text"}, "role": join}
    )
    for number, (parent, text) in enumerate([(1, "viola"), (2, "fiddle"), (3, "violin"), (3, "viola")], 4):
        child = {"body": text, "role": {"name": "item", "parent": str(parent)}}
        engine.request("PUT", f"/{index}/_doc/{number}", child, {"routing": str(parent), "refresh": True})
    query = {"has_child": {"type": "item", "query": build_match("violin"), "score_mode": "avg"}}
    scores = StaticSearcher(engine, index, ALTERNATIVES, SIBLINGS).get_scores(query)
    assert scores[3] == get_scores(engine.search(index, {"query": query}))[3]
    assert scores[3] > scores[2] > MAX_TRAILING_SCORE > scores[1] > 0


def test_closer_siblings_come_first_beside_other_scoring_clauses(engine, make_index):
    titles = ["cello case", "viola case", "fiddle case", "violin case", "viola bow"]
    documents = {number: {"title": title, "promoted": number < 2} for number, title in enumerate(titles)}
    index = make_index(documents, {"title": {"type": "text"}})
    clause = build_match("violin case", "title", operator="and")
    promoted = {"term": {"promoted": {"value": True, "boost": 100}}}
    for scored in (False, True):
        searcher = StaticSearcher(
            engine, index, {"violin": ["fiddle"]}, {"violin": ["viola", "cello"]}, scored=scored
        )
        assert list(searcher.get_scores(clause)) == [3, 2, 1, 0]
        assert list(searcher.get_scores({"bool": {"must": clause, "should": promoted}}))[:2] == [3, 2]
        assert searcher.get_hit_ids({"bool": {"must": clause, "should": promoted}}) == {0, 1, 2, 3}
        assert searcher.get_hit_ids({"function_score": {"query": clause}}) == {2, 3}
        assert searcher.get_hit_ids(clause, rescore={"query": {"rescore_query": promoted}}) == {2, 3}
