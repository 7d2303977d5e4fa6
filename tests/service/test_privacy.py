"""Nobody learns through Expander what the cluster would not show them.

The local engine has no security plugin, so a relay in front of it implements access control.
"""

import base64
import shutil
import uuid
from fnmatch import fnmatchcase
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from expander.storage.home import get_lexicon_path
from expander.tuner import tune_index
from tests.support.serving import run_service
from tests.support.upstreams import build_failure, build_response, send_request

SOFA = {"query": {"match": {"body": "sofa"}}}
EXPLAINED = SOFA | {"ext": {"expander": {"explain": True}}}
SERVICE_AUTHORIZATION = "Basic " + base64.b64encode(b"expander:service-secret").decode()
READER, OUTSIDER = {"authorization": "Bearer reader"}, {"authorization": "Bearer outsider"}


@pytest.fixture(scope="module")
def tuned(engine, make_index, home, tmp_path_factory):
    """An index with a profile, in which only tenant b has the word `moonrocket`."""
    texts = ["a green sofa under the moon", "a soft couch by the window", "a rocket on the table"] * 10
    documents = [
        *({"body": text, "tenant": "a"} for text in texts),
        *[{"body": "a moonrocket", "tenant": "b"}] * 5,
    ]
    index = make_index(documents, {"body": {"type": "text"}, "tenant": {"type": "keyword"}})
    alias, filtered_alias = (f"expander-test-alias-{uuid.uuid4().hex}" for _ in range(2))
    engine.request("PUT", f"/{index}/_alias/{alias}")
    engine.request("PUT", f"/{index}/_alias/{filtered_alias}", {"filter": {"term": {"tenant": "a"}}})
    tuned_home = tmp_path_factory.mktemp("tuned")
    shutil.copyfile(get_lexicon_path(home), get_lexicon_path(tuned_home))
    tune_index(engine, index, home=tuned_home, fields=["body"], model="none")
    return SimpleNamespace(index=index, alias=alias, filtered_alias=filtered_alias, home=tuned_home)


@pytest.fixture(scope="module")
def _secured_proxy(tuned, _relay):
    with run_service(
        home=tuned.home,
        upstream=_relay.url,
        fields="body",
        model="none",
        username="expander",
        password="service-secret",
    ) as url:
        yield url


@pytest.fixture
def secured_proxy(_secured_proxy, relay, tuned):
    """A proxy whose credentials read only metadata. The reader may only search. The outsider is denied."""

    def authorize_request(request):
        authorization, is_metadata = request.get_header("authorization"), request not in relay.search_requests
        if authorization is None:
            return build_response(
                build_failure(401, "security_exception"), 401, [("www-authenticate", "Basic")]
            )
        if (authorization == SERVICE_AUTHORIZATION and is_metadata) or (
            authorization == READER["authorization"] and not is_metadata
        ):
            return None
        name = unquote(request.path.split("/")[1])
        if "*" in name and fnmatchcase(tuned.index, name):
            empty_response = {"_shards": {"total": 0, "successful": 0}, "hits": {"hits": []}}
            return build_response({} if is_metadata else empty_response)
        return build_response(build_failure(403, "security_exception"), 403)

    relay.override_handler = authorize_request
    return _secured_proxy


def get_profile_name(response):
    return response.json["ext"]["expander"]["expansions"][0].get("profile")


def test_the_service_s_credentials_read_metadata_and_nothing_else(secured_proxy, relay, tuned):
    for headers in READER, {}:
        send_request(secured_proxy, "POST", f"/{tuned.alias}/_search", EXPLAINED, headers)
        send_request(
            secured_proxy,
            "POST",
            f"/{tuned.index}/_search",
            SOFA,
            headers | {"x-expander": '{"feedback":true}'},
        )
        send_request(
            secured_proxy, "GET", f"/_expander/expand?text=moon+rocket&index={tuned.index}", headers=headers
        )
    assert {request.get_header("authorization") for request in relay.search_requests} == {
        READER["authorization"],
        None,
    }
    assert send_request(secured_proxy, "GET", f"/{tuned.index}/_mapping").status == 401
    assert send_request(secured_proxy, "POST", f"/{tuned.index}/_search", SOFA, READER).outcome == "expanded"


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "expand?text=sofa&index={}", None),
        ("GET", "senses/sofa?index={}", None),
        ("GET", "tag?text=sofa&index={}", None),
        ("POST", "rewrite?index={}", SOFA),
    ],
)
def test_the_api_shows_an_index_only_to_those_who_may_search_it(secured_proxy, tuned, method, path, body):
    target = "/_expander/" + path.format(tuned.index)
    assert send_request(secured_proxy, method, target, body, READER).status == 200
    assert send_request(secured_proxy, method, target, body, OUTSIDER).status == 403
    anonymous = send_request(secured_proxy, method, target, body)
    assert (anonymous.status, anonymous.get_header("www-authenticate")) == (401, "Basic")
    by_pattern = send_request(
        secured_proxy, method, "/_expander/" + path.format(f"{tuned.index[:-1]}*"), body, OUTSIDER
    )
    assert by_pattern.status in (403, 404) and tuned.index.encode() not in by_pattern.body


