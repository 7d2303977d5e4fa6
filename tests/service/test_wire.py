"""What reaches the upstream, and the client, byte for byte."""

import gzip
import json
import socket
import zlib
from urllib.parse import quote, urlsplit

import pytest

from tests.support.upstreams import NDJSON, NO_HITS, Message, build_response, encode_ndjson, send_request

SOFA = {"query": {"match": {"body": "sofa"}}}
RAW_SOFA = json.dumps(SOFA).encode()
VENDOR = "application/vnd.elasticsearch+json; compatible-with=8"


@pytest.mark.parametrize("status", [200, 404, 429])
def test_headers_and_status_pass_both_ways(mock, mocked, status):
    response_headers = [("X-Elastic-Product", "Elasticsearch"), ("Warning", "299 a"), ("Warning", "299 b")]
    mock.override_handler = lambda r: (
        build_response(NO_HITS, status, response_headers) if r.path == "/i/_search" else None
    )
    headers = {"content-type": VENDOR, "accept": VENDOR, "x-opaque-id": "t1", "authorization": "Basic dTpw"}
    response = send_request(mocked, "POST", "/i/_search", SOFA, headers)
    (received,) = mock.search_requests
    assert b"couch" in received.body
    assert {name: received.get_header(name) for name in headers} == headers
    assert response.status == status
    assert response.get_header("x-elastic-product") == "Elasticsearch"
    assert [value for name, value in response.headers if name == "warning"] == ["299 a", "299 b"]


def test_only_hop_by_hop_headers_are_dropped_and_none_is_added(mock, mocked):
    headers = {"connection": "X-Hop", "x-hop": "1", "te": "trailers", "x-expander": "{}", "x-mine": "2"}
    send_request(mocked, "GET", "/", headers=headers)
    assert dict(mock.search_requests[0].headers) == {
        "host": urlsplit(mock.url).netloc,
        "accept-encoding": "identity",
        "x-mine": "2",
    }


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_compressed_chunked_search_expands_with_correct_headers(mock, mocked, encoding, compress):
    compressed = compress(RAW_SOFA)
    response = send_request(
        mocked, "POST", "/i/_search", iter([compressed[:9], compressed[9:]]), {"content-encoding": encoding}
    )
    (received,) = mock.search_requests
    assert "couch" in json.dumps(received.json)
    assert received.get_header("content-length") == str(len(received.body))
    assert (
        received.get_header("content-encoding") is None and received.get_header("transfer-encoding") is None
    )
    assert response.get_header("content-encoding") is None and response.outcome == "expanded"


def test_truncated_gzip_is_a_400(mock, mocked):
    response = send_request(
        mocked, "POST", "/i/_search", gzip.compress(RAW_SOFA)[:-12], {"content-encoding": "gzip"}
    )
    assert (response.status, response.json["error"]["type"]) == (400, "parse_exception")
    assert not mock.search_requests


def test_compressed_response_is_relayed_unchanged(mock, mocked):
    compressed = gzip.compress(json.dumps(NO_HITS).encode())
    mock.override_handler = lambda r: (
        Message(compressed, [("content-encoding", "gzip")]) if "_search" in r.path else None
    )
    assert (
        send_request(mocked, "POST", "/i/_search", SOFA, {"accept-encoding": "gzip, br, zstd"}).body
        == compressed
    )
    assert mock.search_requests[0].get_header("accept-encoding") == "gzip"


UNCHANGED = {
    "nothing to add": b'{ "query" : {"match": {"body": "xqzz\\u0079"}} }\n',
    "a field that is not named": b'{"query":{"match":{"tenant":"sofa"}}}',
    "a filter": b'{"query":{"bool":{"filter":{"match":{"body":"sofa"}}}}}',
    "a repeated key": b'{"query":{"match":{"body":"sofa"}},"size":1,"size":2}',
    "a comment": b'{/* c */"query":{"match":{"body":"sofa"}}}',
    "NaN": b'{"query":{"match":{"body":"sofa"}},"x":NaN}',
    "half a surrogate pair": b'{"query":{"match":{"body":"sofa \\ud800"}}}',
    "UTF-16": json.dumps(SOFA).encode("utf-16"),
    "truncated": RAW_SOFA[:-1],
    "a list": b"[1]",
    "too long": json.dumps(SOFA | {"x": "y" * 300_000}).encode(),
    "too many words": json.dumps({"query": {"match": {"body": "sofa " + "a " * 3000}}}).encode(),
    "too deep": RAW_SOFA[:-1] + b',"x":' + b"[" * 200 + b"]" * 200 + b"}",
    "far too deep": RAW_SOFA[:-1] + b',"x":' + b"[" * 20_000 + b"]" * 20_000 + b"}",
    "no body": b"",
}


