"""Every driver of the search pipeline behind one interface, in front of a recording relay to the engine."""

import asyncio
import json
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

import elasticsearch
import opensearchpy
import pytest

from expander import Expander
from expander.engine import Engine, EngineError
from expander.search.drivers import EngineSearcher
from tests.service.conftest import _relay, furniture, relay, tiny_home  # noqa: F401
from tests.support.serving import run_service
from tests.support.upstreams import NDJSON, encode_ndjson, send_request

DRIVER_NAMES = (
    "proxy",
    "proxy_msearch",
    "proxy_template",
    "elasticsearch",
    "elasticsearch_async",
    "opensearch_py",
    "engine",
)


class SearchFailedError(Exception):
    def __init__(self, status):
        self.status = status


class Deployment:
    """One configuration of Expander. Each method sends a search through one driver."""

    def __init__(self, upstream_url, proxy_url, expander, engine):
        self.upstream_url, self.proxy_url, self.expander, self._engine = (
            upstream_url,
            proxy_url,
            expander,
            engine,
        )

    def search_with_proxy(self, index, body, parameters, endpoint="_search"):
        response = send_request(self.proxy_url, "POST", f"/{index}/{endpoint}?{urlencode(parameters)}", body)
        if response.status != 200:
            raise SearchFailedError(response.status)
        return response.json

    def search_with_proxy_msearch(self, index, body, parameters):
        # These belong to the batch's URL. The others are keys of an item's header or body.
        header, url_parameters = {"index": index, **parameters}, {}
        if "filter_path" in header:
            url_parameters["filter_path"] = f"responses.{header.pop('filter_path')}"
        if "search_pipeline" in header:
            body = body | {"search_pipeline": header.pop("search_pipeline")}
        batch = encode_ndjson(header, body)
        response = send_request(
            self.proxy_url, "POST", f"/_msearch?{urlencode(url_parameters)}", batch, NDJSON
        )
        item = response.json["responses"][0] if response.status == 200 else response.json
        if "error" in item:
            raise SearchFailedError(item["status"])
        return item

    def search_with_proxy_template(self, index, body, parameters):
        source = {key: value for key, value in body.items() if key != "ext"}
        template = {"source": json.dumps(source, indent=1)} | ({"ext": body["ext"]} if "ext" in body else {})
        return self.search_with_proxy(index, template, parameters, "_search/template")

    def search_with_elasticsearch(self, index, body, parameters):
        with elasticsearch.Elasticsearch(self.upstream_url, max_retries=0) as client, _convert_errors():
            return self.expander.search(client, index=index, body=body, **parameters).body

    def search_with_elasticsearch_async(self, index, body, parameters):
        async def search():
            async with elasticsearch.AsyncElasticsearch(self.upstream_url, max_retries=0) as client:
                return (await self.expander.search(client, index=index, body=body, **parameters)).body

        with _convert_errors():
            return asyncio.run(search())

    def search_with_opensearch_py(self, index, body, parameters):
        with opensearchpy.OpenSearch(self.upstream_url, max_retries=0) as client, _convert_errors():
            return self.expander.search(client, index=index, body=body, **parameters)

    def search_with_engine(self, index, body, parameters):
        with _convert_errors():
            searcher = EngineSearcher(self.expander, self._engine)
            return searcher.search(index, body, parameters=parameters).response.decode()

    def bind_driver(self, driver_name):
        """Return `search(index, body, **url_parameters)`, which raises SearchFailedError for an error."""
        method = getattr(self, f"search_with_{driver_name}")
        return lambda index, body, **parameters: method(index, body, parameters)


@contextmanager
def _convert_errors():
    try:
        yield
    except (elasticsearch.ApiError, opensearchpy.TransportError) as error:
        raise SearchFailedError(error.status_code) from error
    except EngineError as error:
        raise SearchFailedError(error.status) from error


@pytest.fixture(scope="module")
def deploy():
    """Return a function that starts a Deployment, which lasts for the module."""
    with ExitStack() as stack:

        def start_deployment(upstream_url, home, **settings):
            settings = {"model": "none"} | settings
            proxy_url = stack.enter_context(
                run_service(home=home, upstream=upstream_url, mappings_ttl=0, **settings)
            )
            engine = stack.enter_context(Engine(upstream_url))
            return Deployment(upstream_url, proxy_url, Expander.load(home, **settings), engine)

        yield start_deployment


@pytest.fixture(params=DRIVER_NAMES)
def driver_name(request):
    return request.param
