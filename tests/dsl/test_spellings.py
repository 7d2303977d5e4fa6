"""Alternatives with digits, punctuation, symbols or no spaces, under each operator and analyzer."""

import pytest

from tests.dsl.static_expansion import StaticSearcher
from tests.support.searches import build_match

TITLES = [
    "18-Volt drill",
    "4 in. recessed trim",
    "16 GB card",
    "2-door cabinet",
    "18 in. 12-Volt drill",
    "16gb card",
    "Mens flannel shirt",
    "Men's linen shirt",
    "Men’s denim shirt",
    "pizza oven",
    "🍕 oven",
    "salt and pepper mill",
    "salt & peppercorn mill",
    "salt and vinegar",
    "4 pack",
    "4 inch trim",
    "two door cabinet",
    "door 2 cabinet",
    "二手电脑",
    "二手计算机",
    "全新计算机",
    "二手机算计",
]
ALTERNATIVES = {
    "18v": ["18 volt"],
    "4 inch": ["4 in.", "4in"],
    "4 in.": ["4 inch"],
    '4"': ["4 inch", "4 in."],
    "4in": ["4 inch", "4 in."],
    "16gb": ["16 gb"],
    "16 gb": ["16gb"],
    "two door": ["2-door"],
    "2-door": ["two door"],
    "mens": ["men's", "men’s"],
    "men's": ["mens", "men’s"],
    "🍕": ["pizza"],
    "pizza": ["🍕"],
    "&": ["and"],
    "pepper": ["peppercorn"],
    "电脑": ["计算机"],
}
ANALYZERS = ("standard", "english", "cjk")


@pytest.fixture(scope="module")
def index(make_index):
    documents = {number: dict.fromkeys(ANALYZERS, title) for number, title in enumerate(TITLES)}
    return make_index(documents, {name: {"type": "text", "analyzer": name} for name in ANALYZERS})


@pytest.fixture(scope="module", params=[False, True], ids=["unscored", "scored"])
def searcher(request, engine, index):
    return StaticSearcher(engine, index, ALTERNATIVES, scored=request.param)


def find_titles(searcher, query):
    return {TITLES[number] for number in searcher.get_hit_ids(query)}


def list_conjunctions(text, field):
    string_parameters = {"query": text, "fields": [field], "default_operator": "and"}
    queries = [
        build_match(text, field, operator="and"),
        build_match(text, field, minimum_should_match="100%"),
        {"multi_match": {"query": text, "fields": [field], "type": "cross_fields", "operator": "and"}},
        {"simple_query_string": string_parameters},
    ]
    if '"' not in text:
        queries.append({"query_string": string_parameters | {"query": f"{text} -lamp"}})
    return queries


@pytest.mark.parametrize("field", ["standard", "english"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("18v drill", {"18-Volt drill"}),
        ("4 inch trim", {"4 in. recessed trim", "4 inch trim"}),
        ("4 in. trim", {"4 in. recessed trim", "4 inch trim"}),
        ('4" trim', {"4 in. recessed trim", "4 inch trim"}),
        ("4in trim", {"4 in. recessed trim", "4 inch trim"}),
        ("16gb card", {"16 GB card", "16gb card"}),
        ("16 gb card", {"16 GB card", "16gb card"}),
        ("16 gb", {"16 GB card", "16gb card"}),
        ("two door cabinet", {"2-door cabinet", "two door cabinet"}),
        ("mens shirt", set(TITLES[6:9])),
        ("men's shirt", set(TITLES[6:9])),
        ("🍕 oven", {"pizza oven", "🍕 oven"}),
        ("pizza oven", {"pizza oven", "🍕 oven"}),
        ("salt & pepper", {"salt and pepper mill", "salt & peppercorn mill"}),
    ],
)
def test_each_spelling_satisfies_a_conjunction(searcher, field, text, expected):
    for query in list_conjunctions(text, field):
        assert find_titles(searcher, query) == expected, query


@pytest.mark.parametrize("field", ["standard", "english"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("18v", {"18-Volt drill"}),
        ("16gb", {"16 GB card", "16gb card"}),
        ("🍕", {"pizza oven", "🍕 oven"}),
        ("mens", set(TITLES[6:9])),
    ],
)
def test_each_spelling_matches_in_a_disjunction(searcher, field, text, expected):
    assert find_titles(searcher, build_match(text, field)) == expected


def test_a_unit_that_is_a_stop_word_does_not_leave_a_bare_number(searcher):
    assert find_titles(searcher, build_match("4in", "standard")) == {"4 in. recessed trim", "4 inch trim"}
    assert find_titles(searcher, build_match("4in", "english")) == {"4 inch trim"}
    assert find_titles(searcher, build_match("4 inch", "english", operator="and")) == {"4 inch trim"}
    both = {"multi_match": {"query": "4in", "fields": ["standard", "english"]}}
    assert find_titles(searcher, both) == {"4 in. recessed trim", "4 inch trim"}


def test_the_alternative_of_a_dropped_symbol_does_not_count_towards_a_minimum(searcher):
    query = build_match("salt & pepper", "standard", minimum_should_match=2)
    assert find_titles(searcher, query) == {"salt and pepper mill", "salt & peppercorn mill"}


@pytest.mark.parametrize("field", ["standard", "cjk"])
def test_the_rest_of_an_unspaced_token_is_still_required(searcher, field):
    for query in list_conjunctions("二手电脑", field):
        assert find_titles(searcher, query) == {"二手电脑", "二手计算机"}, query
    assert find_titles(searcher, build_match("电脑", field)) == {"二手电脑", "二手计算机", "全新计算机"}
