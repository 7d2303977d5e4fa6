"""Querqy's common rules: parsing, matching, and the bodies that they produce."""

import copy

import pytest

from expander.dsl import Fields
from expander.dsl.rule_actions import match_actions
from expander.errors import InputError
from expander.rules import parse_rules

RED = {"term": {"color": "red"}}


def match_body(rules, body):
    return match_actions(body, Fields(["title"]), parse_rules(rules).get_rule_set())


def match_text(rules, text):
    return match_body(rules, {"query": {"match": {"title": text}}})


@pytest.mark.parametrize(
    ("rule_input", "matching", "other"),
    [
        ("red sofa", "big RED sofa bed", "sofa red"),
        ('"red', "red sofa", "big red"),
        ('sofa"', "red sofa", "sofa bed"),
        ('"red sofa"', "red sofa", "red sofa bed"),
        ("red sof*", "red sofas", "red sof"),
        ("red AND sofa", "sofa in red", "red"),
        ("red AND NOT (sofa OR rug)", "red lamp", "red rug"),
        ("a OR b AND c", "a", "b"),
        ('"red" OR sofa', "red", "red rug"),
        ("4\\*4", "4*4", "44"),
        ('"\\#9"', "#9", "9"),
        ('"bicycle 27\\""', 'bicycle 27"', "bicycle 27"),
    ],
)
def test_inputs_with_anchors_wildcards_operators_and_escapes(rule_input, matching, other):
    rules = (
        f"{rule_input} => # comment\n\tdecorate (banner) : sale # comment\n  @_id: 1\n  @{{\n a: 1\n }}@\n"
    )
    assert match_text(rules, matching).decorations == [{"key": "banner", "value": "sale"}]
    assert match_text(rules, other) is None


@pytest.mark.parametrize(
    ("rules", "text", "expected"),
    [
        ("cheap =>\nDELETE", "Cheap red sofa", "red sofa"),
        ("cheap =>\nDELETE", "cheap", "cheap"),
        ("cheap =>\nDELETE\nnew =>\nDELETE", "cheap new", "new"),
        ("cheap sofa =>\nDELETE: cheap", "cheap rug, cheap sofa", "cheap rug, sofa"),
        ("便宜 =>\nDELETE", "便宜电脑", "电脑"),
        ("cheap* =>\nDELETE: cheap*", "cheapest sofa", "sofa"),
        ("sofa* =>\nSYNONYM: sofa $1\nDELETE", "sofabed", "sofa bed"),
    ],
)
def test_delete_shortens_the_text_but_keeps_one_word(rules, text, expected):
    clause = match_text(rules, text).body["query"]["match"]["title"]
    assert (clause if isinstance(clause, str) else clause["query"]) == expected


def test_filters_exclusions_and_other_fields_trigger_nothing():
    clause, rules = {"match": {"title": "sofa"}}, "sofa =>\nFILTER: red"
    query = {"bool": {"filter": clause, "must_not": clause, "must": {"match": {"brand": "sofa"}}}}
    assert match_body(rules, {"query": query}) is None
    assert match_body(rules, {"query": {"query_string": {"query": "rug -sofa", "fields": ["title"]}}}) is None


def test_a_filter_reaches_every_source_of_hits_and_leaves_the_body_unchanged():
    clause = {"match": {"title": "sofa"}}
    filtered = {"bool": {"must": [clause], "filter": [RED]}}
    rules = 'sofa =>\nFILTER: * {"term": {"color": "red"}}'
    for body, expected in [
        ({"query": clause, "knn": {"k": 1}}, {"query": filtered, "knn": {"k": 1, "filter": [RED]}}),
        ({"query": {"hybrid": {"queries": [clause]}}}, {"query": {"hybrid": {"queries": [filtered]}}}),
        (
            {"retriever": {"rrf": {"retrievers": [{"standard": {"query": clause}}, {"knn": {}}]}}},
            {
                "retriever": {
                    "rrf": {"retrievers": [{"standard": {"query": filtered}}, {"knn": {"filter": [RED]}}]}
                }
            },
        ),
    ]:
        original = copy.deepcopy(body)
        assert match_body(rules, body).apply_filters(body) == expected
        assert body == original


@pytest.mark.parametrize(
    ("rules", "line_number", "cause"),
    [
        ("a =>\nFILTER: * price:[* TO 100]", 2, "Solr's syntax"),
        ("a =>\nUP: * {!func}price", 2, "Solr's syntax"),
        ("a =>\nSYNONYM: title:b", 2, "cannot name one"),
        ("{y,z}:a =>\nDELETE", 1, "names a field"),
        ("a AND b =>\nSYNONYM: c", 2, "boolean input"),
        ("NOT a =>\nUP: c", 1, "only if"),
        ("a* b =>\nUP: c", 1, "wildcard"),
        ("a =>\nDELETE: b", 2, "not in the input"),
        ("a =>\nSYNONYM: b\nSYNONYM: c\nDELETE", 1, "one SYNONYM"),
        ("a =>\nUP: b\n@enabled: false", 3, "no effect"),
    ],
)
def test_what_cannot_apply_is_named_with_its_line(rules, line_number, cause):
    (warning,) = parse_rules(rules).warnings
    assert f"line {line_number}: " in warning and cause in warning


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("a =>\nUP(much): b", "line 2: The weight"),
        ('a =>\nFILTER: * {"term": ', "line 2: The raw query"),
        ("a =>\nBOOST(2): b", "line 2: Expected SYNONYM"),
        ("a AND =>\nUP: b", "line 1: Unexpected"),
        ("a) OR (b =>\nUP: b", "line 1: Unexpected"),
        ("(a OR b =>\nUP: b", "line 1: .*unclosed"),
        ("a =>\nUP: b\n@{\nb, c", "line 1: .*closing"),
    ],
)
def test_invalid_syntax_is_an_error(rules, message):
    with pytest.raises(InputError, match=message):
        parse_rules(rules)


def test_querqys_own_files_load_unchanged(shared_data):
    for path in (shared_data / "rules" / "querqy").iterdir():
        rules = parse_rules(path.read_text()).get_rule_set()
        assert rules.find_matches("input ts1 ts2", "en", lambda _: ()), path
