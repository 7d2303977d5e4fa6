import pytest

FIELDS = ["title", "body"]


@pytest.mark.parametrize(
    "query",
    [
        {
            "multi_match": {
                "query": "small fridge",
                "fields": FIELDS,
                "type": "cross_fields",
                "operator": "and",
            }
        },
        {"multi_match": {"query": "small fridge", "fields": FIELDS, "type": "cross_fields"}},
        {"query_string": {"query": "small fridge", "fields": FIELDS, "type": "cross_fields"}},
        {"combined_fields": {"query": "small fridge", "fields": FIELDS}},
    ],
)
def test_a_clause_that_blends_fields_keeps_its_highlights_beside_a_phrase(make_searcher, query):
    documents = [{"title": "small", "body": body} for body in ("a fridge", "an ice box", "a cooler")]
    searcher = make_searcher(documents, [("fridge", "ice box", "cooler")])
    if "combined_fields" in query and searcher.engine.describe_version().startswith("OpenSearch 2."):
        pytest.xfail("OpenSearch 2 has no combined_fields.")
    marked = {number: text.replace("] [", " ") for number, text in searcher.get_highlights(query).items()}
    assert marked == {1: "a [fridge]", 2: "an [ice box]", 3: "a [cooler]"}
