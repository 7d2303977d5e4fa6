"""Every search endpoint, through the proxy, on the real engine."""

import json
import uuid
from urllib.parse import quote

import pytest

from tests.support.serving import run_service
from tests.support.upstreams import NDJSON, encode_ndjson, get_hit_ids, read_metric, send_request

SOFA = {"query": {"match": {"body": "sofa"}}}
EXPLAIN = {"ext": {"expander": {"explain": True}}}
EXPANDED_IDS = ["0", "1", "2"]


def get_notes(response):
    return " ".join(response.json["ext"]["expander"]["notes"])


@pytest.mark.parametrize(
    "url_suffix",
    [
        "?q=sofa",
        "?q=body:sofa",
        "/?q=sofa&df=body&default_operator=AND&lenient&sort=price:asc",
        f"?source={quote(json.dumps(SOFA))}&source_content_type=application/json",
    ],
)
def test_a_search_in_the_url(proxy, furniture, url_suffix):
    assert sorted(send_request(proxy, "GET", f"/{furniture}/_search{url_suffix}").ids) == EXPANDED_IDS


def test_q_overrides_the_body_s_query_and_keeps_the_rest(proxy, furniture):
    body = {"query": {"match": {"body": "lamp"}}, "sort": {"price": "desc"}}
    assert send_request(proxy, "POST", f"/{furniture}/_search?q=sofa", body).ids == EXPANDED_IDS[::-1]
    assert send_request(proxy, "POST", f"/{furniture}/_count?q=sofa", SOFA).status == 400


def test_a_url_parameter_that_depends_on_scores_or_order_is_respected(proxy, furniture):
    assert send_request(proxy, "POST", f"/{furniture}/_search?terminate_after=9", SOFA).ids == ["0"]
    assert send_request(proxy, "POST", f"/{furniture}/_count?min_score=0.1", SOFA).json["count"] == 1


def test_count_explain_and_validate_see_the_same_query(proxy, furniture):
    response = send_request(proxy, "GET", f"/{furniture}/_search", SOFA)
    assert response.ids[0] == "0" and sorted(response.ids) == EXPANDED_IDS and response.outcome == "expanded"
    assert send_request(proxy, "POST", f"/{furniture}/_count", SOFA).json["count"] == 3
    assert send_request(proxy, "GET", f"/{furniture}/_count?q=sofa").json["count"] == 3
    assert send_request(proxy, "POST", f"/{furniture}/_explain/1", SOFA).json["matched"]
    validated = send_request(proxy, "POST", f"/{furniture}/_validate/query?explain=true", SOFA).json
    assert validated["valid"] and "couch" in validated["explanations"][0]["explanation"]


def test_each_item_of_a_batch_has_its_own_index_and_options(proxy, furniture, make_index):
    keyword_index = make_index([{"body": "sofa"}, {"body": "couch"}], {"body": {"type": "keyword"}})
    batch = encode_ndjson(
        *({}, SOFA | EXPLAIN),
        *({"index": [keyword_index]}, SOFA),
        *(b"", SOFA | {"ext": {"expander": {"mode": "off"}}}),
        *({"index": "expander-test-missing"}, SOFA | EXPLAIN),
    )
    response = send_request(proxy, "POST", f"/{furniture}/_msearch", batch, NDJSON)
    *items, missing = response.json["responses"]
    assert [sorted(get_hit_ids(item)) for item in items] == [EXPANDED_IDS, ["0"], ["0"]]
    assert ["ext" in item for item in response.json["responses"]] == [True, False, False, False]
    assert missing["status"] == 404 and response.outcome == "expanded"


def test_a_scroll_expands_only_on_request(proxy, furniture):
    def list_scrolled_ids(headers):
        page, ids = send_request(proxy, "POST", f"/{furniture}/_search?scroll=1m&size=1", SOFA, headers), []
        while page.ids:
            ids += page.ids
            page = send_request(
                proxy, "POST", "/_search/scroll", {"scroll": "1m", "scroll_id": page.json["_scroll_id"]}
            )
        send_request(proxy, "DELETE", "/_search/scroll", {"scroll_id": page.json["_scroll_id"]})
        return sorted(ids)

    assert list_scrolled_ids({}) == ["0"]
    assert list_scrolled_ids({"x-expander": '{"scroll": true}'}) == EXPANDED_IDS


def test_pages_of_a_point_in_time_may_each_reach_another_worker(
    proxy, tiny_home, engine_url, furniture, open_pit
):
    body = SOFA | {"pit": {"id": open_pit(furniture)}, "size": 1, "sort": ["_score", "price"]}
    ids = []
    with run_service(home=tiny_home, upstream=engine_url, fields="body", model="none") as other_proxy:
        for url in (proxy, other_proxy, proxy, other_proxy):
            for hit in send_request(url, "POST", "/_search", body).json["hits"]["hits"]:
                ids.append(hit["_id"])
                body["search_after"] = hit["sort"]
    assert ids == EXPANDED_IDS


def test_aliases_patterns_and_lists(proxy, engine, furniture, make_index):
    other_index = make_index({"9": {"body": "couch"}}, {"body": {"type": "text"}})
    alias = f"expander-test-alias-{uuid.uuid4().hex}"
    engine.request("PUT", f"/{furniture},{other_index}/_alias/{alias}")
    for target in (
        f"{alias}/_search",
        f"{alias[:-1]}*/_search",
        f"{furniture}%2C{other_index}/_search",
        f"{furniture},{other_index},expander-test-missing/_search?ignore_unavailable=true",
    ):
        assert sorted(send_request(proxy, "POST", f"/{target}", SOFA).ids) == [*EXPANDED_IDS, "9"], target


