"""What is rewritten and what is left alone, with no engine. The local one has no retrievers or `hybrid`."""

import copy
import json
import random
from decimal import Decimal

import pytest
from elasticsearch.dsl import Q

from expander.dsl import Fields, parse_url_query, rewrite_body
from expander.errors import InputError
from expander.expansion.model import Addition, Expansion, Word
from expander.text.words import WORD
from tests.support.searches import build_match

SOFA = build_match("sofa")
TEXT, KEYWORD = {"type": "text"}, {"type": "keyword"}


def expand_sofa(query):
    additions = (Addition(f"couch{query.language or ''}", "equivalent", 0.5, "synonym", ""),)
    additions += (Addition("bench", "related", 0.1, "sibling", "", trailing=True),) * query.allow_trailing

    def build_word(match):
        skipped = any(start < match.end() and match.start() < end for start, end, _ in query.skip)
        return Word(match[0], *match.span(), additions=additions * (match[0] == "sofa" and not skipped))

    return Expansion(query.text, "balanced", "en", tuple(map(build_word, WORD.finditer(query.text))))


def rewrite_sofa(body, patterns=("body",), mappings=None, max_clauses=900):
    return rewrite_body(body, Fields(patterns, mappings), expand_sofa, max_clauses=max_clauses)


def build_mappings(*properties):
    return {f"index{n}": {"mappings": {"properties": fields}} for n, fields in enumerate(properties)}


WITH_TRAILING = rewrite_sofa({"query": SOFA}).body["query"]
WITHOUT_TRAILING = rewrite_sofa({"query": SOFA, "sort": "price"}).body["query"]


def test_without_a_profile_alternatives_are_graded_constants():
    def build_constant(word, boost):
        return {"constant_score": {"filter": build_match(word, operator="and"), "boost": boost}}

    couch, bench = build_constant("couch", 5e-13), build_constant("bench", 1e-24 * 0.1)
    assert {"dis_max": {"queries": [SOFA, couch, bench]}} == WITH_TRAILING
    assert {"dis_max": {"queries": [SOFA, couch]}} == WITHOUT_TRAILING


def build_standard_retriever(query):
    return {"standard": {"query": query, "filter": SOFA}}


@pytest.mark.parametrize(
    ("wrap", "inner"),
    [
        (lambda q: {"retriever": build_standard_retriever(q)}, WITH_TRAILING),
        (
            lambda q: {
                "retriever": {"rule": {"match_criteria": SOFA, "retriever": build_standard_retriever(q)}}
            },
            WITH_TRAILING,
        ),
        (
            lambda q: {"retriever": {"pinned": {"ids": ["1"], "retriever": build_standard_retriever(q)}}},
            WITH_TRAILING,
        ),
        (
            lambda q: {
                "retriever": {"rrf": {"retrievers": [build_standard_retriever(q), {"knn": {"filter": SOFA}}]}}
            },
            WITHOUT_TRAILING,
        ),
        (
            lambda q: {
                "retriever": {
                    "rrf": {"retrievers": [{"retriever": build_standard_retriever(q), "weight": 2}]}
                }
            },
            WITHOUT_TRAILING,
        ),
        (
            lambda q: {"retriever": {"linear": {"retrievers": [{"retriever": build_standard_retriever(q)}]}}},
            WITHOUT_TRAILING,
        ),
        (
            lambda q: {
                "retriever": {
                    "rescorer": {"rescore": {"query": SOFA}, "retriever": build_standard_retriever(q)}
                }
            },
            WITHOUT_TRAILING,
        ),
        (
            lambda q: {"retriever": {"diversify": {"retriever": build_standard_retriever(q)}}},
            WITHOUT_TRAILING,
        ),
        (
            lambda q: {"retriever": {"text_similarity_reranker": {"retriever": build_standard_retriever(q)}}},
            WITHOUT_TRAILING,
        ),
        (lambda q: {"query": {"pinned": {"ids": ["1"], "organic": q}}}, WITH_TRAILING),
        (lambda q: {"query": {"rule": {"ruleset_ids": ["a"], "organic": q}}}, WITH_TRAILING),
        (lambda q: {"query": {"boosting": {"positive": q, "negative": SOFA}}}, WITH_TRAILING),
        (
            lambda q: {"query": {"bool": {"must": q, "filter": build_match("red sofa"), "must_not": SOFA}}},
            WITH_TRAILING,
        ),
        (
            lambda q: {"query": {"function_score": {"query": q, "functions": [{"filter": SOFA}]}}},
            WITHOUT_TRAILING,
        ),
        (lambda q: {"query": {"script_score": {"query": q}}}, WITHOUT_TRAILING),
        (lambda q: {"query": q, "rescore": {"query": {"rescore_query": SOFA}}}, WITHOUT_TRAILING),
        (lambda q: {"query": q, "rank": {"rrf": {}}}, WITHOUT_TRAILING),
        (lambda q: {"query": q, "sort": [{"_score": {"order": "asc"}}]}, WITHOUT_TRAILING),
        (lambda q: {"query": q, "sort": ["_score", "price"]}, WITH_TRAILING),
        (lambda q: {"query": q, "sort": "price", "size": 0}, WITHOUT_TRAILING),
        (lambda q: {"query": q, "size": 0}, WITHOUT_TRAILING),
        (lambda q: {"query": q, "aggs": {"a": {"terms": {"field": "a"}}}}, WITHOUT_TRAILING),
    ],
)
def test_clauses_are_reached_through_wrappers(wrap, inner):
    assert rewrite_sofa(wrap(SOFA)).body == wrap(inner)


