"""Seeded property tests of the promises, on generated documents and requests, with a profile and without."""

import copy
import random
from itertools import product

import pytest
from elasticsearch.dsl import Q

from expander import Expander
from expander.dsl.queries import MAX_TRAILING_SCORE
from expander.tuner import tune_index
from tests.dsl.random_searches import (
    ALTERNATIVES,
    DOCUMENTS,
    EXPANDED_FIELDS,
    MAPPINGS,
    SIBLINGS,
    SYNONYMS,
    TYPED_WORDS,
    generate_query,
)
from tests.support.searches import build_match, get_scores


@pytest.fixture(scope="module", params=["no profile", "profile"])
def searcher(request, make_searcher):
    searcher = make_searcher(DOCUMENTS, SYNONYMS, SIBLINGS, mappings=MAPPINGS, fields=EXPANDED_FIELDS)
    if request.param == "profile":
        tune_searcher(searcher)
    searcher.has_profile = request.param == "profile"
    return searcher


def tune_searcher(searcher):
    """Tune without the encoder, whose evidence would reject synonyms in these random documents."""
    home = searcher.expander.lexicon.path.parent
    tune_index(searcher.engine, searcher.index, home=home, fields=["title", "body"], model="none")
    searcher.expander = Expander.load(home, fields=searcher.expander.fields, model="none")
    assert searcher.expander.resolve_scope(searcher.index).profile


def compare_scores(searcher, queries, **options):
    """Return each query with its plain and its expanded scores."""
    bodies = [{"query": query, "size": len(DOCUMENTS), "_source": False} for query in queries]
    originals = copy.deepcopy(bodies)
    rewritten = [searcher.rewrite(body, **options) for body in bodies]
    assert bodies == originals
    for body in rewritten:
        Q(body["query"])
    plain, expanded = (searcher.engine.msearch(searcher.index, batch) for batch in (bodies, rewritten))
    results = zip(queries, plain, expanded, strict=True)
    return [(query, get_scores(p), get_scores(e)) for query, p, e in results if "error" not in p]


def test_no_request_fails_or_loses_a_hit(searcher):
    rng = random.Random(2)
    results = compare_scores(searcher, [generate_query(rng, rng.randint(0, 3)) for _ in range(200)])
    for query, plain, expanded in results:
        assert plain.keys() <= expanded.keys(), query
        if not searcher.has_profile:
            assert {document_id: expanded[document_id] for document_id in plain} == pytest.approx(
                plain, rel=1e-5, abs=1e-6
            ), query
    assert sum(len(expanded) > len(plain) for _, plain, expanded in results) > 50


def test_counts_facets_and_sorted_lists_match_the_same_documents(searcher):
    rng = random.Random(8)
    variants = [{}, {"sort": "price"}, {"aggs": {"tags": {"terms": {"field": "tag"}}}}, {"size": 0}]
    queries = [build_match("violin", "title"), build_match("violin lamp", operator="and")]
    trailing_counts = []
    for query in queries + [generate_query(rng, rng.randint(0, 2)) for _ in range(40)]:
        bodies = [
            {"query": query, "size": len(DOCUMENTS), "_source": False} | variant for variant in variants
        ]
        plain, *responses = searcher.engine.msearch(
            searcher.index, [bodies[0], *map(searcher.rewrite, bodies)]
        )
        if "error" in plain:
            continue
        ranked, by_price, faceted, _ = map(get_scores, responses)
        assert by_price.keys() == faceted.keys() <= ranked.keys(), query
        assert responses[3]["hits"]["total"]["value"] == len(faceted), query
        assert all(ranked[number] < MAX_TRAILING_SCORE for number in ranked.keys() - faceted.keys()), query
        trailing_counts.append(len(ranked) - len(faceted))
    assert all(trailing_counts[:2])


def test_a_query_string_as_people_mistype_it_fails_no_more_than_it_did(searcher):
    rng = random.Random(6)
    tokens = [*'()"\\+-|~*^:/<!2.,&', " ", " ", " ", " AND ", " OR ", "NOT ", "title:", "the", "é"]
    tokens += ["sofa", " sofa ", " sofa ", " ice box ", " bird of prey "]
    queries = [
        {kind: {"query": "".join(rng.choices(tokens, k=rng.randint(2, 7))), "default_operator": operator}}
        for kind, operator, _ in product(("query_string", "simple_query_string"), ("or", "and"), range(80))
    ]
    results = compare_scores(searcher, queries)
    assert all(plain.keys() <= expanded.keys() for _, plain, expanded in results)
    assert sum(len(expanded) > len(plain) for _, plain, expanded in results) > 30


def contains_alternative(text, word):
    return any(f" {form} " in f" {text} " for form in (word, *ALTERNATIVES.get(word, ())))


def test_and_and_minimum_should_match_count_typed_words(searcher):
    rng = random.Random(3)
    queries, expected = [], []
    shapes = [
        ("match", {}, [["title"]]),
        ("match", {}, [["body"]]),
        ("multi_match", {"type": "best_fields"}, [["title"], ["body"]]),
        ("multi_match", {"type": "most_fields"}, [["title"], ["body"]]),
        ("multi_match", {"type": "cross_fields"}, [["title"], ["body"]]),
        ("multi_match", {"type": "cross_fields", "analyzer": "english"}, [["body"]]),
        ("query_string", {}, [["title"], ["body"]]),
        ("simple_query_string", {}, [["title", "body"]]),
    ]
    for (kind, parameters, field_groups), _ in product(shapes, range(10)):
        words = rng.sample(TYPED_WORDS, rng.randint(2, 4))
        min_count = rng.randint(1, len(words))
        operator = "default_operator" if "string" in kind else "operator"
        match_options = {operator: "and"} if min_count == len(words) else {"minimum_should_match": min_count}
        # The engine drops this word from `body`, and it must not count there.
        text = " ".join(["the", *words] if field_groups == [["body"]] else words)
        names = [name for field_group in field_groups for name in field_group]
        clause = {kind: {"query": text, "fields": names, **parameters, **match_options}}
        queries.append(build_match(text, names[0], **match_options) if kind == "match" else clause)
        expected.append(
            {
                document_id
                for document_id, doc in enumerate(DOCUMENTS, 1)
                for field_group in field_groups
                if sum(any(contains_alternative(doc[name], word) for name in field_group) for word in words)
                >= min_count
            }
        )
    for (query, plain, expanded), ids in zip(compare_scores(searcher, queries), expected, strict=True):
        # A `query_string` over several fields ignores its minimum.
        assert expanded.keys() == ids | plain.keys(), query


