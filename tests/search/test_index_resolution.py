"""A profile follows the name that was tuned, and expansion never stops without a report."""

import gc
import json
import shutil
import uuid
import weakref
from base64 import urlsafe_b64encode
from urllib.parse import unquote

import pytest

from expander import Expander
from expander.engine import Engine
from expander.service.diagnosis import diagnose_index
from expander.storage.home import get_lexicon_path
from tests.support.profiles import make_profile
from tests.support.serving import run_service
from tests.support.upstreams import NO_HITS, build_response, get_hit_ids, run_upstream, send_request

SOFA = {"query": {"match": {"body": "sofa"}}}
EXPLAINED = SOFA | {"ext": {"expander": {"explain": True}}}
TEXTS = ["green sofa", "green couch"] * 5
CREATED = "2026-01-01T00:00:00+00:00"
TEXT_FIELD = {"body": {"type": "text"}}


@pytest.fixture
def empty_home(tiny_home, tmp_path):
    shutil.copyfile(get_lexicon_path(tiny_home), get_lexicon_path(tmp_path))
    return tmp_path


def get_profile_name(response):
    return next((item.get("profile") for item in response["ext"]["expander"]["expansions"]), None)


def move_alias(engine, alias, old_index, new_index):
    actions = [
        {"remove": {"index": old_index, "alias": alias}},
        {"add": {"index": new_index, "alias": alias}},
    ]
    engine.request("POST", "/_aliases", {"actions": actions})


def get_health_warnings(url, headers=None):
    return " ".join(send_request(url, "GET", "/_expander/health", headers=headers).json["warnings"])


def list_problems(engine, home, index):
    findings = diagnose_index(engine, Expander.load(home, model="none"), index)
    return " ".join(finding.detail for finding in findings if finding.status == "problem")


@pytest.fixture(scope="module")
def generations(make_index):
    """Two indices whose `body` is text, and one in which it is a keyword."""
    documents = [{"body": text} for text in TEXTS]
    return [make_index(documents, {"body": {"type": kind}}) for kind in ("text", "text", "keyword")]


def test_a_profile_follows_an_alias_while_its_fields_fit(
    deploy, driver_name, engine, engine_url, empty_home, generations
):
    first, second, retyped = generations
    alias = f"expander-test-{uuid.uuid4().hex}"
    engine.request("PUT", f"/{first}/_alias/{alias}")
    make_profile(empty_home, TEXTS, alias, indices=(first,))
    search = deploy(engine_url, empty_home).bind_driver(driver_name)
    move_alias(engine, alias, first, second)
    assert get_profile_name(search(alias, EXPLAINED)) == get_profile_name(search(second, EXPLAINED)) == alias
    move_alias(engine, alias, second, retyped)
    response = search(alias, EXPLAINED)
    assert not get_hit_ids(response) and "no longer applies" in str(response["ext"]["expander"]["notes"])


def test_the_log_the_health_check_and_check_report_why_expansion_stopped(
    engine, engine_url, empty_home, generations, caplog
):
    first, _, retyped = generations
    alias, caller = f"expander-test-{uuid.uuid4().hex}", {"x-api-key": "caller"}
    engine.request("PUT", f"/{first}/_alias/{alias}")
    make_profile(empty_home, TEXTS, alias, indices=(first,), created=CREATED)
    with run_service(home=empty_home, upstream=engine_url, mappings_ttl=0, model="none") as url:

        def get_outcome(headers=caller):
            return send_request(url, "POST", f"/{alias}/_search", SOFA, headers).outcome

        assert get_outcome() == "expanded" and not list_problems(engine, empty_home, alias)
        move_alias(engine, alias, first, retyped)
        assert get_outcome({"x-api-key": "new caller"}) == get_outcome() == "unchanged"
        (record,) = [
            record for record in caplog.records if getattr(record, "event", "") == "expansion_stopped"
        ]
        for report in (
            record.fields["reason"],
            get_health_warnings(url),
            list_problems(engine, empty_home, alias),
        ):
            assert "The profile no longer applies" in report
        assert alias in get_health_warnings(url, caller) and alias not in get_health_warnings(url)
        move_alias(engine, alias, retyped, first)
        assert get_outcome() == "expanded" and not get_health_warnings(url)


def test_a_profile_follows_a_data_stream_and_a_pattern(deploy, engine, engine_url, empty_home):
    stream = f"expander-test-stream-{uuid.uuid4().hex}"
    template = {"mappings": {"properties": TEXT_FIELD}, "settings": {"number_of_replicas": 0}}
    definition = {"index_patterns": [stream], "data_stream": {}, "template": template}
    engine.request("PUT", f"/_index_template/{stream}", definition)
    engine.request("PUT", f"/_data_stream/{stream}")
    try:
        backing_indices = tuple(engine.get_mappings(stream))
        engine.request("POST", f"/{stream}/_rollover")
        search = deploy(engine_url, empty_home).bind_driver("elasticsearch")
        for name in stream, f"{stream[:-1]}*":
            path = make_profile(empty_home, TEXTS, name, indices=backing_indices).path
            assert get_profile_name(search(name, EXPLAINED)) == name
            path.unlink()
    finally:
        engine.request("DELETE", f"/_data_stream/{stream}")
        engine.request("DELETE", f"/_index_template/{stream}")


