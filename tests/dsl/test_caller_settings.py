"""The options that the caller set keep their effect on an expanded search."""

from itertools import product

import pytest

from expander import Expander
from expander.tuner import tune_index
from tests.support.lexicons import build_tiny_lexicon
from tests.support.searches import Searcher, build_match, get_scores

TEXT = {"type": "text"}
HIGHLIGHT_TAGS = {"pre_tags": ["["], "post_tags": ["]"]}


@pytest.fixture(scope="module")
def searcher(make_searcher):
    documents = [
        {
            "title": "green sofa",
            "body": "soft",
            "tenant": "a",
            "parts": [{"name": "sofa"}, {"name": "couch"}],
        },
        {"title": "soft", "body": "green couch", "tenant": "a", "parts": [{"name": "couch"}]},
        {"title": "green couch", "body": "secret", "tenant": "b", "brand": "acme"},
        {"title": "lamp", "body": "couch 🛋", "brand": "couch", "bare": "ice box"},
    ]
    mappings = dict.fromkeys(("title", "body", "brand"), TEXT) | {
        "tenant": {"type": "keyword"},
        "bare": TEXT | {"index_options": "freqs"},
        "parts": {"type": "nested", "properties": {"name": TEXT}},
    }
    synonyms = [("sofa", "couch"), ("fridge", "ice box")]
    return make_searcher(documents, synonyms, mappings=mappings, fields=("title", "body", "bare", "parts.*"))


@pytest.fixture(scope="module")
def wordnet_searcher(engine, make_index, expander):
    texts = ["baseball equipment and a ball", "baseball league innings game", "softball ball", "ball"]
    documents = {n: {"body": text, "kind": "a", "parts": [{"name": text}]} for n, text in enumerate(texts, 1)}
    mappings = {"body": TEXT, "kind": {"type": "keyword"}, "parts": {"type": "nested"}}
    return Searcher(engine, make_index(documents, mappings), expander)


def test_names_cover_the_new_hits(searcher):
    hits = searcher.search({"query": build_match("green sofa", "title", operator="and", _name="mine")})[
        "hits"
    ]["hits"]
    assert [hit["matched_queries"] for hit in hits] == [["mine"], ["mine"]]


def test_boosts_order_the_new_hits(searcher):
    for fields, order in ((["title^5", "body"], [1, 3, 2, 4]), (["title", "body^5"], [1, 2, 4, 3])):
        assert list(searcher.get_hit_scores({"multi_match": {"query": "sofa", "fields": fields}})) == order
    either = {"bool": {"should": [build_match("sofa", "title", boost=5), build_match("sofa")]}}
    assert list(searcher.get_hit_scores(either)) == [1, 3, 2, 4]


def test_a_typo_and_an_alternative_meet_one_and(searcher):
    assert searcher.get_hit_ids(build_match("grean sofa", operator="and", fuzziness="AUTO")) == {2}
    assert searcher.get_hit_ids(build_match("grean sofa", operator="and")) == set()


def test_the_callers_analyzer_applies(searcher):
    assert searcher.get_hit_ids(build_match("the green sofa", operator="and", analyzer="stop")) == {2}
    assert searcher.get_hit_ids(build_match("the green sofa", operator="and")) == set()


def test_a_count_of_two_needs_only_the_one_word_that_is_left(searcher):
    assert searcher.get_hit_ids(build_match("the sofa", minimum_should_match=2, analyzer="stop")) == {2, 4}


def test_an_emoji_counts_as_a_word(searcher):
    assert searcher.get_hit_ids(build_match("sofa 🛋", operator="and")) == {4}


def test_a_typed_word_may_be_met_in_a_field_that_is_not_expanded(searcher):
    query = {"query": "acme sofa", "fields": ["title", "brand"], "operator": "and"}
    assert searcher.get_hit_ids({"multi_match": query | {"type": "cross_fields"}}) == {3}
    assert (
        searcher.get_hit_ids({"multi_match": query | {"query": "lamp sofa", "type": "cross_fields"}}) == set()
    )
    assert searcher.get_hit_ids({"multi_match": query}) == set()


def test_a_phrase_does_not_fail_on_a_field_without_positions(searcher):
    assert (
        searcher.get_hit_ids(build_match("fridge", "bare"))
        == searcher.get_hit_ids(build_match("a fridge", "bare", operator="and"))
        == set()
    )


def test_inner_hits_hold_the_alternatives_and_the_average_keeps_its_value(searcher):
    query = {"nested": {"path": "parts", "query": build_match("sofa", "parts.name"), "inner_hits": {}}}
    response = searcher.search({"query": query})
    assert [len(hit["inner_hits"]["parts"]["hits"]["hits"]) for hit in response["hits"]["hits"]] == [2, 1]
    assert get_scores(response)[1] == searcher.get_hit_scores(query, mode="off")[1]


