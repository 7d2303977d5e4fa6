"""`ext.expander` never reaches the engine, even in a body that the proxy does not parse."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expander.service.proxy.option_mask import OptionMask
from expander.service.proxy.parsing import MAX_JSON_VALUES
from tests.support.serving import run_service
from tests.support.upstreams import NDJSON, encode_ndjson, get_hit_ids, send_request

SEARCH = {"query": {"match": {"body": "sofa"}}, "ext": {"expander": {"mode": "broad"}}}
LARGE_SEARCH = SEARCH | {"post_filter": {"bool": {"must_not": {"ids": {"values": ["x" * 100] * 7000}}}}}
KEYS = st.sampled_from(["ext", "expander", "other", '"', "}", "//", "#"])
VALUES = st.recursive(
    KEYS | st.integers(0, 9) | st.just("x" * 1500),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(KEYS, children, max_size=4),
    max_leaves=8,
)


def mask_options(content, chunk_size):
    mask = OptionMask()
    chunks = [
        mask.feed(content[offset : offset + chunk_size]) for offset in range(0, len(content), chunk_size)
    ]
    return b"".join(chunks) + mask.feed(b"", is_last=True)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(
    st.dictionaries(KEYS, VALUES),
    st.dictionaries(KEYS, VALUES),
    st.integers(1, 3000),
    st.sampled_from([None, 1]),
)
def test_only_the_options_are_masked_at_any_chunk_size(body, extensions, chunk_size, indent):
    content = json.dumps(body | {"ext": extensions}, indent=indent).encode()
    masked = mask_options(content, chunk_size)
    expected_extensions = {key: value for key, value in extensions.items() if key != "expander"}
    assert len(masked) == len(content) and json.loads(masked) == body | {"ext": expected_extensions}
    assert masked == content or "expander" in extensions


@pytest.fixture(scope="module")
def limited_proxy(tiny_home, engine_url):
    with run_service(
        home=tiny_home, upstream=engine_url, fields="body", max_body=600_000, model="none"
    ) as url:
        yield url


@pytest.mark.parametrize(
    ("query_string", "content", "headers"),
    [
        (
            "",
            b'{/* "ext": { */"query":{"match":{"body":"sofa"}},"ext":{// }\n"expander"/**/:{"mode":"off"}}}',
            {},
        ),
        ("", json.dumps(SEARCH | {"stats": ["a"] * MAX_JSON_VALUES}).encode(), {}),
        ("?preference=a;size=5", json.dumps(SEARCH).encode(), {}),
        ("", json.dumps(LARGE_SEARCH).encode(), {}),
        ("", json.dumps(LARGE_SEARCH, sort_keys=True).encode(), {}),
        ("", gzip.compress(json.dumps(LARGE_SEARCH).encode()), {"content-encoding": "gzip"}),
    ],
    ids=[
        "comments",
        "many values",
        "semicolon",
        "large",
        "large with the options first",
        "large and compressed",
    ],
)
def test_an_unparsed_search_succeeds(limited_proxy, furniture, query_string, content, headers):
    response = send_request(limited_proxy, "POST", f"/{furniture}/_search{query_string}", content, headers)
    assert (response.status, response.outcome, response.ids) == (200, "unchanged", ["0"])


@pytest.mark.parametrize(
    "line", [LARGE_SEARCH, b"/* comment */" + json.dumps(SEARCH).encode()], ids=["large", "comment"]
)
def test_an_unparsed_batch_item_succeeds(limited_proxy, furniture, line):
    response = send_request(
        limited_proxy, "POST", f"/{furniture}/_msearch", encode_ndjson({}, line, {}, line), NDJSON
    )
    assert [get_hit_ids(item) for item in response.json["responses"]] == [["0"], ["0"]]
