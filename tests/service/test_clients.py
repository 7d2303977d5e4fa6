"""The official clients, with nothing changed but their URL."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import elasticsearch
import opensearchpy
import pytest
from elasticsearch import helpers
from elasticsearch.dsl import Search

from tests.support.serving import run_service
from tests.support.upstreams import get_hit_ids

SOFA = {"match": {"body": "sofa"}}
EXPANDED_IDS = ["0", "1", "2"]
JAVASCRIPT = Path(__file__).parent / "javascript"


@pytest.fixture(scope="module")
def url(tiny_home, engine, engine_url):
    is_opensearch = engine.describe_version().startswith("OpenSearch")
    with run_service(
        home=tiny_home, upstream=engine_url, fields="body", model="none", adapt_clients=is_opensearch
    ) as url:
        yield url


@pytest.fixture
def empty_index(make_index):
    return make_index([], {"body": {"type": "text"}})


@pytest.mark.parametrize("compress", [False, True])
def test_elasticsearch(url, furniture, compress):
    with elasticsearch.Elasticsearch(url, http_compress=compress, request_timeout=60) as client:
        assert client.perform_request("GET", "/_expander/health")["status"] == "ok"
        assert client.ping() and client.indices.exists(index=furniture)
        assert sorted(get_hit_ids(client.search(index=furniture, query=SOFA))) == EXPANDED_IDS
        assert sorted(get_hit_ids(client.search(index=furniture, q="sofa"))) == EXPANDED_IDS
        assert get_hit_ids(client.search(index=furniture, query=SOFA, ext={"expander": {"mode": "off"}})) == [
            "0"
        ]
        assert client.count(index=furniture, query=SOFA)["count"] == 3
        assert client.explain(index=furniture, id="1", query=SOFA)["matched"]
        assert client.indices.validate_query(index=furniture, query=SOFA)["valid"]
        (item,) = client.msearch(index=furniture, searches=[{}, {"query": SOFA}])["responses"]
        assert sorted(get_hit_ids(item)) == EXPANDED_IDS
        assert len(Search(using=client, index=furniture).query("match", body="sofa").execute()) == 3
        with pytest.raises(elasticsearch.NotFoundError):
            client.search(index="expander-test-missing", query=SOFA)
        with pytest.raises(elasticsearch.BadRequestError, match="Unknown mode"):
            client.search(index=furniture, query=SOFA, ext={"expander": {"mode": "wide"}})


def test_helpers_load_and_export_and_a_delete_is_not_widened(url, empty_index):
    actions = [{"_index": empty_index, "body": text} for text in ("sofa", "couch") * 100]
    with elasticsearch.Elasticsearch(url, request_timeout=60) as client:
        assert helpers.bulk(client, actions, chunk_size=70, refresh=True) == (200, [])
        assert len(list(helpers.scan(client, {"query": SOFA}, index=empty_index, size=30))) == 100
        assert client.delete_by_query(index=empty_index, query=SOFA, refresh=True)["deleted"] == 100
        assert client.count(index=empty_index, query=SOFA)["count"] == 100


def test_elasticsearch_async(url, empty_index):
    async def run_client():
        async with elasticsearch.AsyncElasticsearch(url, request_timeout=60) as client:
            actions = [{"_index": empty_index, "_id": text, "body": text} for text in ("sofa", "couch")]
            await helpers.async_bulk(client, actions, refresh=True)
            responses = await asyncio.gather(
                *(client.search(index=empty_index, query=SOFA) for _ in range(8))
            )
            scanned = [
                hit["_id"] async for hit in helpers.async_scan(client, {"query": SOFA}, index=empty_index)
            ]
            return list(map(get_hit_ids, responses)), scanned

    assert asyncio.run(run_client()) == ([["sofa", "couch"]] * 8, ["sofa"])


def test_elasticsearch_sniffing_returns_the_proxy_s_address(url, furniture):
    with elasticsearch.Elasticsearch(
        url, sniff_on_start=True, sniff_timeout=60, request_timeout=60
    ) as client:
        assert {node.base_url for node in client.transport.node_pool.all()} == {url}
        assert sorted(get_hit_ids(client.search(index=furniture, query=SOFA))) == EXPANDED_IDS


def test_opensearch_py_sniffing_returns_the_proxy_s_address(proxy, furniture):
    client = opensearchpy.OpenSearch(proxy, sniff_on_start=True, http_compress=True, timeout=60)
    assert {connection.host for connection in client.transport.connection_pool.connections} == {proxy}
    assert sorted(get_hit_ids(client.search(index=furniture, body={"query": SOFA}))) == EXPANDED_IDS
    (item,) = client.msearch(index=furniture, body=[{}, {"query": SOFA}])["responses"]
    assert sorted(get_hit_ids(item)) == EXPANDED_IDS
    assert len(list(opensearchpy.helpers.scan(client, {"query": SOFA}, index=furniture))) == 1
    client.close()


def test_the_product_header_is_added_only_with_adapt_clients(mocked):
    with elasticsearch.Elasticsearch(mocked) as client, pytest.raises(elasticsearch.UnsupportedProductError):
        client.info()


def test_javascript(url, empty_index):
    if not shutil.which("node") or not (JAVASCRIPT / "node_modules").is_dir():
        pytest.skip("Needs Node.js, and `make test` to install the client.")
    process = subprocess.run(
        ["node", "client.js", url, empty_index], cwd=JAVASCRIPT, capture_output=True, timeout=120
    )
    assert process.returncode == 0, process.stderr.decode()
    assert json.loads(process.stdout) == {
        "loaded": 3,
        "exists": True,
        "search": ["0", "1"],
        "off": ["0"],
        "count": 2,
        "msearch": [["0", "1"]],
        "scrolled": ["green sofa"],
        "sniffed": [url],
    }
