"""The promises, checked against every driver on the real engine."""

import json
import logging
import random
import uuid

import pytest

from expander.expansion.pipeline import ExpansionPipeline
from tests.support.lexicons import build_tiny_lexicon
from tests.support.profiles import make_profile
from tests.support.upstreams import NO_HITS, build_failure, build_response, get_hit_ids

SOFA = {"query": {"match": {"body": "sofa"}}}
MAPPINGS = {"body": {"type": "text"}, "tenant": {"type": "keyword"}}
RULES = """\
sofa =>
    SYNONYM: couch
    SYNONYM: settee

green =>
    FILTER: * {"term": {"tenant": "b"}}
    DECORATE: green sale
"""


def add_options(body, **options):
    return body | {"ext": {"expander": options}}


def list_events(caplog, event):
    return [record.fields for record in caplog.records if getattr(record, "event", "") == event]


def reject_rewrites(relay, response):
    """Answer each search that contains an added word with `response`, also as an item of a batch."""

    def handle_request(request):
        if b"couch" not in request.body:
            return None
        if request.path.endswith("_msearch"):
            return build_response({"responses": [response]})
        return build_response(response, response.get("status", 200))

    relay.override_handler = handle_request


@pytest.fixture(scope="module")
def deployment(deploy, _relay, tmp_path_factory):
    home = build_tiny_lexicon(tmp_path_factory.mktemp("promises"), [("rug", "carpet")])
    (home / "rules.txt").write_text(RULES)
    (home / "lamps.txt").write_text("sofa, lamp\n")
    return deploy(
        _relay.url,
        home,
        fields="body",
        rules=(home / "rules.txt",),
        rule_sets={"lamps": (home / "lamps.txt",)},
    )


@pytest.fixture
def search(deployment, driver_name, relay):
    return deployment.bind_driver(driver_name)


def test_every_plain_hit_is_kept_and_comes_first(search, engine, furniture):
    generator = random.Random(7)
    for _ in range(6):
        text = " ".join(generator.sample(["sofa", "red", "lamp", "couch", "rug"], generator.randint(1, 3)))
        body = {"query": {"match": {"body": {"query": text, "operator": generator.choice(["and", "or"])}}}}
        plain_ids = get_hit_ids(engine.search(furniture, body))
        assert set(plain_ids) <= set(get_hit_ids(search(furniture, body)))
    hit_ids = get_hit_ids(search(furniture, SOFA))
    assert hit_ids[0] == "0" and sorted(hit_ids) == ["0", "1", "2"]


def test_operator_and_counts_typed_words(search, furniture):
    body = {"query": {"match": {"body": {"query": "red sofa", "operator": "and"}}}}
    assert get_hit_ids(search(furniture, body)) == ["2"]


def test_filters_and_exclusions_are_not_widened(search, furniture):
    assert get_hit_ids(search(furniture, {"query": {"bool": {"filter": SOFA["query"]}}})) == ["0"]
    assert get_hit_ids(search(furniture, {"query": {"bool": {"must_not": SOFA["query"]}}})) == ["1", "2", "3"]


def test_facets_and_sorted_lists_have_the_same_total(search, furniture):
    facets = {"size": 0, "aggs": {"tenants": {"terms": {"field": "tenant"}}}}
    totals = [
        search(furniture, SOFA | keys)["hits"]["total"]["value"] for keys in (facets, {"sort": "price"})
    ]
    assert totals == [3, 3]


def test_every_driver_sends_the_same_rewrite(search, deployment, relay, furniture):
    search(furniture, SOFA)
    assert json.loads(relay.search_requests[-1].body.splitlines()[-1]) == deployment.expander.rewrite(SOFA)


def test_a_search_with_nothing_to_expand_is_sent_unchanged(search, relay, furniture, driver_name):
    body = {"query": {"match": {"body": "lamp"}}, "size": 3}
    assert get_hit_ids(search(furniture, add_options(body, mode="broad"))) == ["3"]
    sent_body = json.loads(relay.search_requests[-1].body.splitlines()[-1])
    assert (json.loads(sent_body["source"]) if driver_name == "proxy_template" else sent_body) == body