def test_a_field_must_be_text_in_every_index(proxy, furniture, make_index):
    keyword_index = make_index({"9": {"body": "couch"}}, {"body": {"type": "keyword"}})
    response = send_request(proxy, "POST", f"/{furniture},{keyword_index}/_search", SOFA | EXPLAIN)
    assert response.ids == ["0"] and "keyword" in get_notes(response)


def test_an_index_recreated_through_the_proxy_is_resolved_again(proxy):
    index = f"/expander-test-{uuid.uuid4().hex}"
    for field_type, expected_ids in ("text", ["1"]), ("keyword", []):
        send_request(proxy, "PUT", index, {"mappings": {"properties": {"body": {"type": field_type}}}})
        try:
            send_request(proxy, "PUT", f"{index}/_doc/1?refresh", {"body": "couch"})
            assert send_request(proxy, "POST", f"{index}/_search", SOFA).ids == expected_ids
        finally:
            send_request(proxy, "DELETE", index)


def test_the_index_s_default_field_is_respected(proxy, make_index):
    texts = {"body": {"type": "text"}, "title": {"type": "text"}}
    index = make_index([{"body": "couch"}], texts, {"query.default_field": "title"})
    assert send_request(proxy, "GET", f"/{index}/_search?q=sofa").ids == []


def test_indices_restricts_which_searches_expand(tiny_home, engine_url, furniture, make_index):
    other_index = make_index([{"body": "couch"}], {"body": {"type": "text"}})
    with run_service(
        home=tiny_home, upstream=engine_url, fields="body", model="none", indices=f"{furniture[:-1]}*"
    ) as url:
        assert send_request(url, "POST", f"/{furniture}/_search", SOFA).outcome == "expanded"
        response = send_request(url, "POST", f"/{furniture},{other_index}/_search", SOFA | EXPLAIN)
    assert response.ids == ["0"] and "--indices" in get_notes(response)


def test_without_fields_the_search_is_forwarded_with_a_note(tiny_home, engine_url, furniture):
    with run_service(home=tiny_home, upstream=engine_url) as url:
        response = send_request(url, "POST", f"/{furniture}/_search", SOFA | EXPLAIN)
    assert response.ids == ["0"] and "--fields" in get_notes(response)


def test_shadow_mode_counts_rewrites_and_sends_originals(tiny_home, relay, furniture):
    raw = json.dumps(SOFA, indent=1).encode()
    with run_service(home=tiny_home, upstream=relay.url, fields="body", model="none", shadow=True) as url:
        response = send_request(url, "POST", f"/{furniture}/_search", raw)
        assert (response.ids, response.outcome) == (["0"], "shadow")
        assert [request.body for request in relay.search_requests] == [raw]
        assert read_metric(url, "expander_searches_total", outcome="shadow") == 1
        assert read_metric(url, "expander_rewrites_total") == 1


def test_explain_lists_the_senses_and_one_can_be_chosen(proxy, make_index):
    index = make_index([{"body": word} for word in ("crane", "derrick", "heron")], {"body": {"type": "text"}})
    crane = {"query": {"match": {"body": "crane"}}}
    response = send_request(
        proxy, "POST", f"/{index}/_search?pretty", crane | EXPLAIN, {"accept-encoding": "gzip"}
    )
    explained = response.json["ext"]["expander"]
    assert explained["outcome"] == "expanded" and explained["expansions"][0]["text"] == "crane"
    hit_ids = []
    for choice in explained["senses"]["crane"]:
        chosen = crane | {"ext": {"expander": {"senses": {"crane": choice["ids"]}}}}
        hit_ids.append(sorted(send_request(proxy, "POST", f"/{index}/_search", chosen).ids))
    assert sorted(hit_ids) == [["0", "1"], ["0", "2"]]


def test_feedback_searches_as_the_caller_with_the_same_routing(tiny_home, relay, furniture):
    headers = {"x-expander": '{"feedback": true}', "x-tenant": "a"}
    with run_service(home=tiny_home, upstream=relay.url, fields="body", model="none") as url:
        response = send_request(url, "POST", f"/{furniture}/_search?routing=r&size=5", SOFA, headers)
        assert read_metric(url, "expander_fallbacks_total") == 0
    assert sorted(response.ids) == EXPANDED_IDS
    assert [(request.target, request.get_header("x-tenant")) for request in relay.search_requests] == [
        (f"/{furniture}/_search?routing=r", "a"),
        (f"/{furniture}/_search?routing=r&size=5", "a"),
    ]


def test_a_cached_rewrite_serves_searches_whose_parameters_come_from_the_url_or_the_body(proxy, furniture):
    assert send_request(proxy, "POST", f"/{furniture}/_search", SOFA | {"size": "0"}).outcome == "expanded"
    assert send_request(proxy, "POST", f"/{furniture}/_count", SOFA).json["count"] == 3
    assert len(send_request(proxy, "POST", f"/{furniture}/_search?size=1", SOFA | {"size": 2}).ids) == 1
    assert len(send_request(proxy, "POST", f"/{furniture}/_search", SOFA | {"size": 2}).ids) == 2
