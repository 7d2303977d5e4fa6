"""Faults that people have reported against other expansion tools."""

import shutil

import pytest
from elasticsearch.dsl import Q

from expander import Expander
from expander.storage.home import get_lexicon_path
from expander.tuner import tune_index
from tests.support.searches import Searcher, build_match

SOFA = ("sofa", "couch")
ENGLISH = {"body": {"type": "text", "analyzer": "english"}}


def test_minimum_should_match_counts_typed_words(make_searcher):
    searcher = make_searcher(["green sofa", "green couch", "sofa couch", "green lamp"], [SOFA])
    for minimum in ("100%", 2, "3<90%"):
        assert searcher.get_hit_ids(build_match("green sofa", minimum_should_match=minimum)) == {1, 2}
    assert searcher.get_hit_ids(build_match("sofa", minimum_should_match="100%")) == {1, 2, 3}


def test_and_with_a_synonym_of_several_words(make_searcher):
    searcher = make_searcher(
        ["small fridge", "small ice box", "small box", "ice box"], [("fridge", "ice box")]
    )
    assert searcher.get_hit_ids(build_match("small fridge", operator="and")) == {1, 2}
    assert searcher.get_hit_ids(build_match("small ice box", operator="and")) == {1, 2}


def test_a_synonym_of_several_words_is_a_phrase_and_only_that_is_marked(make_searcher):
    searcher = make_searcher(
        ["a hot dog on a hot day", "dog in hot weather", "dog hot"], [("frankfurter", "hot dog")]
    )
    assert searcher.get_hit_ids({"match": {"body": "frankfurter"}}) == {1}
    assert (
        searcher.get_highlights(build_match("frankfurter"))[1].replace("] [", " ")
        == "a [hot dog] on a hot day"
    )


def test_a_stop_word_inside_a_synonym(make_searcher):
    documents = ["a bird of prey circled", "prey fled the bird", "raptor"]
    searcher = make_searcher(documents, [("raptor", "bird of prey")], mappings=ENGLISH)
    assert searcher.get_hit_ids(build_match("raptor")) == {1, 3}
    assert searcher.get_hit_ids(build_match("bird of prey", operator="and")) == {1, 2, 3}


def test_a_synonym_that_the_analyzer_erases(make_searcher):
    searcher = make_searcher(
        ["one inch nail", "nail in wood", "paint"], [("inch", "in"), ("inch", "″")], mappings=ENGLISH
    )
    assert searcher.get_hit_ids(build_match("inch", zero_terms_query="all")) == {1}


def test_a_typo_still_matches_by_fuzziness(make_searcher):
    searcher = make_searcher(["trousers", "slacks"], [("trousers", "slacks")])
    assert next(iter(searcher.get_hit_scores(build_match("trousres", fuzziness="AUTO")))) == 1
    assert searcher.get_hit_ids(build_match("trousres")) == set()


def test_quoted_text_is_left_alone(make_searcher):
    documents = ["cheap sofa bed", "cheap couch bed", "inexpensive sofa bed"]
    searcher = make_searcher(documents, [SOFA, ("cheap", "inexpensive")])
    for kind in ("simple_query_string", "query_string"):
        assert searcher.get_hit_ids(
            {kind: {"query": 'cheap "sofa bed"', "fields": ["body"], "default_operator": "and"}}
        ) == {1, 3}
    assert searcher.get_hit_ids({"match_phrase": {"body": "sofa bed"}}) == {1, 3}


def test_exclusions_stay_literal(make_searcher):
    searcher = make_searcher(["couch", "couch rug", "sofa carpet"], [SOFA, ("rug", "carpet")])
    for text in ("sofa NOT rug", "sofa -rug", "sofa AND !(rug OR mat)"):
        assert searcher.get_hit_ids({"query_string": {"query": text, "default_field": "body"}}) == {1, 3}
    assert searcher.get_hit_ids(
        {"simple_query_string": {"query": "sofa -rug", "default_operator": "and"}}
    ) == {1, 3}
    assert searcher.get_hit_ids({"bool": {"must": build_match("sofa"), "must_not": build_match("rug")}}) == {
        1,
        3,
    }