BACKING_INDICES = [f".ds-logs-2026.01.0{number}-00000{number}" for number in (1, 2)]
STREAM_ALIASES = {"everything": {}, "tenant-a": {"filter": {"term": {"tenant": "a"}}}}


def create_data_stream_handler(aliases, *, resolves_alias_names):
    """Mock Elasticsearch with the data stream `logs`.

    `_mapping` lists backing indices. `_alias` lists a stream's aliases under the stream's name, returns `{}`
    for a stream without any, and in some releases does not resolve an alias's name to its streams.
    """

    def handle_request(request):
        name = unquote(request.path.split("/")[1])
        if request.path.endswith("/_mapping"):
            return build_response(
                {index: {"mappings": {"properties": TEXT_FIELD}} for index in BACKING_INDICES}
            )
        if request.path.endswith("/_alias"):
            is_listed = aliases and (name == "logs" or (resolves_alias_names and ".ds-" not in name))
            return build_response({"logs": {"aliases": aliases}} if is_listed else {})
        if request.path.endswith("/_count"):
            return build_response({"count": len(TEXTS)})
        if request.path == "/":
            return build_response({"version": {"number": "9.2.0"}})
        buckets = [{"key": index} for index in BACKING_INDICES]
        result = NO_HITS | {"aggregations": {"indices": {"buckets": buckets}}}
        return build_response(result if request.body else {})

    return handle_request


@pytest.mark.parametrize("resolves_alias_names", [False, True])
@pytest.mark.parametrize("aliases", [{}, STREAM_ALIASES], ids=["no aliases", "aliases"])
def test_data_streams_on_elasticsearch(deploy, empty_home, aliases, resolves_alias_names):
    make_profile(empty_home, TEXTS, "logs", indices=BACKING_INDICES[:1], created=CREATED)
    handler = create_data_stream_handler(aliases, resolves_alias_names=resolves_alias_names)
    expected_profiles = {"logs": "logs", "log*": "logs", "hidden-alias": None}
    if aliases:
        expected_profiles |= {"everything": "logs", "tenant-a": None, "tenant-*": None}
    with run_upstream(handler) as upstream, Engine(upstream.url) as engine:
        deployment = deploy(upstream.url, empty_home)
        for name, expected in expected_profiles.items():
            for driver_name in "proxy", "elasticsearch":
                assert get_profile_name(deployment.bind_driver(driver_name)(name, EXPLAINED)) == expected, (
                    name
                )
            assert bool(list_problems(engine, empty_home, name)) == (expected is None)
            if name in ("logs", *aliases):
                pit_id = urlsafe_b64encode(json.dumps([*BACKING_INDICES, name]).encode()).decode()
                body = EXPLAINED | {"pit": {"id": pit_id}}
                assert (
                    get_profile_name(send_request(deployment.proxy_url, "POST", "/_search", body).json)
                    == expected
                )


def test_damaged_files_are_named_in_the_health_check_and_fail_no_search(engine_url, empty_home, furniture):
    path = make_profile(empty_home, TEXTS, "other").path
    path.write_bytes(path.read_bytes()[:200])
    settings = {"home": empty_home, "upstream": engine_url, "fields": "body", "model": "none"}
    with run_service(**settings) as url:
        assert send_request(url, "POST", f"/{furniture}/_search", SOFA).outcome == "expanded"
        assert path.name in get_health_warnings(url)
    get_lexicon_path(empty_home).write_bytes(b"damaged")
    with run_service(**settings) as url:
        assert send_request(url, "POST", f"/{furniture}/_search", EXPLAINED).ids == ["0"]
        assert "lexicon.bin" in get_health_warnings(url)
        assert send_request(url, "GET", "/_expander/expand?text=sofa").status == 503


def test_a_reload_frees_the_old_profile_and_rules_without_a_garbage_collection(empty_home):
    rules_path = empty_home / "rules.txt"
    rules_path.write_text("sofa, divan\n")
    make_profile(empty_home, TEXTS)
    expander = Expander.load(empty_home, rules=rules_path, model="none")
    expander.rewrite(SOFA, index="shop")
    references = [
        weakref.ref(expander.resolve_scope("shop").profile),
        weakref.ref(expander.rules.get_rules()),
    ]
    gc.disable()
    try:
        make_profile(empty_home, TEXTS * 2)
        rules_path.write_text("sofa, chesterfield\n")
        expander.rules.reload()
        assert "chesterfield" in str(expander.rewrite(SOFA, index="shop"))
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()