def test_parents_and_children(engine, make_index, searcher):
    join = {"type": "join", "relations": {"shop": "item"}}
    index = make_index({1: {"body": "couch store", "role": "shop"}}, {"body": TEXT, "role": join})
    child = {"body": "couch", "role": {"name": "item", "parent": "1"}}
    engine.request("PUT", f"/{index}/_doc/2", child, {"routing": "1", "refresh": True})
    join_searcher = Searcher(engine, index, searcher.expander)
    assert join_searcher.get_hit_ids({"has_child": {"type": "item", "query": build_match("sofa")}}) == {1}
    assert join_searcher.get_hit_ids(
        {"has_parent": {"parent_type": "shop", "query": build_match("sofa")}}
    ) == {2}


@pytest.mark.parametrize("highlighter", ["unified", "plain"])
def test_alternatives_are_marked_under_and(searcher, highlighter):
    highlight = {"fields": {"body": {"type": highlighter}}, **HIGHLIGHT_TAGS}
    (hit,) = searcher.search({"query": build_match("green sofa", operator="and"), "highlight": highlight})[
        "hits"
    ]["hits"]
    assert hit["highlight"]["body"] == ["[green] [couch]"]


def test_no_highlighter_marks_context(wordnet_searcher):
    def build_highlight(field):
        return {"highlight": {"fields": {field: {}}, **HIGHLIGHT_TAGS}}

    nested = {
        "path": "parts",
        "query": build_match("baseball", "parts.name"),
        "inner_hits": build_highlight("parts.name"),
    }
    body = {
        "query": {"bool": {"must": [build_match("baseball"), {"nested": nested}]}},
        "collapse": {"field": "kind", "inner_hits": {"name": "same", "size": 1, **build_highlight("body")}},
        "aggs": {
            "all": {"terms": {"field": "kind"}, "aggs": {"best": {"top_hits": build_highlight("body")}}}
        },
        **build_highlight("body"),
    }
    (expansion,) = wordnet_searcher.plan_rewrite(body, senses={"baseball": "ball"}).expansions
    assert {a.text for a in expansion.additions if a.role == "context"} & {"ball", "equipment"}
    response = wordnet_searcher.search(body, senses={"baseball": "ball"})
    (hit,) = response["hits"]["hits"]
    containers = [{"hits": {"hits": [hit]}}, response["aggregations"]["all"]["buckets"][0]["best"]]
    without_collapse = wordnet_searcher.search({"query": body["query"]}, senses={"baseball": "ball"})
    containers += [hit["inner_hits"]["same"], without_collapse["hits"]["hits"][0]["inner_hits"]["parts"]]
    for container in containers:
        (marked,) = container["hits"]["hits"][0]["highlight"].values()
        assert marked == ["[baseball] equipment and a ball"]


def test_context_adds_no_hit_and_strict_drops_those_without_a_sense_indicator(wordnet_searcher):
    ball = {"senses": {"baseball": "ball"}}
    assert {1, 2} <= wordnet_searcher.get_hit_ids(build_match("baseball"), **ball) <= {1, 2, 3}
    assert {1} <= wordnet_searcher.get_hit_ids(build_match("baseball"), strict=True, **ball) <= {1, 3}


def test_no_shape_passes_the_engines_clause_limit(engine, make_index, expander):
    text = "a baseball player and a bird of prey watch the fast red car by a big hot dog stand near the bank"
    documents = [{f"f{n}": f"{text} automobile softball raptor" for n in range(14)}] * 3
    index = make_index(documents, {f"f{n}": TEXT for n in range(14)})
    searcher = Searcher(engine, index, expander)
    match_options = [{}, {"operator": "and"}, {"minimum_should_match": "75%"}, {"type": "cross_fields"}]
    queries = [{"multi_match": {"query": text, **parameters}} for parameters in match_options]
    queries += [{"query_string": {"query": f"{text} -lamp"}}, {"simple_query_string": {"query": text}}]
    for has_profile in (False, True):
        if has_profile:
            tune_index(engine, index, home=expander.lexicon.path.parent, fields=["f*"])
        for query, senses in product(queries, ({}, {"baseball": "ball"})):
            assert searcher.get_hit_ids(query, mode="broad", senses=senses) == {0, 1, 2}
    strict = {"mode": "precise", "senses": {"baseball": "ball"}, "strict": True}
    assert "function_score" in str(
        searcher.rewrite({"query": {"multi_match": {"query": "baseball"}}}, **strict)
    )
    assert not searcher.search({"query": {"multi_match": {"query": "baseball"}}}, **strict)["_shards"][
        "failed"
    ]


def test_the_grammar_of_a_query_in_another_language_does_not_count(engine, make_index, tmp_path):
    home = build_tiny_lexicon(tmp_path, translations={"es": [("perro", "dog"), ("blanco", "white")]})
    index = make_index({1: {"body": "white dog"}, 2: {"body": "black dog"}}, {"body": TEXT})
    searcher = Searcher(engine, index, Expander.load(home))
    for query in (
        build_match("el perro blanco", operator="and"),
        build_match("el perro blanco", minimum_should_match="100%"),
        {"query_string": {"query": "el perro blanco -gato", "default_operator": "and"}},
    ):
        assert searcher.get_hit_ids(query, from_language="es", to_language="en") == {1}