def test_inflected_words_get_inflected_synonyms(make_searcher):
    searcher = make_searcher(["couches", "couch", "kids", "kid"], [SOFA, ("child", "kid")])
    assert searcher.get_hit_ids(build_match("sofas")) == {1, 2}
    assert searcher.get_hit_ids(build_match("children")) == {3, 4}


@pytest.mark.parametrize(
    ("acronym", "name"),
    [("IT", "information technology"), ("US", "United States"), ("WHO", "World Health Organization")],
)
def test_acronyms_are_not_function_words(make_searcher, acronym, name):
    searcher = make_searcher([f"{name} manager", f"fix {acronym.lower()} today"], [(acronym, name)])
    assert 1 in searcher.get_hit_ids(build_match(f"{acronym} jobs"))
    assert searcher.get_hit_ids(build_match(f"fix {acronym.lower()}")) == {2}
    assert searcher.get_hit_ids(build_match(name.lower())) == {1}


def test_hyphenated_words_and_product_codes(make_searcher):
    documents = [{"body": text, "code": text} for text in ("CAT-12-XL", "feline dozen", "tee")]
    mappings = {"body": {"type": "text"}, "code": {"type": "keyword"}}
    synonyms = [("t-shirt", "tee"), ("cat", "feline"), ("12", "dozen")]
    searcher = make_searcher(documents, synonyms, mappings=mappings, fields=["*"])
    assert searcher.get_hit_ids(build_match("CAT-12-XL")) == {1}
    assert searcher.get_hit_ids(build_match("t-shirt")) == {3}
    assert (
        searcher.get_hit_ids(build_match("t-shirt", "code"))
        == searcher.get_hit_ids({"term": {"body": "t-shirt"}})
        == set()
    )


def test_a_rare_synonym_ranks_below_the_typed_word(make_searcher):
    searcher = make_searcher(
        ["sofa sale"] * 50 + ["davenport sale"] + ["lamp sale"] * 49, [("sofa", "davenport")]
    )
    assert list(searcher.get_hit_scores(build_match("sofa"))) == list(range(1, 52))


def test_weights_are_graded(make_searcher):
    documents = ["viola case", "fiddle case", "violin case", "drum case"]
    searcher = make_searcher(documents, [("violin", "fiddle")], [("violin", "viola")])
    scores = searcher.get_hit_scores(build_match("violin"))
    assert list(scores) == [3, 2, 1]
    assert scores[3] > scores[2] > scores[1] > 0
    assert searcher.get_hit_ids(build_match("violin"), mode="precise") == {2, 3}


def test_a_wrong_meaning_can_be_seen_and_undone(make_searcher):
    searcher = make_searcher(["crane", "derrick", "heron"], [("crane", "derrick"), ("crane", "heron")])
    (expansion,) = searcher.plan_rewrite({"query": build_match("crane")}, mode="broad").expansions
    assert {"derrick", "heron"} <= {addition.text for addition in expansion.additions}
    assert len(expansion.words[0].senses) == 2
    assert searcher.get_hit_ids(build_match("crane"), senses={"crane": "crane.n.01"}) == {1, 2}
    assert searcher.get_hit_ids(build_match("crane"), mode="off") == {1}


def test_the_clause_budget_counts_wildcard_fields(make_searcher):
    words = ["big", "fast", "red", "car", "cheap", "sale"]
    synonyms = [(word, *(f"{word}{a}{b}" for a in "bcdfg" for b in "klmnpt")) for word in words]
    mappings = {f"f{number}": {"type": "text"} for number in range(20)}
    documents = [{f"f{n}": word} for n, word in enumerate(words)] + [dict.fromkeys(mappings, "nothing")]
    searcher = make_searcher(documents, synonyms, mappings=mappings, fields=["f*"])
    body = {"query": {"multi_match": {"query": " ".join(words), "fields": ["f*"]}}}
    plan = searcher.plan_rewrite(body, mode="broad")
    assert plan.dropped and "dropped" in " ".join(plan.notes)
    assert plan.body == searcher.rewrite(body, mode="broad")
    assert all(word.additions for word in plan.expansions[0].words)
    assert searcher.get_hit_ids(body["query"], mode="broad") == {1, 2, 3, 4, 5, 6}
    (numbers,) = searcher.plan_rewrite({"query": build_match("volume 1 2 3 4", "f0")}).expansions
    assert not numbers.additions