@pytest.mark.parametrize("body", UNCHANGED.values(), ids=UNCHANGED)
def test_a_search_with_nothing_to_expand_arrives_byte_for_byte(mock, mocked, body):
    assert send_request(mocked, "POST", "/i/_search?a=%2c&b", body).outcome == "unchanged"
    assert [(received.target, received.body) for received in mock.search_requests] == [
        ("/i/_search?a=%2c&b", body)
    ]


@pytest.mark.parametrize("plain", [b'{"size": 0}', RAW_SOFA + b" " * 20_000_000], ids=["small", "huge"])
def test_gzip_that_is_not_expanded_is_forwarded_compressed(mock, mocked, plain):
    compressed = gzip.compress(plain, 1)
    send_request(mocked, "POST", "/i/_search", compressed, {"content-encoding": "gzip"})
    assert (mock.search_requests[0].body, mock.search_requests[0].get_header("content-encoding")) == (
        compressed,
        "gzip",
    )


@pytest.mark.parametrize(
    ("method", "target", "headers"),
    [
        ("POST", "/i/_delete_by_query", {}),
        ("POST", "/i/_update_by_query", {}),
        ("POST", "/i/_search/template", {}),
        ("POST", "/i/_doc/_search", {}),
        ("POST", "/%5Fsearch", {}),
        ("PUT", "/i/_search", {}),
        ("POST", "/i/_search?scroll=1m", {}),
        ("POST", "/.kibana/_search", {}),
        ("POST", "/remote:i/_search", {}),
        ("POST", "/_expanders/_search", {}),
        ("POST", "/%3Ci-%7Bnow%2Fd%7D%3E/_doc/a%2Cb//c", {}),
        ("POST", "/i/_search", {"content-type": "application/cbor"}),
        ("POST", "/i/_search", {"x-expander": '{"mode": "off"}'}),
    ],
)
def test_other_requests_arrive_byte_for_byte(mock, mocked, method, target, headers):
    send_request(mocked, method, target, RAW_SOFA, headers)
    assert [(received.method, received.target, received.body) for received in mock.search_requests] == [
        (method, target, RAW_SOFA)
    ]


def test_a_signed_request_keeps_its_body_and_its_host(mock, mocked):
    send_request(
        mocked, "POST", "/i/_search", RAW_SOFA, {"authorization": "AWS4-HMAC-SHA256 x", "host": "domain.test"}
    )
    assert [(received.body, received.get_header("host")) for received in mock.requests] == [
        (RAW_SOFA, "domain.test")
    ]


def test_number_literals_are_preserved_in_a_rewrite(mock, mocked):
    numbers = b"[18446744073709551616,1e400,0.12345678901234567890123,1.10,-0.0,2.5]"
    body = b'{"query":{"match":{"body":{"query":"sofa","boost":2.50}}},"search_after":%b}' % numbers
    assert send_request(mocked, "GET", "/i/_search", body).outcome == "expanded"
    assert mock.search_requests[0].method == "GET" and numbers in mock.search_requests[0].body


def test_options_never_reach_the_engine_and_other_plugins_keep_theirs(mock, mocked):
    send_request(mocked, "POST", "/i/_search", SOFA | {"ext": {"expander": {"mode": "off"}, "other": 1}})
    send_request(mocked, "POST", "/i/_search?scroll=1m", SOFA | {"ext": {"expander": None}})
    send_request(mocked, "POST", "/i/_search?q=lamp&sort=a:asc", {"ext": {"expander": {}}})
    assert [received.json for received in mock.search_requests] == [SOFA | {"ext": {"other": 1}}, SOFA, {}]


