"""A node's address, credentials and TLS settings, for the synchronous client and the proxy alike.

Importing `elastic_transport` loads every HTTP client that is installed, so a proxy worker avoids it.
"""

import base64
import ssl
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import certifi
from urllib3.util import Url, parse_url
lazy from elastic_transport.client_utils import parse_cloud_id

from expander.engine.errors import EngineError

DEFAULT_PORTS = frozendict(http=80, https=443)


class NodeConfig(NamedTuple):
    scheme: str
    host: str
    port: int
    path_prefix: str
    headers: dict[str, str]
    ssl_context: ssl.SSLContext | None


def build_node_config(
    url: str | None,
    *,
    api_key: str | None,
    username: str | None,
    password: str | None,
    cloud_id: str | None,
    ca_certs: str | Path | None,
) -> NodeConfig:
    address = _parse_cloud_id(cloud_id) if cloud_id else _parse_url(url or "http://localhost:9200")
    headers = {}
    if api_key:
        # Kibana shows a key both encoded and as `id:secret`.
        encoded_key = base64.b64encode(api_key.encode()).decode() if ":" in api_key else api_key
        headers["authorization"] = f"ApiKey {encoded_key.strip()}"
    elif username or address.auth:
        if not username:
            username, _, password = map(unquote, (address.auth or "").partition(":"))
        credentials = f"{username}:{password or ''}"
        headers["authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"
    scheme, path = address.scheme or "", (address.path or "").strip("/")
    return NodeConfig(
        scheme,
        (address.host or "").strip("[]"),
        address.port or DEFAULT_PORTS[scheme],
        path and f"/{path}",
        headers,
        create_ssl_context(ca_certs) if scheme == "https" else None,
    )


def create_ssl_context(ca_certs: str | Path | None) -> ssl.SSLContext:
    """Trust the authorities in `ca_certs`, or else the system's and certifi's."""
    try:
        context = ssl.create_default_context(cafile=ca_certs)
    except OSError as error:
        raise EngineError(f"Cannot use --ca-certs {ca_certs}: {error}. Give a PEM file.") from error
    if not ca_certs:
        context.load_verify_locations(certifi.where())
    # Authorities that Elasticsearch generated before April 2025 have no keyUsage, which strict mode requires.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _parse_url(url: str) -> Url:
    try:
        address = parse_url(url.strip())
        if address.scheme not in DEFAULT_PORTS or not address.host:
            raise ValueError(address.scheme)
    except ValueError:
        # The message is logged, so it omits any password, and the cause is not chained.
        redacted_url = url.rpartition("@")[2]
        raise EngineError(
            f"{redacted_url!r} is not a cluster's URL. Give one like http://localhost:9200."
        ) from None
    return address


def _parse_cloud_id(cloud_id: str) -> Url:
    try:
        address = parse_cloud_id(cloud_id).es_address
    except ValueError:
        address = None
    if address is None:
        raise EngineError("The Cloud ID is not valid. Copy all of it from the deployment's page.")
    return Url("https", host=address[0], port=address[1])
