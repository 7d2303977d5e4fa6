"""The API, mostly with no cluster."""

import gzip
import json
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.support.serving import run_service
from tests.support.upstreams import send_request

SOFA_SEARCH = {"query": {"match": {"title": "sofa"}}}


@pytest.fixture(scope="module")
def url(home):
    with run_service(home=home, max_body=100_000) as url:
        yield url


def call_api(url, path, body=None, headers=None):
    return send_request(url, "GET" if body is None else "POST", f"/_expander/{path}", body, headers)


def test_get_and_post_expand_match_the_library(url, expander):
    expected = expander.expand("baseball tickets", mode="broad", senses={"baseball": "ball"}).to_dict()
    assert call_api(url, "expand?text=baseball+tickets&mode=broad&sense=baseball=ball").json == expected
    body = {"text": "baseball tickets", "mode": "broad", "senses": {"baseball": "ball"}}
    assert call_api(url, "expand", body).json == expected
    assert (
        call_api(url, "expand", body, {"content-type": "application/x-www-form-urlencoded"}).json == expected
    )


def test_rewrite_accepts_a_wrapped_or_bare_body(url, expander):
    rewritten = call_api(url, "rewrite", {"body": SOFA_SEARCH, "mode": "precise"}).json
    assert rewritten["changed"] and rewritten["body"] == expander.rewrite(SOFA_SEARCH, mode="precise")
    assert (
        call_api(url, "rewrite", SOFA_SEARCH | {"ext": {"expander": {"mode": "precise"}}}).json == rewritten
    )
    assert call_api(url, "rewrite?fields=other", SOFA_SEARCH).json["body"] == SOFA_SEARCH
    keyword = {"shop": {"mappings": {"properties": {"title": {"type": "keyword"}}}}}
    assert not call_api(url, "rewrite", {"body": SOFA_SEARCH, "mappings": keyword}).json["changed"]
    assert (
        b"[1e400]"
        in call_api(url, "rewrite", b'{"query":{"match":{"a":"sofa"}},"search_after":[1e400]}').body
    )


def test_parameter_and_path_aliases_are_accepted(url):
    expected = call_api(url, "expand?text=sofa").json
    assert call_api(url, "expand?q=sofa").json == call_api(url, "expand?query=sofa").json == expected
    assert call_api(url, "expand", {"query": "sofa", "feedback": False, "explain": True}).json == expected
    assert call_api(url, "expand", {"text": "sofa", "feedback": True}).status == 400
    assert call_api(url, "tag?q=sofa").json == call_api(url, "tag?text=sofa").json != []
    assert call_api(url, "senses?word=crane").json == call_api(url, "senses/crane").json != []
    assert call_api(url, "classes/baseball").json == call_api(url, "classes?word=baseball").json != []


def test_rewrite_reads_options_from_body_url_and_header(url, expander):
    search = {"query": {"match": {"title": "baseball"}}, "from": 10, "fields": ["price"]}
    options = {"mode": "precise", "senses": {"baseball": "ball"}, "strict": True}
    expected = expander.rewrite(search, **options)
    for response in (
        call_api(url, "rewrite", search | options | {"index": "shop"}),
        call_api(url, "rewrite", search | {"ext": {"expander": options}}),
        call_api(url, "rewrite?mode=precise&sense=baseball=ball&strict=true", search),
        call_api(url, "rewrite", search, {"x-expander": json.dumps(options)}),
    ):
        assert response.json["body"] == expected
    assert call_api(url, "rewrite", search | {"mode": "wide"}).status == 400
    assert call_api(url, "rewrite?mod=off", search).status == 400


def test_rewrite_takes_comma_separated_fields_with_a_cluster(home, engine_url, make_index):
    index = make_index([{"title": "couch"}], {"title": {"type": "text"}, "body": {"type": "text"}})
    with run_service(home=home, upstream=engine_url) as url:
        assert call_api(url, f"rewrite?index={index}&fields=body,title^2", SOFA_SEARCH).json["changed"]
        assert not call_api(url, f"rewrite?index={index}&fields=body", SOFA_SEARCH).json["changed"]