def test_the_body_s_options_override_the_header_s(mocked):
    body = SOFA | {"ext": {"expander": {"mode": "precise"}}}
    assert (
        send_request(mocked, "POST", "/i/_search", body, {"x-expander": '{"mode":"off"}'}).outcome
        == "expanded"
    )


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        ('{"mode": "wide"}', "balanced"),
        ('{"colour": 1}', "colour"),
        ('{"senses": {"sofa": "bed"}}', "bed"),
        ('{"from": "xx"}', "xx"),
        ("[1.10]", "object"),
    ],
)
def test_bad_options_are_a_400_in_the_engine_s_shape(mocked, options, expected_text):
    in_body = RAW_SOFA[:-1] + b',"ext":{"expander":%b}}' % options.encode()
    for response in (
        send_request(mocked, "POST", "/i/_search", in_body),
        send_request(mocked, "POST", "/i/_search", SOFA, {"x-expander": options}),
        send_request(mocked, "POST", "/i/_msearch", encode_ndjson({}, in_body), NDJSON),
    ):
        assert response.status == response.json["status"] == 400
        assert expected_text in response.json["error"]["root_cause"][0]["reason"]


def test_a_search_in_the_url_moves_to_a_body_with_matching_media_types(mock, mocked):
    send_request(mocked, "GET", "/i/_search?routing=a%2Cb&q=sofa&df=body&size=3", headers={"accept": VENDOR})
    send_request(
        mocked, "GET", f"/i/_search?source={quote(RAW_SOFA)}&source_content_type=application/json&size=3"
    )
    first, second = mock.search_requests
    assert (first.target, first.get_header("content-type")) == ("/i/_search?routing=a%2Cb&size=3", VENDOR)
    assert (second.target, second.get_header("content-type")) == ("/i/_search?size=3", "application/json")
    assert all(
        list(received.json) == ["query"] and b"couch" in received.body for received in mock.search_requests
    )


def test_a_batch_keeps_the_bytes_of_its_other_lines(mock, mocked):
    unusual_line = '{ "query": {"match": {"body": "lamp\u2028"}} }\r'.encode()
    send_request(
        mocked,
        "POST",
        "/i/_msearch",
        encode_ndjson(b"", unusual_line, b'{"index" : "j"}', SOFA, b"{}", b"{oops"),
        NDJSON,
    )
    lines = mock.search_requests[0].body.split(b"\n")
    assert b"couch" in lines.pop(3)
    assert lines == [b"{}", unusual_line, b'{"index" : "j"}', b"{}", b"{oops", b""]


@pytest.mark.parametrize(
    "batch", [encode_ndjson({}, {"size": 0}, {}), encode_ndjson({}, SOFA)[:-1], b"\n", b""]
)
def test_a_batch_with_nothing_to_expand_arrives_byte_for_byte(mock, mocked, batch):
    send_request(mocked, "POST", "/i/_msearch", batch, NDJSON)
    assert [received.body for received in mock.search_requests] == [batch]


@pytest.mark.parametrize("chunked", [False, True])
def test_large_bodies_stream_both_ways(mock, mocked, chunked):
    data = bytes(range(256)) * 40_000
    mock.override_handler = lambda request: Message(request.body)
    assert (
        send_request(mocked, "POST", "/_bulk", iter([data[:70_000], data[70_000:]]) if chunked else data).body
        == data
    )


def test_head_gives_the_length_and_no_body(mock, mocked):
    for _ in range(2):
        response = send_request(mocked, "HEAD", "/i")
        assert response.body == b"" and int(response.get_header("content-length")) > 0


@pytest.mark.parametrize(
    "raw",
    [
        b"HTTP/1.1 200 OK\r\n\r\nhello",
        b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello",
    ],
    ids=["until closed", "chunked", "after an interim answer"],
)
def test_every_response_framing_is_read(mock, mocked, raw):
    mock.override_handler = lambda request: raw.replace(b"OK\r\n", b"OK\r\nconnection: close\r\n")
    response = send_request(mocked, "GET", "/")
    assert (response.status, response.body) == (200, b"hello")


def test_expect_continue_is_answered(mock, mocked):
    address = urlsplit(mocked)
    with socket.create_connection((address.hostname, address.port), 30) as client:
        client.sendall(
            b"POST /_bulk HTTP/1.1\r\nhost: a\r\nexpect: 100-continue\r\ncontent-length: 2\r\n\r\n"
        )
        assert client.recv(100).startswith(b"HTTP/1.1 100")
        client.sendall(b"{}")
        assert client.recv(100).startswith(b"HTTP/1.1 200")
    assert mock.search_requests[0].body == b"{}"