@pytest.mark.parametrize("parameters", [{}, {"filter_path": "hits.hits"}], ids=["whole", "filter_path"])
@pytest.mark.parametrize(
    ("cause", "response"),
    [
        ("rejected", build_failure(500, "too_many_nested_clauses")),
        ("shard_failure", {"_shards": {"failures": [{"reason": {"type": "query_shard_exception"}}]}}),
    ],
)
def test_a_rejected_rewrite_falls_back_and_is_logged(
    search, relay, furniture, caplog, cause, response, parameters
):
    reject_rewrites(relay, response)
    assert get_hit_ids(search(furniture, SOFA, **parameters)) == ["0"]
    assert [fields["cause"] for fields in list_events(caplog, "fallback")] == [cause]
    if parameters:
        assert all(
            "_shards.failures" in request.target
            for request in relay.search_requests
            if b"couch" in request.body
        )


def test_an_exception_in_the_rewrite_falls_back_and_logs_no_text(search, furniture, monkeypatch, caplog):
    def raise_error(self, query, *arguments, **keywords):
        raise KeyError(query.text)

    monkeypatch.setattr(ExpansionPipeline, "expand", raise_error)
    assert get_hit_ids(search(furniture, {"query": {"match": {"body": "sofa unseen"}}})) == ["0"]
    (fields,) = list_events(caplog, "fallback")
    assert (fields["cause"], fields["error"]) == ("rewrite_error", "KeyError") and "sofa" not in caplog.text


def test_overload_and_timeouts_are_not_retried(search, relay, furniture):
    reject_rewrites(relay, build_failure(429, "es_rejected_execution_exception"))
    with pytest.raises(Exception) as raised:
        search(furniture, SOFA)
    assert raised.value.status == 429 and b"couch" in relay.search_requests[-1].body
    reject_rewrites(relay, NO_HITS | {"timed_out": True})
    assert search(furniture, SOFA)["timed_out"]


def test_an_invalid_search_gets_the_engine_s_own_error(search, furniture, caplog):
    with pytest.raises(Exception) as raised:
        search(furniture, SOFA | {"sort": "no_such_field"})
    assert raised.value.status == 400
    assert not [record for record in caplog.records if record.name.startswith("expander")]


def test_a_search_past_the_limits_is_sent_unexpanded(search, furniture):
    body = {"query": {"bool": {"should": [SOFA["query"]] * 201}}}
    assert get_hit_ids(search(furniture, body)) == ["0"]


def test_a_system_index_is_not_expanded(search, relay):
    mappings = {".kibana": {"mappings": {"properties": MAPPINGS}}}

    def handle_request(request):
        if request.path.endswith("_render/template"):
            return None
        if request.path.endswith("_msearch"):
            return build_response({"responses": [NO_HITS]})
        return build_response(
            mappings if request.path.endswith("_mapping") else NO_HITS if request.body else {}
        )

    relay.override_handler = handle_request
    search(".kibana", SOFA)
    assert b"sofa" in relay.search_requests[-1].body and b"couch" not in relay.search_requests[-1].body


def test_filter_rules_hold_on_fallback_and_decorations_are_returned(search, relay, furniture):
    body = {"query": {"match": {"body": "green sofa"}}}
    response = search(furniture, body)
    assert sorted(get_hit_ids(response)) == ["1", "3"]
    assert response["ext"]["expander"] == {"decorations": [{"value": "green sale"}]}
    reject_rewrites(relay, build_failure(400, "parsing_exception"))
    assert sorted(get_hit_ids(search(furniture, body))) == ["1", "3"]
    assert sorted(get_hit_ids(search(furniture, add_options(body, mode="off")))) == ["0", "1", "3"]


def test_rule_set_replaces_the_default_rules(search, furniture):
    assert get_hit_ids(search(furniture, add_options(SOFA, rule_set="lamps"))) == ["0", "3"]


