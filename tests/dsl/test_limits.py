"""A search past a limit is refused before any text is expanded."""

import pytest

from expander.dsl import Fields, rewrite_body
from expander.errors import LimitError
from expander.expansion.model import Addition, Expansion, Word
from tests.support.searches import build_match

LONG_TEXT = " ".join(["sofa"] * 900)


def rewrite_without_expanding(queries, max_clauses=900):
    body = {"query": {"bool": {"should": queries}}}
    return rewrite_body(body, Fields(["body"]), lambda _: pytest.fail("Expanded."), max_clauses=max_clauses)


@pytest.mark.parametrize(
    "queries",
    [
        [build_match(LONG_TEXT)] * 200,
        [{"query_string": {"query": f"{LONG_TEXT} -lamp", "fields": ["body"]}}] * 30,
        [build_match("sofa"), *[{}] * 100_000],
        [build_match("sofa"), {"query_string": {"query": "- " * 100_000}}],
    ],
)
def test_repeats_count_towards_the_clause_budget(queries):
    rewrite = rewrite_without_expanding(queries)
    assert not rewrite.changed
    assert "budget of 900 clauses" in rewrite.notes[0]


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        ([build_match("sofa")] * 201, "201 full-text clauses; the limit is 200"),
        ([build_match(LONG_TEXT)] * 2, "1,800 words in all its clauses; the limit is 1,000"),
        ([build_match("s" * 7000)] * 3, "21,000 characters"),
        ([{"multi_match": {"query": "sofa", "fields": [f"f{n}*" for n in range(65)]}}], "field patterns"),
        ([{"multi_match": {"query": "sofa", "fields": ["body"] * 10_001}}], "field names"),
    ],
)
def test_limits_hold_under_any_clause_budget(queries, message):
    with pytest.raises(LimitError, match=message):
        rewrite_without_expanding(queries, max_clauses=100_000)


def test_a_repeated_text_is_expanded_once_and_literal_additions_are_dropped_last():
    additions = (
        Addition("couch", "equivalent", 0.9, "synonym", "", scored=True),
        Addition("sofas", "equivalent", 0.1, "form", "", literal=True),
    )
    texts = []

    def expand(query):
        texts.append(query.text)
        return Expansion(query.text, "balanced", "en", (Word("sofa", 0, 4, additions=additions),))

    body = {"query": {"bool": {"should": [build_match("sofa")] * 100}}}
    rewrite = rewrite_body(body, Fields(["body"]), expand, max_clauses=250)
    assert texts == ["sofa"]
    assert [addition.text for addition in rewrite.expansions[0].additions] == ["sofas"]
