"""`relax` through the search pipeline, on a real engine."""

import pytest

from expander.search.drivers import EngineSearcher
from expander.search.options import Options
from tests.support.searches import build_match, list_ids

TITLES = ["red oak violin", "red oak viola", "red oak violin stand", "oak violin", "red violin", "oak fiddle"]
TITLES += ["red oak table"] * 12 + ["red lamp"] * 12
MAPPINGS = {
    "title": {"type": "text"},
    "brand": {"type": "text"},
    "tenant": {"type": "keyword"},
    "price": {"type": "integer"},
}
QUERY = build_match("red oak violin", "title", operator="and")
ALL_RELAXED_IDS = set(range(1, 19))


@pytest.fixture(scope="module")
def search(make_searcher):
    documents = [
        {
            "title": title,
            "brand": "acme" if number == 4 else "other",
            "tenant": "ab"[number % 2],
            "price": -number,
        }
        for number, title in enumerate(TITLES, 1)
    ]
    searcher = make_searcher(documents, [("violin", "fiddle")], [("violin", "viola")], mappings=MAPPINGS)
    engine_searcher = EngineSearcher(searcher.expander, searcher.engine)

    def run_search(query, relax=True, **body):
        result = engine_searcher.search(
            searcher.index, {"query": query, "size": 50} | body, Options(relax=relax)
        )
        assert result.outcome != "fallback", result.notes
        return result.response.decode()

    return run_search


def get_relaxations(response):
    relaxations = response.get("ext", {}).get("expander", {}).get("relaxed", [])
    return [(relaxation["dropped"], relaxation["substituted"]) for relaxation in relaxations]


def test_original_hits_come_first_then_substitutes_then_the_least_important_words_go(search):
    response = search(QUERY)
    ids = list_ids(response)
    assert ids[:6] == [1, 3, 2, 4, 6, 5]
    assert set(ids) == ALL_RELAXED_IDS
    assert get_relaxations(response) == [
        ([], {"violin": ["viola"]}),
        (["red"], {}),
        (["oak"], {}),
        (["violin"], {}),
    ]
    assert response["hits"]["hits"][:2] == search(QUERY, relax=False)["hits"]["hits"][:2]


def test_every_sort_page_and_facet_sees_the_same_documents(search):
    facets = {"tenants": {"terms": {"field": "tenant"}}}
    assert list_ids(search(QUERY, sort="price")) == sorted(ALL_RELAXED_IDS, reverse=True)
    pages = [list_ids(search(QUERY, size=4, **{"from": offset})) for offset in range(0, 20, 4)]
    assert [number for page in pages for number in page] == list_ids(search(QUERY))
    counted = search(QUERY, size=0, aggs=facets)
    assert counted["hits"]["total"]["value"] == len(ALL_RELAXED_IDS)
    for bucket in counted["aggregations"]["tenants"]["buckets"]:
        selected = search(QUERY, post_filter={"term": {"tenant": bucket["key"]}})
        assert len(list_ids(selected)) == bucket["doc_count"]


def test_a_search_with_a_page_of_hits_is_not_relaxed(search):
    query = build_match("oak table", "title", operator="and")
    for body in ({}, {"size": 50, "from": 20}, {"post_filter": {"range": {"price": {"gte": -7}}}}):
        assert "ext" not in search(query, **body)
    assert "ext" not in search(build_match("violin", "title"))


def test_filters_and_exclusions_stay(search):
    query = {
        "bool": {"must": QUERY, "filter": {"term": {"tenant": "a"}}, "must_not": {"ids": {"values": ["4"]}}}
    }
    ids = list_ids(search(query))
    assert ids[:2] == [2, 6]
    assert all(number % 2 == 0 and number != 4 for number in ids)


def test_original_hits_stay_first_under_the_callers_scoring(search):
    promotion = {"filter": {"ids": {"values": ["7"]}}, "weight": 1000}
    for query in (
        {"function_score": {"query": QUERY, "functions": [promotion], "boost_mode": "sum"}},
        {
            "bool": {
                "must": QUERY,
                "should": {"constant_score": {"filter": promotion["filter"], "boost": 1000}},
            }
        },
        {"bool": {"must": QUERY, "boost": 0.001}},
    ):
        ids = list_ids(search(query))
        assert ids[:2] == [1, 3]
        assert set(ids) == ALL_RELAXED_IDS


def test_words_may_be_in_different_fields_before_any_is_dropped(search):
    response = search(
        {"multi_match": {"query": "the acme violin", "fields": ["title", "brand"], "operator": "and"}}
    )
    assert list_ids(response)[0] == 4
    assert get_relaxations(response)[0] == (["the"], {})


def test_a_repeated_filter_is_relaxed_with_its_scoring_clause(search):
    repeated = build_match("red oak violin", "title", minimum_should_match="100%")
    response = search({"bool": {"must": build_match("red oak violin", "title"), "filter": repeated}})
    assert set(list_ids(response)) == ALL_RELAXED_IDS


def test_query_syntax_and_unknown_words_are_not_relaxed(search):
    assert list_ids(search({"query_string": {"query": "+stand +lamp", "fields": ["title"]}})) == []
    assert "ext" not in search(build_match("zzz qqq", "title", operator="and"))