def test_rewrite_takes_a_search_without_a_query(url):
    assert call_api(url, "rewrite", {"size": 0}).json["body"] == {"size": 0}
    assert call_api(url, "rewrite", {"retriever": {"standard": SOFA_SEARCH}}).json["changed"]


def test_senses_classes_and_tags(url, expander):
    assert [c["label"] for c in call_api(url, "senses/hot%20dog").json] == [
        c.label for c in expander.senses("hot dog")
    ]
    assert call_api(url, "senses/zzzz").json == []
    (word_class,) = call_api(url, "classes?word=baseball&pos=n").json
    assert "softball" in word_class["members"] and word_class["facets"][0]["label"]
    assert len(call_api(url, "classes").json) == len(expander.classes())
    tags = call_api(url, "tag", {"text": "two sofas"}).json
    assert tags[-1]["lemma"] == "sofa" and tags == call_api(url, "tag?text=two+sofas").json


def test_context_sets_the_probabilities_of_senses(url):
    paths = ("senses/mouse?context=wireless+mouse", "senses/mouse?context=mouse+rat+poison")
    assert len({call_api(url, path).json[0]["label"] for path in paths}) == 2


def test_health_and_readiness_pass_without_a_cluster(url):
    assert call_api(url, "health").json["status"] == call_api(url, "ready").json["status"] == "ok"
    assert "--upstream" in send_request(url, "POST", "/shop/_search", SOFA_SEARCH).json["error"]["reason"]


def test_docs_page_serves_its_own_assets(url):
    asset_urls = re.findall(r'(?:href|src)="([^"]+)"', call_api(url, "docs").body.decode())
    assert len(asset_urls) >= 2 and all(
        send_request(url, "GET", asset_url).status == 200 for asset_url in asset_urls
    )


@pytest.mark.parametrize(
    ("path", "body", "status", "expected_text"),
    [
        ("expand", None, 400, "text"),
        ("expand?text=a&mode=wide", None, 400, "balanced"),
        ("expand?text=a&colour=red", None, 400, "colour"),
        ("expand?text=bank&sense=bank", None, 400, "WORD=SENSE"),
        ("expand?text=baseball&sense=baseball=bat", None, 400, "ball"),
        ("expand?text=a&from=de", None, 400, "expander build"),
        ("expand", {"text": "sofa " * 5000}, 400, "words"),
        ("expand", b"{", 400, "JSON"),
        ("expand", b'{"text": "\\ud800"}', 400, "JSON"),
        ("expand", b"[" * 30_000, 400, "nested"),
        ("expand", {"text": "a" * 100_000}, 413, "--max-body"),
        ("rewrite", {"body": SOFA_SEARCH, "feedback": True}, 400, "cluster"),
        ("rewrite", {"body": SOFA_SEARCH, "mappings": {"properties": {}}}, 400, "_mapping"),
        (
            "rewrite",
            {"body": SOFA_SEARCH, "mappings": {"a": {"mappings": {"properties": 1}}}},
            400,
            "_mapping",
        ),
        ("rewrite", {"body": SOFA_SEARCH, "mode": "wide"}, 400, "balanced"),
        ("rewrite", {"body": "sofa"}, 400, "body"),
        ("nothing", None, 404, "docs"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_rejected_with_a_remedy(url, path, body, status, expected_text):
    response = call_api(url, path, body)
    assert response.status == response.json["status"] == status
    assert expected_text in response.json["error"]["reason"]


def test_size_limit_counts_decompressed_bytes(url):
    for padding, status in (10, 200), (10_000_000, 413):
        body = gzip.compress(b'{"text": "sofa"}' + b" " * padding)
        assert call_api(url, "expand", body, {"content-encoding": "gzip"}).status == status


@pytest.mark.parametrize("mode", list(GenerationMode))
def test_schemathesis_finds_no_server_error(url, mode):
    operations = [
        result.ok()
        for result in schemathesis.openapi.from_url(f"{url}/_expander/openapi.json").get_all_operations()
    ]
    assert len(operations) >= 10
    for operation in operations:
        if mode == GenerationMode.NEGATIVE and not (operation.query or operation.body):
            continue

        @settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode))
        def validate_case(case):
            case.call_and_validate(checks=[not_a_server_error, response_schema_conformance], timeout=60)

        validate_case()
