"""Search templates are rendered with the caller's credentials, and then expanded."""

import json
import uuid

import pytest

from tests.support.serving import run_service
from tests.support.upstreams import (
    NDJSON,
    build_failure,
    build_response,
    encode_ndjson,
    get_hit_ids,
    send_request,
)

SOURCE = {"query": {"match": {"body": "{{text}}"}}}
INLINE = {"source": SOURCE, "params": {"text": "sofa"}}
EXPANDED_IDS = ["0", "1", "2"]


@pytest.fixture(scope="module")
def stored(engine):
    script_id = f"expander-test-{uuid.uuid4().hex}"
    engine.request("PUT", f"/_scripts/{script_id}", {"script": {"lang": "mustache", "source": SOURCE}})
    yield {"id": script_id, "params": {"text": "sofa"}}
    engine.request("DELETE", f"/_scripts/{script_id}")


@pytest.fixture(scope="module")
def url(tiny_home, _relay):
    with run_service(
        home=tiny_home, upstream=_relay.url, fields="body", model="none", api_key="c2VydmljZTprZXk="
    ) as url:
        yield url


def test_inline_and_stored_templates_are_expanded(url, relay, furniture, stored):
    for template in INLINE, stored:
        response = send_request(
            url, "GET", f"/{furniture}/_search/template", template, {"authorization": "Bearer a"}
        )
        assert (response.outcome, sorted(response.ids)) == ("expanded", EXPANDED_IDS)
    assert {request.get_header("authorization") for request in relay.search_requests} == {"Bearer a"}


def test_a_batch_of_templates(url, relay, furniture, stored):
    mustache = INLINE | {"params": {"text": "lamp {{#x}}"}, "explain": True}
    batch = encode_ndjson({}, INLINE, {}, mustache, {"index": furniture}, stored)
    items = send_request(url, "POST", f"/{furniture}/_msearch/template", batch, NDJSON).json["responses"]
    assert [sorted(get_hit_ids(item)) for item in items] == [EXPANDED_IDS, ["3"], EXPANDED_IDS]
    assert "_explanation" in items[1]["hits"]["hits"][0]


def test_options_inside_a_template_apply(url, relay, furniture):
    source = json.dumps(SOURCE | {"ext": {"expander": {"mode": "{{mode}}"}}}, indent=1)
    for mode, expected_ids in ("off", ["0"]), ("balanced", EXPANDED_IDS):
        template = {"source": source, "params": {"text": "sofa", "mode": mode}}
        assert (
            sorted(send_request(url, "POST", f"/{furniture}/_search/template", template).ids) == expected_ids
        )


@pytest.mark.parametrize("forbidden_endpoints", [("/_render/template",), ("/_search", "/_msearch")])
def test_the_original_is_sent_if_a_privilege_is_missing(url, relay, furniture, forbidden_endpoints):
    denial = build_response(build_failure(403, "security_exception"), 403)
    relay.override_handler = lambda request: denial if request.path.endswith(forbidden_endpoints) else None
    content = json.dumps(INLINE, indent=1).encode()
    assert send_request(url, "POST", f"/{furniture}/_search/template", content).ids == ["0"]
    assert relay.search_requests[-1].body == content
    batch = encode_ndjson({}, INLINE)
    (item,) = send_request(url, "POST", f"/{furniture}/_msearch/template", batch, NDJSON).json["responses"]
    assert get_hit_ids(item) == ["0"] and relay.search_requests[-1].body == batch


def test_an_invalid_template_gets_the_engine_s_own_error(url, relay, engine_url, furniture):
    for template in {"id": "expander-test-missing"}, {"source": "{{#x"}:
        responses = [
            send_request(base, "POST", f"/{furniture}/_search/template", template)
            for base in (url, engine_url)
        ]
        assert responses[0].status >= 400 and responses[0].body == responses[1].body