@pytest.mark.parametrize(
    "body",
    [
        {"query": SOFA, "min_score": 0.5},
        {"query": SOFA, "terminate_after": 10},
        {"query": {"has_child": {"type": "a", "query": SOFA, "max_children": 2}}},
        {"query": {"function_score": {"query": SOFA, "min_score": 1}}},
        {"retriever": {"rrf": {"retrievers": [build_standard_retriever(SOFA)], "min_score": 1}}},
        {"query": SOFA, "runtime_mappings": {"body": KEYWORD}},
        {"query": {"unknown": {"query": SOFA}}},
        {"query": {"intervals": {"body": {"match": {"query": "sofa"}}}}},
        {"query": {"match": {"body": "sofa", "title": "sofa"}}},
        {"query": {"match": {"body": ["sofa"]}}},
        {"query": build_match("sofa", cutoff_frequency=0.1)},
        {"query": build_match("sofa", analyzer="keyword")},
        {"query": build_match("sofa", "tenant")},
        {"query": build_match("lamp")},
        {"query": {"match_bool_prefix": {"body": "sofa"}}},
        {"query": {"multi_match": {"query": "sofa", "type": "phrase"}}},
        {"query": {"multi_match": {"query": "sofa", "fields": ["body^high"]}}},
        {"query": {"query_string": {"query": "sofa AND (lamp"}}},
        {"query": {"query_string": {"query": 'sofa* sofa~ "sofa" tenant:sofa -sofa NOT (a OR sofa) /sofa/'}}},
        {"query": {"simple_query_string": {"query": 'sofa* sofa~1 "sofa" -sofa -(a | sofa)'}}},
        {"query": {"simple_query_string": {"query": "sofa -lamp", "flags": "AND|OR"}}},
    ],
)
def test_unsupported_searches_are_unchanged(body):
    result = rewrite_sofa(body)
    assert result.body is body
    assert not result.changed


def test_deep_queries_are_left_alone():
    query = SOFA
    for depth in range(3000):
        query = {"bool": {"must": query}}
        if depth in (5, 25, 2999):
            assert rewrite_sofa({"query": query}).changed == (depth == 5)


def test_a_long_query_is_left_alone_and_that_is_reported():
    result = rewrite_sofa({"query": {"bool": {"must": SOFA, "filter": [{"term": {"a": 1}}] * 900}}})
    assert not result.changed
    assert "budget" in result.notes[0]


def test_the_weakest_addition_goes_first():
    result = rewrite_sofa({"query": SOFA}, max_clauses=2)
    assert (result.body["query"], result.dropped) == (WITHOUT_TRAILING, 1)
    assert [addition.text for addition in result.expansions[0].additions] == ["couch"]


@pytest.mark.parametrize(
    ("patterns", "mappings", "expanded"),
    [
        (["*"], build_mappings({"a": TEXT, "b": KEYWORD}), {"a": None}),
        (["*"], build_mappings({"a": TEXT, "b": TEXT}, {"a": KEYWORD, "c": TEXT}), {"b": None, "c": None}),
        (["*"], build_mappings({"a": {"properties": {"b": TEXT}}}, {"a": {"type": "flattened"}}), {}),
        (["*"], build_mappings({"a": {"type": "semantic_text"}, "b": TEXT | {"index": False}}), {}),
        (["a"], build_mappings({"a": TEXT | {"fields": {"de": TEXT}}}), {"a": None}),
        (
            ["a.*"],
            build_mappings({"a": KEYWORD | {"fields": {"de": TEXT | {"analyzer": "german"}}}}),
            {"a.de": "de"},
        ),
        (["a"], build_mappings({"a": TEXT, "b": {"type": "alias", "path": "a"}}), {"a": None, "b": None}),
        (["a"], build_mappings({"a": TEXT | {"analyzer": "french"}}, {"a": TEXT}), {"a": None}),
        ([], build_mappings({"a": TEXT}), {}),
        (["a", "b*"], None, {"a": None, "b*": None}),
    ],
)
def test_which_fields_expand(patterns, mappings, expanded):
    assert Fields(patterns, mappings).list_expandable_fields() == expanded


