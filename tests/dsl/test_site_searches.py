"""Searches that real sites send: repeated filters, prefix fields, several languages and score fusion."""

import pytest

from expander.dsl import Fields, rewrite_body
from expander.expansion.model import Expansion
from tests.dsl.static_expansion import StaticSearcher
from tests.support.searches import build_match, get_scores

TEXT = {"type": "text"}
ALTERNATIVES = {"sofa": ["couch"], "lad": ["chaps"]}


@pytest.fixture(scope="module")
def index(make_index):
    names = [
        "leather sofa",
        "velvet couch",
        "Step ladder",
        "Chain saw chaps",
        "big sofa bed for guests",
        "velvet bench",
    ]
    tenants = ["sofa", "couch", "a", "a", "a", "a"]
    documents = {
        number: {"name": name, "tenant": tenants[number - 1]} for number, name in enumerate(names, 1)
    }
    multi_fields = {
        "start": TEXT | {"analyzer": "grams", "search_analyzer": "standard"},
        "typed": {"type": "search_as_you_type"},
    }
    analysis = {
        "analyzer": {"grams": {"tokenizer": "standard", "filter": ["lowercase", "front"]}},
        "filter": {"front": {"type": "edge_ngram", "min_gram": 2, "max_gram": 10}},
    }
    mappings = {"name": TEXT | {"copy_to": ["search", "suggest"]}, "search": TEXT, "tenant": TEXT}
    mappings["name"]["fields"] = {"start": multi_fields["start"]}
    return make_index(documents, mappings | {"suggest": multi_fields["typed"]}, {"analysis": analysis})


@pytest.fixture(scope="module")
def searcher(engine, index):
    return StaticSearcher(engine, index, ALTERNATIVES, {"sofa": ["bench"]}, patterns=("name", "search"))


def build_multi_match(text, fields, **parameters):
    return {"multi_match": {"query": text, "fields": fields, **parameters}}


SCORING = build_multi_match("velvet sofa", ["search", "name^5"], minimum_should_match=1)
REPEATED = build_multi_match("velvet sofa", ["search"], minimum_should_match="100%")


@pytest.mark.parametrize("scored", [False, True])
@pytest.mark.parametrize(
    "query",
    [
        {"bool": {"filter": REPEATED, "must": SCORING}},
        {"bool": {"filter": [{"bool": {"must": [REPEATED]}}], "must": {"bool": {"should": [SCORING]}}}},
        {"bool": {"must": {"bool": {"filter": [REPEATED, {"match_all": {}}], "must": SCORING}}}},
    ],
)
def test_a_filter_that_repeats_the_scoring_text_is_widened(engine, index, query, scored):
    searcher = StaticSearcher(
        engine, index, ALTERNATIVES, {"sofa": ["bench"]}, scored=scored, patterns=["search"]
    )
    assert list(searcher.get_scores(query)) == [2, 6]
    assert searcher.get_hit_ids(query, sort="_doc") == {2}


@pytest.mark.parametrize("patterns", [("name", "search"), ("*",), None])
@pytest.mark.parametrize(
    "restriction",
    [
        {"filter": build_match("sofa", "tenant")},
        {"filter": {"bool": {"must_not": build_match("sofa", "name")}}},
        {"must_not": build_match("sofa", "name")},
        {"filter": build_match("leather sofa", "name")},
        {"filter": {"match_phrase": {"name": "sofa"}}},
    ],
)
def test_no_other_filter_is_widened(engine, index, patterns, restriction):
    searcher = StaticSearcher(engine, index, ALTERNATIVES, patterns=patterns)
    rewrite = searcher.rewrite({"query": {"bool": {"must": build_match("sofa", "name"), **restriction}}})
    assert rewrite.changed
    assert restriction.items() <= rewrite.body["query"]["bool"].items()


@pytest.mark.parametrize("prefix_field", ["name.start", "name.*", "suggest", "suggest._2gram"])
def test_the_last_word_over_a_prefix_field_is_unfinished(searcher, prefix_field):
    assert 4 not in searcher.get_hit_ids(build_multi_match("lad", ["name", prefix_field]))
    assert 4 in searcher.get_hit_ids(build_multi_match("lad ", ["name", prefix_field]))
    assert searcher.get_hit_ids(build_multi_match("sofa lad", ["name", prefix_field])) >= {1, 2}