def test_the_full_wordnet_needs_no_change_to_the_index(engine, make_index, expander):
    analyzer = {"tokenizer": "standard", "filter": ["lowercase", "stop", "shingle"]}
    documents = {1: {"body": "automobile"}, 2: {"body": "banana"}}
    mappings = {"body": {"type": "text", "analyzer": "shingled"}}
    index = make_index(documents, mappings, {"analysis": {"analyzer": {"shingled": analyzer}}})
    assert Searcher(engine, index, expander).get_hit_ids(build_match("car")) == {1}


def test_an_existing_multi_match_works_with_standard_queries(make_searcher):
    searcher = make_searcher([{"title": "couch"}], [SOFA])
    query = {
        "multi_match": {
            "query": "sofa",
            "fields": ["title^5", "body"],
            "type": "most_fields",
            "operator": "and",
        }
    }
    assert searcher.get_hit_ids(query) == {1}
    rewritten = searcher.rewrite({"query": query})["query"]
    assert Q(rewritten).to_dict() == rewritten


FURNITURE = ["leather sofa", "velvet couch", "Dining table", "Oak desk", "Step ladder", "Chain saw chaps"]
FURNITURE += [
    f"{color} {item} for the home" for color in ("red", "soft", "tall") for item in ("lamp", "rug", "vase")
]


@pytest.fixture(scope="module")
def tuned_searcher(engine, make_index, home, tmp_path_factory):
    edge = {"type": "text", "analyzer": "grams", "search_analyzer": "standard"}
    mappings = {
        "name": {"type": "text", "copy_to": "search", "fields": {"edge": edge}},
        "sku": {"type": "keyword", "copy_to": "search"},
        "search": {"type": "text"},
    }
    analysis = {
        "analyzer": {"grams": {"tokenizer": "grams", "filter": ["lowercase"]}},
        "tokenizer": {"grams": {"type": "edge_ngram", "max_gram": 10, "token_chars": ["letter"]}},
    }
    documents = {n: {"name": name, "sku": f"AB-{n}", "price": n} for n, name in enumerate(FURNITURE, 1)}
    index = make_index(documents, mappings, {"analysis": analysis})
    tuned_home = tmp_path_factory.mktemp("tuned")
    shutil.copyfile(get_lexicon_path(home), get_lexicon_path(tuned_home))
    tune_index(engine, index, home=tuned_home)
    return Searcher(engine, index, Expander.load(tuned_home))


def test_the_search_text_is_repeated_in_a_filter(tuned_searcher):
    repeated = {"query": "velvet sofa", "fields": ["search"], "minimum_should_match": "100%"}
    scoring = {"query": "velvet sofa", "fields": ["search", "name^5"], "minimum_should_match": 1}
    assert tuned_searcher.get_hit_ids(
        {"bool": {"filter": {"multi_match": repeated}, "must": {"multi_match": scoring}}}
    ) == {2}


def test_a_count_equals_the_total_of_a_sorted_list(tuned_searcher):
    bodies = [
        {"query": build_match("table", "name")} | variant for variant in ({"size": 0}, {"sort": "price"})
    ]
    count, sorted_total = (tuned_searcher.search(body)["hits"]["total"]["value"] for body in bodies)
    assert count == sorted_total > 0


def test_a_query_that_is_still_being_typed(tuned_searcher):
    assert tuned_searcher.get_hit_ids({"multi_match": {"query": "lad", "fields": ["name", "name.edge"]}}) == {
        5
    }