def test_a_pattern_over_forbidden_indices_discloses_nothing(secured_proxy, tuned):
    wrong_sense = SOFA | {"ext": {"expander": {"senses": {"sofa": "no such sense"}}}}
    for body in SOFA, EXPLAINED, wrong_sense:
        response = send_request(secured_proxy, "POST", f"/{tuned.index[:-1]}*/_search", body, OUTSIDER)
        assert (response.status, response.outcome) == (200, "unchanged")
        assert b"couch" not in response.body and tuned.index.encode() not in response.body
    assert send_request(secured_proxy, "POST", f"/{tuned.index}/_search", wrong_sense, OUTSIDER).status == 403


def test_one_caller_s_mappings_are_not_cached_for_another(mock, mocked, caplog):
    def authorize_request(request):
        outsider = request.get_header("authorization") == OUTSIDER["authorization"]
        return (
            build_response(build_failure(403, "security_exception"), 403)
            if outsider and "_mapping" in request.path
            else None
        )

    mock.override_handler = authorize_request
    for headers, outcome in (OUTSIDER, "unchanged"), (READER, "expanded"), (OUTSIDER, "unchanged"):
        assert send_request(mocked, "POST", "/private/_search", SOFA, headers).outcome == outcome
    explained = send_request(mocked, "POST", "/private/_search", EXPLAINED, OUTSIDER).json["ext"]["expander"]
    assert "view_index_metadata" in explained["notes"][0]
    assert [getattr(record, "event", "") for record in caplog.records] == ["mappings_unreadable"]


def test_a_profile_applies_through_an_unfiltered_alias_only(secured_proxy, tuned, open_pit, caplog):
    for name, profile in (tuned.index, tuned.index), (tuned.alias, tuned.index), (tuned.filtered_alias, None):
        assert (
            get_profile_name(send_request(secured_proxy, "POST", f"/{name}/_search", EXPLAINED, READER))
            == profile
        )
        under_pit = EXPLAINED | {"pit": {"id": open_pit(name)}}
        assert get_profile_name(send_request(secured_proxy, "POST", "/_search", under_pit, READER)) == profile
        expansion = send_request(
            secured_proxy, "GET", f"/_expander/expand?text=sofa&index={name}", headers=READER
        ).json
        assert expansion.get("profile") == profile
    assert "profile_lost" not in caplog.text


@pytest.mark.parametrize(
    ("method", "target", "extra_keys"),
    [
        ("GET", "/_expander/expand?text=moon+rocket&index={}", None),
        ("POST", "/_expander/rewrite?index={}", {}),
        ("POST", "/{}/_search", {"ext": {"expander": {"explain": True}}}),
        ("POST", "/{}/_search", {"profile": True}),
        ("POST", "/{}/_validate/query?explain=true", {}),
    ],
)
def test_a_word_from_the_index_is_shown_only_to_those_whose_search_finds_it(
    secured_proxy, relay, tuned, method, target, extra_keys
):
    body = None if extra_keys is None else {"query": {"match": {"body": "moon rocket"}}, **extra_keys}
    target = target.format(tuned.index)
    assert b"moonrocket" in send_request(secured_proxy, method, target, body, READER).body

    # Document-level security: the same index, and only one tenant's documents.
    authorize_request = relay.override_handler

    def apply_document_security(request):
        if request in relay.search_requests:
            request.target = request.target.replace(tuned.index, tuned.filtered_alias)
        return authorize_request(request)

    relay.override_handler = apply_document_security
    response = send_request(secured_proxy, method, target, body, READER)
    assert response.status == 200 and b"moon" in response.body and b"moonrocket" not in response.body