def test_a_prefix_clause_makes_the_same_text_unfinished_in_other_clauses(searcher):
    assert searcher.get_hit_ids(build_match("lad", "name")) == {4}
    for prefix_clause in (
        build_match("lad", "name.start"),
        {"match_phrase_prefix": {"name": "lad"}},
        build_multi_match("lad", ["suggest"], type="bool_prefix"),
    ):
        assert searcher.get_hit_ids({"bool": {"should": [build_match("lad", "name"), prefix_clause]}}) == {3}


def list_text_queries(fields, query):
    text_queries = []

    def expand(text_query):
        text_queries.append(text_query)
        return Expansion(text_query.text, "balanced", "en", ())

    rewrite_body({"query": query}, fields, expand, max_clauses=900)
    return text_queries


def test_the_sources_of_a_copy_target_are_its_origins(searcher):
    assert searcher.fields.list_source_paths("search") == ("search", "name")
    assert searcher.fields.list_source_paths("name.start") == ("name",)


def test_without_mappings_a_multi_field_name_shows_a_prefix_field():
    for name, skip in (("name.edge", ((4, 7, "unfinished"),)), ("name.knowledge", ())):
        (query,) = list_text_queries(Fields(["name"]), build_multi_match("red lad", ["name", name]))
        assert query.skip == skip


def test_distinct_texts_share_the_work_of_expanding():
    query = {"bool": {"should": [build_match(text, "name") for text in ("red sofa", "lamp", "red sofa")]}}
    assert [query.work_share for query in list_text_queries(Fields(["name"]), query)] == [0.5, 0.5]


def test_each_field_has_the_language_of_its_analyzer_or_of_the_profile():
    german = TEXT | {"analyzer": "german"}
    properties = {
        "title": TEXT,
        "titulo": TEXT,
        "titel": TEXT | {"fields": {"stem": german}},
        "title_de": german,
    }
    fields = Fields(
        ["*"], {"shop": {"mappings": {"properties": properties}}}, {"title": "en", "titulo": "es"}
    )
    assert fields.list_expandable_fields() == {
        "title": "en",
        "titulo": "es",
        "titel": "de",
        "titel.stem": "de",
        "title_de": "de",
    }
    queries = list_text_queries(fields, build_multi_match("sofa", ["title", "titulo", "title_de"]))
    assert [(query.language, query.stemmed) for query in queries] == [
        ("en", False),
        ("es", False),
        ("de", True),
    ]


def compute_linear_scores(searcher, parameters):
    """Apply the formula of Elasticsearch's `linear` retriever with `minmax`, which the test engine lacks."""
    fused = {}
    for entry in parameters["retrievers"]:
        scores = get_scores(searcher.engine.search(searcher.index, entry["retriever"]["standard"]))
        low, high = min(scores.values()), max(scores.values())
        for number, score in scores.items():
            fused[number] = fused.get(number, 0) + entry.get("weight", 1) * (score - low) / (high - low)
    return fused


@pytest.mark.parametrize(("outer", "inner"), [({}, {"normalizer": "minmax"}), ({"normalizer": "minmax"}, {})])
def test_min_max_normalization_keeps_the_scores_of_plain_hits(searcher, outer, inner):
    entry = {"retriever": {"standard": {"query": build_match("sofa", "name")}}, **inner}
    rewritten = searcher.rewrite({"retriever": {"linear": {"retrievers": [entry], **outer}}}).body
    fused = compute_linear_scores(searcher, rewritten["retriever"]["linear"])
    assert fused == pytest.approx({1: 1, 5: 0, 2: 0}, abs=1e-6)
    assert fused[1] > fused[5] > fused[2]


def test_a_hybrid_query_gets_only_scored_additions(engine, index, searcher):
    neighbors = {"neural": {"vector": {"query_text": "sofa"}}}
    body = {"query": {"hybrid": {"queries": [build_match("sofa", "name"), neighbors], "filter": REPEATED}}}
    rewrite = searcher.rewrite(body)
    assert rewrite.body is body
    assert "expander tune" in rewrite.notes[0]
    tuned = StaticSearcher(engine, index, ALTERNATIVES, {"sofa": ["bench"]}, scored=True)
    hybrid = tuned.rewrite(body).body["query"]["hybrid"]
    assert (hybrid["queries"][1], hybrid["filter"]) == (neighbors, REPEATED)
    scores = get_scores(engine.search(index, {"query": hybrid["queries"][0]}))
    assert scores.keys() == {1, 2, 5}
    assert min(scores.values()) > 0.01
