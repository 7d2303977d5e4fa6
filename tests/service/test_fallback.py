"""A request that succeeds without Expander also succeeds through the proxy."""

import logging

import pytest

from tests.support.serving import run_service
from tests.support.upstreams import (
    NDJSON,
    NO_HITS,
    build_failure,
    build_response,
    encode_ndjson,
    get_hit_ids,
    read_metric,
    send_request,
)

SOFA = {"query": {"match": {"body": "sofa"}}}
ALL_FIELDS_SEARCH = {"query": {"multi_match": {"query": "sofa", "fields": ["f*"]}}}


@pytest.fixture(scope="module")
def indices(engine, make_index):
    """On `wide_index` a rewrite exceeds the engine's clause limit, and on `narrow_index` it does not."""
    if not engine.describe_version().startswith("OpenSearch"):
        pytest.xfail("Elasticsearch derives its clause limit from the heap, so these may not reach it.")
    documents = [{"f0": "sofa"}, {"f0": "couch"}]
    wide_index = make_index(documents, {f"f{n}": {"type": "text"} for n in range(400)})
    return wide_index, make_index(documents, {"f0": {"type": "text"}})


@pytest.fixture(scope="module")
def unbounded_proxy(tiny_home, engine_url):
    """A proxy whose clause budget is above what the engine allows."""
    with run_service(
        home=tiny_home, upstream=engine_url, fields="f*", model="none", max_clauses=100_000
    ) as url:
        yield url


def test_a_rejected_rewrite_is_replaced_logged_and_counted(unbounded_proxy, indices, caplog):
    initial_count = read_metric(unbounded_proxy, "expander_fallbacks_total", cause="rejected")
    with caplog.at_level(logging.WARNING):
        body = ALL_FIELDS_SEARCH | {"ext": {"expander": {"explain": True}}}
        response = send_request(unbounded_proxy, "POST", f"/{indices[0]}/_search", body)
    assert (response.status, response.ids, response.outcome) == (200, ["0"], "fallback")
    assert not response.json["ext"]["expander"]["expanded"]
    assert read_metric(unbounded_proxy, "expander_fallbacks_total", cause="rejected") == initial_count + 1
    assert [
        record.fields["cause"] for record in caplog.records if getattr(record, "event", "") == "fallback"
    ] == ["rejected"]


@pytest.mark.parametrize(
    ("endpoint", "headers"),
    [
        ("_search", {}),
        ("_search", {"accept-encoding": "gzip"}),
        ("_search", {"accept": "application/cbor"}),
        ("_search?format=yaml", {}),
        ("_search?filter_path=hits.hits._id", {}),
        ("_search?filter_path=-_shards", {}),
        ("_count", {}),
        ("_count?filter_path=count", {}),
    ],
)
def test_a_failure_of_one_shard_falls_back_in_any_format(
    unbounded_proxy, engine_url, indices, endpoint, headers
):
    target = f"/{','.join(indices)}/{endpoint}"
    response = send_request(unbounded_proxy, "POST", target, ALL_FIELDS_SEARCH, headers)
    assert (response.status, response.outcome) == (200, "fallback")
    if "filter_path=-" not in endpoint and "filter_path" in endpoint:
        assert response.body == send_request(engine_url, "POST", target, ALL_FIELDS_SEARCH).body


def test_only_the_rejected_items_of_a_batch_fall_back(unbounded_proxy, indices):
    wide_index, narrow_index = indices
    targets = (narrow_index, wide_index, f"{wide_index},{narrow_index}", narrow_index)
    batch = encode_ndjson(*(line for target in targets for line in ({"index": target}, ALL_FIELDS_SEARCH)))
    response = send_request(unbounded_proxy, "POST", "/_msearch", batch, NDJSON)
    items = response.json["responses"]
    assert [get_hit_ids(item) for item in items] == [["0", "1"], ["0"], ["0", "0"], ["0", "1"]]
    assert not any(item["_shards"]["failed"] for item in items) and response.outcome == "fallback"

    for filter_path in ("responses.hits.hits._id", "-**.error,-**._shards"):
        filtered = send_request(
            unbounded_proxy, "POST", f"/_msearch?filter_path={filter_path}", batch, NDJSON
        ).json
        assert [get_hit_ids(item) for item in filtered["responses"]][1:3] == [["0"], ["0", "0"]]


def test_a_rejected_item_with_an_empty_header_falls_back(unbounded_proxy, indices):
    batch = encode_ndjson({"index": indices[1]}, ALL_FIELDS_SEARCH, b"", ALL_FIELDS_SEARCH)
    response = send_request(unbounded_proxy, "POST", f"/{indices[0]}/_msearch", batch, NDJSON)
    assert [get_hit_ids(item) for item in response.json["responses"]] == [["0", "1"], ["0"]]


def test_an_invalid_request_gets_the_engine_s_own_error(proxy, engine_url, furniture):
    body = SOFA | {"sort": "no_such_field"}
    response = send_request(proxy, "POST", f"/{furniture}/_search", body)
    assert (response.status, response.outcome) == (400, "unchanged")
    assert response.body == send_request(engine_url, "POST", f"/{furniture}/_search", body).body


def test_a_batch_that_is_rejected_whole_is_resent_unchanged(mock, mocked):
    mock.override_handler = lambda request: (
        build_response(build_failure(400, "parsing_exception"), 400) if b"couch" in request.body else None
    )
    batch = encode_ndjson({}, SOFA, {}, SOFA)
    assert send_request(mocked, "POST", "/i/_msearch", batch, NDJSON).outcome == "fallback"
    assert mock.search_requests[-1].body == batch


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, build_failure(429, "es_rejected_execution_exception")),
        (503, build_failure(503, "search_phase_execution_exception")),
        (504, build_failure(504, "gateway")),
        (403, build_failure(403, "security_exception")),
        (500, build_failure(500, "circuit_breaking_exception")),
        (200, NO_HITS | {"timed_out": True}),
        (200, {"_shards": {"failures": [{"reason": {"type": "rejected_execution_exception"}}]}}),
        (200, NO_HITS | {"hits": {"hits": [{"_source": {"error": 1, "failures": [2], "valid": False}}]}}),
    ],
)
def test_overload_and_timeouts_are_relayed_and_not_retried(mock, mocked, status, body):
    mock.override_handler = lambda request: (
        build_response(body, status) if request.path.endswith("/_search") else None
    )
    response = send_request(mocked, "POST", "/i/_search", SOFA)
    assert (response.status, response.json, len(mock.search_requests)) == (status, body, 1)

    mock.reset()
    mock.override_handler = lambda request: (
        build_response({"responses": [body]}) if request.path.endswith("/_msearch") else None
    )
    response = send_request(mocked, "POST", "/i/_msearch", encode_ndjson({}, SOFA), NDJSON)
    assert (response.json, len(mock.search_requests)) == ({"responses": [body]}, 1)


@pytest.mark.parametrize("target", ["/i/_async_search", "/_plugins/_asynchronous_search?index=i"])
def test_an_async_search_is_validated_first_since_it_can_fail_after_its_response(mock, mocked, target):
    assert send_request(mocked, "POST", target, SOFA).outcome == "expanded"
    assert [(request.target, b"couch" in request.body) for request in mock.search_requests] == [
        ("/i/_search", True),
        (target, True),
    ]

    mock.reset()
    mock.override_handler = lambda request: (
        build_response(build_failure(500, "too_many_nested_clauses"), 500)
        if b"couch" in request.body
        else None
    )
    assert send_request(mocked, "POST", target, SOFA).outcome == "fallback"
    assert [request.json for request in mock.search_requests if request.target == target] == [SOFA]