def test_filters_exclusions_and_other_fields_are_never_widened(searcher):
    rng = random.Random(4)
    for _ in range(30):
        restriction = generate_query(rng, 2)
        for query in (
            {"bool": {"filter": restriction}},
            {"bool": {"must_not": [restriction]}},
            {"constant_score": {"filter": restriction}},
        ):
            body = {"query": query, "post_filter": restriction, "aggs": {"some": {"filter": restriction}}}
            assert searcher.rewrite(body) is body
    kinds = ("multi_match", "query_string", "simple_query_string")
    cases = list(product(kinds, ALTERNATIVES, (["title", "owner", "tag"], ["t*", "o*"])))
    results = compare_scores(
        searcher, [{kind: {"query": word, "fields": fields}} for kind, word, fields in cases]
    )
    for (_, word, _), (query, plain, expanded) in zip(cases, results, strict=True):
        in_title = {
            document_id
            for document_id, doc in enumerate(DOCUMENTS, 1)
            if contains_alternative(doc["title"], word)
        }
        assert expanded.keys() == plain.keys() | in_title, query


def test_operators_mean_what_they_meant(searcher):
    """With the synonym written over in the documents, the plain query finds what the expanded one does."""
    rng = random.Random(5)
    words = ["sofa", "green", "lamp", "ice", "box"]

    def generate_expression(simple, depth=1):
        operands = []
        for _ in range(rng.randint(2, 3)):
            negated = rng.choice([f"-{rng.choice(words[1:])}", f'"{rng.choice(words[1:])} box"'])
            inner = f"({generate_expression(simple, 0)})" if depth else "sofa"
            operands.append(rng.choice([rng.choice(words), "sofa", negated, inner]))
        separators = [" ", " + ", " | "] if simple else [" ", " AND ", " OR "]
        return operands[0] + "".join(rng.choice(separators) + operand for operand in operands[1:])

    queries, explicit_queries = [], []
    for simple, operator, _ in product((True, False), ("or", "and"), range(20)):
        kind, text = "simple_query_string" if simple else "query_string", generate_expression(simple)
        parameters = {"fields": ["title"], "default_operator": operator}
        queries.append({kind: {"query": text, **parameters}})
        disjunction = "(sofa | couch)" if simple else "(sofa OR couch)"
        explicit_queries.append({kind: {"query": text.replace("sofa", disjunction), **parameters}})
    comparable = [number for number, query in enumerate(queries) if "ice box" not in str(query)]
    expected = compare_scores(searcher, [explicit_queries[number] for number in comparable], mode="off")
    for (query, _, expanded), (_, ids, _) in zip(
        compare_scores(searcher, [queries[n] for n in comparable]), expected, strict=True
    ):
        assert expanded.keys() == ids.keys(), query


@pytest.mark.parametrize("has_profile", [False, True])
@pytest.mark.parametrize("counts", [(2, 2, 2), (40, 2, 2), (2, 30, 10)])
def test_typed_words_outrank_equivalents_and_these_outrank_related_words(make_searcher, has_profile, counts):
    texts = ["violin case", "fiddle case", "viola case", "fiddle viola", "fiddle lamp"]
    texts += [
        f"{w} box" for w, n in zip(("violin", "fiddle", "viola"), counts, strict=True) for _ in range(n)
    ]
    docs = [{"title": text, "body": text, "tag": "new"} for text in texts + ["green lamp"] * 40]
    searcher = make_searcher(docs, SYNONYMS, SIBLINGS, mappings=MAPPINGS | {"body": {"type": "text"}})
    if has_profile:
        tune_searcher(searcher)
    # Without a profile, `fiddle case` is a plain hit for `violin case`, and keeps its score.
    two_fields = {"query": "violin case", "fields": ["title^3", "body"]}
    counted = two_fields if has_profile else two_fields | {"operator": "and"}
    for query in (
        build_match("violin"),
        build_match("violin case", operator="and"),
        build_match("violin case", minimum_should_match=2, fuzziness=1),
        *(
            {"multi_match": counted | {"type": kind}}
            for kind in ("best_fields", "most_fields", "cross_fields")
        ),
        {"combined_fields": counted}
        if searcher.engine.describe_version().split()[1][:2] != "2."
        else build_match("violin"),
        {"query_string": two_fields | {"query": "violin^0.2 AND case -lamp"}},
        {"simple_query_string": two_fields | {"default_operator": "and"}},
        {"bool": {"must": [build_match("violin"), {"term": {"tag": "new"}}]}},
        {"bool": {"should": [build_match("violin"), build_match("violin", "title")]}},
    ):
        scores = searcher.get_hit_scores(query)
        assert scores[1] > scores[2] > scores[3], query
    scores = searcher.get_hit_scores(build_match("violin"))
    assert scores[4] == scores[5]
