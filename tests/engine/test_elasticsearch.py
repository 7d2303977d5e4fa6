"""What differs on Elasticsearch, against mocks that return its documented responses."""

import asyncio
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from elasticsearch import AsyncElasticsearch, Elasticsearch

from expander.engine import Engine, EngineError
from expander.engine.adapter import adapt_client
from expander.errors import ExpanderError
from tests.support.upstreams import NO_HITS, build_failure, build_response, run_upstream


def test_version_is_optional_without_the_monitor_privilege():
    with run_upstream(lambda _: build_response(build_failure(403, "security_exception"), 403)) as cluster:
        assert "monitor" in Engine(cluster.url).describe_version()
        with pytest.raises(ExpanderError, match="privilege"):
            Engine(cluster.url).get_mappings("shop")


def test_index_is_created_without_the_settings_that_serverless_rejects():
    reason = (
        "Settings [index.auto_expand_replicas,index.number_of_shards] are not available when running in "
        "serverless mode"
    )

    def handle_request(request):
        if "number_of_shards" in request.json["settings"]:
            return build_response({"error": {"type": "illegal_argument_exception", "reason": reason}}, 400)
        return build_response({"acknowledged": True})

    settings = {"number_of_shards": 1, "index.auto_expand_replicas": "0-1", "mapping.ignore_malformed": True}
    with run_upstream(handle_request) as cluster:
        Engine(cluster.url).create_index("shop", {}, settings)
    assert cluster.requests[-1].json["settings"] == {"mapping.ignore_malformed": True}


def test_versioned_media_type_reaches_elasticsearch():
    with run_upstream(
        lambda _: build_response(NO_HITS, 200, [("X-Elastic-Product", "Elasticsearch")])
    ) as mock:
        adapt_client(Elasticsearch(mock.url)).search(index="shop", size=0)
    (request,) = mock.requests
    assert "compatible-with=" in request.get_header("accept")
    assert "compatible-with=" in request.get_header("content-type")


def test_elastic_clients_work_with_either_engine(engine_url, make_index):
    index = make_index([{"text": "sofa"}])

    async def count_hits_async():
        async with AsyncElasticsearch(engine_url) as client:
            return (await adapt_client(client).search(index=index, size=0))["hits"]["total"]["value"]

    with Elasticsearch(engine_url) as client:
        assert index in adapt_client(client).indices.get_mapping(index=index)
        assert adapt_client(client).msearch(index=index, searches=[{}, {}])["responses"][0]["hits"]["hits"]
    assert asyncio.run(count_hits_async()) == 1


def test_authority_without_key_usage_is_trusted(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    authority_name = x509.Name.from_rfc4514_string("CN=authority")

    def sign_certificate(subject, extension):
        builder = x509.CertificateBuilder(
            authority_name, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        certificate = builder.add_extension(extension, critical=True).sign(key, hashes.SHA256())
        return certificate.public_bytes(serialization.Encoding.PEM)

    authority_path, node_path = tmp_path / "ca.pem", tmp_path / "node.pem"
    authority_path.write_bytes(sign_certificate(authority_name, x509.BasicConstraints(True, None)))
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    node_path.write_bytes(
        sign_certificate(x509.Name.from_rfc4514_string("CN=node"), address)
        + key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(node_path)
    with run_upstream(tls=context) as cluster:
        assert Engine(cluster.url, ca_certs=authority_path).search("shop", {}) == NO_HITS
        with pytest.raises(EngineError, match="--ca-certs"):
            Engine(cluster.url).search("shop", {})
        with pytest.raises(EngineError, match="TLS"):
            Engine(cluster.url.replace("127.0.0.1", "localhost"), ca_certs=authority_path).search("shop", {})
