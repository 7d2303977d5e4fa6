"""The cluster's nodes: connection pools, round-robin balancing and failover."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from time import monotonic

from expander.engine.connection import DEFAULT_PORTS, build_node_config
from expander.errors import InputError
from expander.service import logs
from expander.service.http_errors import UpstreamUnavailableError
from expander.service.settings import Settings
from expander.service.wire.connection import Connection, DisconnectWaiter, Headers, UpstreamResponse

type Body = bytes | AsyncIterator[bytes]

_CONNECT_TIMEOUT_SECONDS = 5
_RETRY_DELAY_SECONDS = 3
_IDLE_TIMEOUT_SECONDS = 15
"""Load balancers drop idle connections silently, and a write sent on such a connection cannot be retried."""


class Node:
    def __init__(self, url: str | None, settings: Settings) -> None:
        config = build_node_config(
            url,
            api_key=settings.api_key,
            username=settings.username,
            password=settings.password,
            cloud_id=settings.cloud_id,
            ca_certs=settings.ca_certs,
        )
        host = f"[{config.host}]" if ":" in config.host else config.host
        authority = host if config.port == DEFAULT_PORTS[config.scheme] else f"{host}:{config.port}"
        self.url = f"{config.scheme}://{authority}{config.path_prefix}"
        self.authorization = config.headers.get("authorization", "").encode()
        self.address = config.host, config.port
        self.path_prefix = config.path_prefix.encode()
        self.host_line = b"host: %b\r\n" % authority.encode()
        self.ssl_context = config.ssl_context
        self.idle_connections: list[Connection] = []
        self.down_until = 0.0

    def take_idle_connection(self) -> Connection | None:
        idle_connections = self.idle_connections
        while (
            idle_connections
            and idle_connections[0].loop.time() - idle_connections[0].last_used_time > _IDLE_TIMEOUT_SECONDS
        ):
            idle_connections.pop(0).transport.close()
        while idle_connections:
            if not (connection := idle_connections.pop()).transport.is_closing():
                return connection
        return None

    async def open_connection(self, timeout: float) -> Connection:
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(min(timeout, _CONNECT_TIMEOUT_SECONDS)):
            _, connection = await loop.create_connection(
                lambda: Connection(self.idle_connections), *self.address
            )
            if self.ssl_context:
                await connection.start_tls(self.ssl_context, self.address[0])
        if self.down_until:
            self.down_until = 0.0
            logs.info("node_up", node=self.url)
        return connection

    def mark_down(self, error: OSError) -> UpstreamUnavailableError:
        if not self.down_until:
            logs.warning("node_down", node=self.url, error=str(error) or "timed out")
        self.down_until = monotonic() + _RETRY_DELAY_SECONDS
        if isinstance(error, ssl.SSLError):
            return UpstreamUnavailableError(
                "TLS with the cluster failed. Check Expander's --upstream and --ca-certs."
            )
        return UpstreamUnavailableError(
            "Cannot reach the cluster. Check that it is running, and Expander's --upstream."
        )


class Upstream:
    def __init__(self, settings: Settings) -> None:
        if settings.upstream and settings.cloud_id:
            raise InputError("Give --upstream or --cloud-id, not both.")
        self.nodes = [Node(url, settings) for url in settings.upstream] or [Node(None, settings)]
        self.timeout = settings.timeout
        self._request_count = 0

    async def send(
        self,
        method: bytes,
        target: bytes,
        headers: Headers,
        body: Body = b"",
        *,
        length: bytes | None = None,
        host: bytes | None = None,
        idempotent: bool = True,
        timeout: float | None = None,
        wait_for_disconnect: DisconnectWaiter | None = None,
    ) -> UpstreamResponse:
        """Return when the response's headers have arrived.

        A streamed body is sent with Content-Length `length`, or else chunked. An `idempotent` request is
        retried if its connection breaks before any response.
        """
        header_lines = b"".join([b"%b: %b\r\n" % header for header in headers])
        if not isinstance(body, bytes):
            header_lines += (
                b"content-length: %b\r\n" % length if length else b"transfer-encoding: chunked\r\n"
            )
        elif body or method in (b"POST", b"PUT"):
            header_lines += b"content-length: %d\r\n" % len(body)
        timeout = timeout or self.timeout
        self._request_count += 1
        node = self.nodes[self._request_count % len(self.nodes)]
        connection = None if node.down_until else node.take_idle_connection()
        retry_count = len(self.nodes) if idempotent and isinstance(body, bytes) else 0
        is_retry = False
        while True:
            if not connection:
                node, connection = await self._connect(node, timeout, bypass_pool=is_retry)
            host_line = b"host: %b\r\n" % host if host else node.host_line
            head = b"%b %b%b HTTP/1.1\r\n%b%b\r\n" % (
                method,
                node.path_prefix,
                target,
                host_line,
                header_lines,
            )
            response = UpstreamResponse(connection, method, timeout)
            try:
                if isinstance(body, bytes):
                    response.is_request_sent = True
                    connection.transport.write(head + body)
                else:
                    await _send_streamed_body(response, head, body, chunked=not length)
                response.wait_for_disconnect = wait_for_disconnect if response.is_request_sent else None
                await response.wait_for_headers()
            except UpstreamUnavailableError:
                if not retry_count:
                    raise
                retry_count, is_retry = retry_count - 1, True
                node, connection = self.nodes[(self.nodes.index(node) + 1) % len(self.nodes)], None
            else:
                return response

    async def _connect(
        self, first_node: Node, timeout: float, *, bypass_pool: bool
    ) -> tuple[Node, Connection]:
        """Connect to the first available node. Nothing has been sent, so failover is always safe."""
        start, now = self.nodes.index(first_node), monotonic()
        for node in sorted(self.nodes[start:] + self.nodes[:start], key=lambda node: node.down_until > now):
            if node.down_until:
                # One request probes the node, and the others skip it meanwhile.
                node.down_until = now + _CONNECT_TIMEOUT_SECONDS
            elif not bypass_pool and (connection := node.take_idle_connection()):
                return node, connection
            try:
                return node, await node.open_connection(timeout)
            except OSError as error:
                failure = node.mark_down(error)
        raise failure

    def close(self) -> None:
        for node in self.nodes:
            while node.idle_connections:
                node.idle_connections.pop().transport.close()


async def _send_streamed_body(
    response: UpstreamResponse, head: bytes, body: AsyncIterator[bytes], *, chunked: bool
) -> None:
    try:
        await response.write(head)
        async for chunk in body:
            if response.status:
                return  # The node responded before the body ended.
            if chunk:
                await response.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked else chunk)
        response.is_request_sent = True
        if chunked:
            await response.write(b"0\r\n\r\n")
    except BaseException:
        response.abort()
        raise
