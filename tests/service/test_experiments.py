"""The operator's defaults, the metrics for A/B tests, and encoding off the event loop."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from expander.expansion.pipeline import ExpansionPipeline
from expander.service.metrics import MAX_VARIANTS
from tests.support.serving import run_service
from tests.support.upstreams import NDJSON, encode_ndjson, read_metric, send_request


def build_search(text, **options):
    return {"query": {"match": {"body": {"query": text, "operator": "and"}}}, "ext": {"expander": options}}


@pytest.mark.parametrize("headers", [{}, {"accept-encoding": "gzip"}])
def test_empty_results_are_counted_by_variant(tiny_home, engine_url, furniture, headers):
    with run_service(
        home=tiny_home, upstream=engine_url, fields="body", model="none", variants=("a", "b")
    ) as url:
        searches = [
            build_search("red sofa", variant="a", mode="off"),
            build_search("red sofa", variant="b"),
            build_search("blue sofa", variant="unlisted"),
        ]
        for search in searches:
            send_request(url, "POST", f"/{furniture}/_search", search, headers)
        batch = encode_ndjson(*(line for search in searches for line in ({}, search)))
        send_request(url, "POST", f"/{furniture}/_msearch", batch, NDJSON | headers)
        for variant, empty_count in ("a", 2), ("b", 0), ("other", 2):
            assert read_metric(url, "expander_searches_total", variant=variant) == 2
            assert read_metric(url, "expander_empty_results_total", variant=variant) == empty_count


def test_variant_labels_are_bounded(tiny_home, mock):
    with run_service(home=tiny_home, upstream=mock.url, fields="body", model="none") as url:
        for number in range(MAX_VARIANTS + 5):
            send_request(url, "POST", "/i/_search", build_search("sofa", variant=f"v{number}"))
        assert read_metric(url, "expander_searches_total", variant="v0") == 1
        assert read_metric(url, "expander_searches_total", variant="other") == 5


def test_relax_is_a_default_that_a_search_overrides(tiny_home, engine_url, furniture):
    with run_service(home=tiny_home, upstream=engine_url, fields="body", model="none", relax=True) as url:
        path = f"/{furniture}/_search"
        assert send_request(url, "POST", path, build_search("green blue lamp", relax=False)).ids == []
        response = send_request(url, "POST", path, build_search("green blue lamp"))
        assert response.ids[0] == "3" and "blue" in str(response.json["ext"]["expander"]["relaxed"])
        total = response.json["hits"]["total"]["value"]
        assert (
            send_request(url, "POST", f"/{furniture}/_count", build_search("green blue lamp")).json["count"]
            == total
        )
        batch = encode_ndjson({}, build_search("blue lamp", relax=False), {}, build_search("green blue lamp"))
        items = send_request(url, "POST", f"/{furniture}/_msearch", batch, NDJSON).json["responses"]
        assert [item["hits"]["total"]["value"] for item in items] == [0, total]
        assert read_metric(url, "expander_relaxed_searches_total") == 3


def test_a_slow_expansion_blocks_no_other_request_and_is_cached(tiny_home, mock, monkeypatch):
    started, released, texts = threading.Event(), threading.Event(), []
    expand = ExpansionPipeline.expand

    def expand_slowly(self, query, *arguments, **keywords):
        texts.append(query.text)
        if query.text == "rug":
            started.set()
            assert released.wait(60)
        return expand(self, query, *arguments, **keywords)

    monkeypatch.setattr(ExpansionPipeline, "expand", expand_slowly)
    with run_service(home=tiny_home, upstream=mock.url, fields="body") as url, ThreadPoolExecutor() as pool:
        slow_response = pool.submit(send_request, url, "POST", "/i/_search", build_search("rug"))
        assert started.wait(60)
        for page in 0, 0, 10:
            assert (
                send_request(url, "POST", "/i/_search", build_search("sofa") | {"from": page}).status == 200
            )
        released.set()
        assert slow_response.result().outcome != "fallback"
    assert texts == ["rug", "sofa"]