def test_the_summary_lists_added_words_and_the_hits_that_they_added(search, furniture):
    summary = search(furniture, add_options(SOFA, summary=True))["ext"]["expander"]["summary"]
    assert {"couch", "settee"} <= set(summary["added_words"]["sofa"])
    assert sorted(hit["_id"] for hit in summary["added_hits"]) == ["1", "2"]


@pytest.fixture(scope="module")
def tenants(deploy, _relay, engine, make_index, tmp_path_factory):
    """A tuned index in which only tenant b has `moonrocket` and `secret`, and a pipeline for tenant a."""
    if not engine.describe_version().startswith("OpenSearch"):
        pytest.xfail("Only OpenSearch has search pipelines.")
    texts = {"a": "moon rocket launch pad", "b": "moonrocket secret moon rocket"}
    documents = [{"body": text, "tenant": tenant} for tenant, text in texts.items()] * 5
    documents += [{"body": f"lamp number {number}", "tenant": "a"} for number in range(30)]
    index, pipeline = make_index(documents, MAPPINGS), f"expander-test-{uuid.uuid4().hex}"
    home = build_tiny_lexicon(tmp_path_factory.mktemp("tenants"), [("moon",), ("rocket",)])
    make_profile(home, [document["body"] for document in documents], index)
    processors = [{"filter_query": {"query": {"term": {"tenant": "a"}}}}]
    engine.request("PUT", f"/_search/pipeline/{pipeline}", {"request_processors": processors})
    yield deploy(_relay.url, home), index, pipeline
    engine.request("DELETE", f"/_search/pipeline/{pipeline}")


@pytest.mark.parametrize("options", [{"explain": True, "feedback": True}, {"summary": True}])
def test_auxiliary_queries_keep_the_caller_s_search_pipeline(tenants, driver_name, relay, options):
    deployment, index, pipeline = tenants
    search = deployment.bind_driver(driver_name)
    body = add_options({"query": {"match": {"body": "moon rocket"}}, "_source": False}, **options)
    assert "moonrocket" in json.dumps(search(index, body))
    for response in (
        search(index, body, search_pipeline=pipeline),
        search(index, body | {"search_pipeline": pipeline}),
    ):
        assert response["hits"]["total"]["value"] == 5
        assert "moonrocket" not in json.dumps(response) and "secret" not in json.dumps(response)


def test_auxiliary_queries_keep_unknown_restrictions(tenants, driver_name, relay):
    deployment, index, _ = tenants

    def remove_unknown_key(request):
        request.body = request.body.replace(b',"tenant_scope":"a"', b"")

    received_bodies = []
    relay.override_handler = lambda request: (
        received_bodies.append(request.body) or remove_unknown_key(request)
    )
    body = {"query": {"match": {"body": "moon rocket"}}, "tenant_scope": "a"}
    deployment.bind_driver(driver_name)(index, add_options(body, explain=True, feedback=True), preference="p")
    searches = [
        (request, body)
        for request, body in zip(relay.requests, received_bodies, strict=True)
        if b"moonrocket" in body
    ]
    assert len(searches) >= 3
    for request, body in searches:
        assert b'"tenant_scope":"a"' in body and (b'"p"' in body or "preference=p" in request.target)


def test_the_profile_is_hidden_behind_a_filtered_alias(tenants, driver_name, engine, relay, caplog):
    deployment, index, _ = tenants
    alias = f"{index}-{driver_name}"
    body = add_options({"query": {"match": {"body": "moon rocket"}}}, explain=True)
    for definition, expected in ({}, True), ({"filter": {"term": {"tenant": "b"}}}, False):
        engine.request("PUT", f"/{index}/_alias/{alias}", definition)
        with caplog.at_level(logging.WARNING):
            explanation = deployment.bind_driver(driver_name)(alias, body)["ext"]["expander"]
        assert any(expansion.get("profile") for expansion in explanation["expansions"]) == expected