def test_the_settings_tell_the_default_fields_and_the_language_of_a_custom_analyzer():
    mappings = build_mappings({"a": TEXT | {"analyzer": "mine"}, "b": TEXT})
    analysis = {
        "analyzer": {"mine": {"tokenizer": "standard", "filter": ["lowercase", "light"]}},
        "filter": {"light": {"type": "stemmer", "language": "light_spanish"}},
    }
    mappings["index0"]["settings"] = {"index": {"analysis": analysis, "query": {"default_field": ["a"]}}}
    result = rewrite_sofa({"query": parse_url_query({"q": "sofa"})}, ["*"], mappings)
    assert result.fields == ("a",)
    assert result.expansions[0].additions[0].text == "couches"


def test_each_language_gets_its_own_expansion():
    mappings = build_mappings({"en": TEXT | {"analyzer": "english"}, "de": TEXT | {"analyzer": "german"}})
    text = json.dumps(rewrite_sofa({"query": {"multi_match": {"query": "sofa"}}}, ["*"], mappings).body)
    assert '{"en": {"query": "couchen"' in text
    assert '{"de": {"query": "couchde"' in text
    assert text.count("couch") == 2


def test_an_explicit_call_without_fields_expands_its_one_text():
    assert rewrite_sofa({"query": {"bool": {"should": [SOFA, build_match("sofa", "title")]}}}, None).changed
    for query in (
        {"bool": {"must": [SOFA, build_match("active", "status")]}},
        {"query_string": {"query": "sofa AND status:active"}},
    ):
        with pytest.raises(InputError, match="`fields`"):
            rewrite_sofa({"query": query}, None)


def test_a_url_query_keeps_its_parameters():
    parameters = {"q": "sofa", "df": "body", "default_operator": "AND", "lenient": "", "size": "3"}
    expected = {"query": "sofa", "default_field": "body", "default_operator": "AND", "lenient": True}
    assert parse_url_query(parameters) == {"query_string": expected}
    assert parse_url_query({"df": "body"}) is None


def test_numbers_pass_through_as_they_came():
    boost = Decimal("2.50")
    query = rewrite_sofa(
        {"query": build_match("red sofa", boost=boost, minimum_should_match=Decimal(2))}
    ).body["query"]
    assert query["dis_max"]["boost"] is boost
    assert Q(query).to_dict()["dis_max"]["boost"] is boost


def test_malformed_bodies_raise_nothing_and_are_not_modified():
    rng = random.Random(1)
    parameters = {"query": "red sofa", "fields": ["body^2"], "analyzer": "english", "minimum_should_match": 2}
    clauses = [
        build_match("red sofa", operator="and", fuzziness=1, boost=2),
        {"multi_match": parameters | {"type": "cross_fields", "tie_breaker": 0.1}},
        {"query_string": parameters | {"query": "body:(sofa^2 -a)"}},
        {"simple_query_string": parameters | {"query": "sofa | (a + b)", "flags": "ALL"}},
    ]
    nested = {"nested": {"path": "a", "query": SOFA, "inner_hits": {"highlight": {}}, "score_mode": "max"}}
    template = {
        "query": {"bool": {"must": clauses, "should": [nested, {"hybrid": {"queries": [SOFA]}}]}},
        "retriever": {"rrf": {"retrievers": [{"retriever": build_standard_retriever(SOFA)}]}},
        "sort": [{"_score": {"order": "desc"}}],
        "highlight": {},
        "collapse": {"inner_hits": [{}]},
        "aggs": {"a": {"top_hits": {}}},
    }
    malformed_values = [
        None,
        True,
        3,
        1.5,
        "",
        "sofa",
        [],
        [[]],
        [None],
        {},
        {"a": None},
        {"query": []},
        Decimal(1),
    ]

    def iter_entries(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from iter_entries(node[key])

    for _ in range(1500):
        body = json.loads(json.dumps(template))
        for node, key in rng.sample(list(iter_entries(body)), 2):
            node[key] = rng.choice(malformed_values)
        before = copy.deepcopy(body)
        rewrite_sofa(body)
        assert body == before
    for _ in range(3000):
        text = "".join(rng.choices([*'()"\\+-|~*^:/[]!2.', " ", " ", "sofa", " AND ", "NOT "], k=7))
        for kind in ("query_string", "simple_query_string"):
            assert text in repr(rewrite_sofa({"query": {kind: {"query": text}}}).body).replace("\\\\", "\\")
