"""One HTTP/1.1 connection to a node, and one request and response on it.

This uses llhttp directly, because a general client costs about as much CPU time as a rewrite does.
`benchmarks.proxy.clients` compares it with aiohttp.
"""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from expander.service.http_errors import (
    ClientDisconnectedError,
    HttpError,
    UpstreamTimeoutError,
    UpstreamUnavailableError,
)

type Headers = list[tuple[bytes, bytes]]
type DisconnectWaiter = Callable[[], Awaitable[None]]
"""Returns when the client has disconnected."""

_MAX_BUFFERED_BYTES = 256 * 1024
_DISCONNECT_WATCH_DELAY_SECONDS = 0.5


class Connection(asyncio.Protocol):
    def __init__(self, idle_connections: list[Connection]) -> None:
        self.idle_connections = idle_connections
        """The node's pool, which holds this connection while it is open and unused."""
        self.loop = asyncio.get_running_loop()
        self.response: UpstreamResponse | None = None
        self.is_write_paused = False
        self.last_used_time = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = self.tcp_transport = cast(asyncio.Transport, transport)

    async def start_tls(self, context: ssl.SSLContext, hostname: str) -> None:
        """Add TLS above `tcp_transport`, which stays the transport to pause.

        A paused TLS transport discards its undecrypted buffer when the node closes without `close_notify`.
        """
        transport = await self.loop.start_tls(self.tcp_transport, self, context, server_hostname=hostname)
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.response:
            self.response.feed_data(data)
        else:
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if self.response:
            self.response.handle_eof(is_clean=exc is None)
        elif self in self.idle_connections:
            self.idle_connections.remove(self)

    def pause_writing(self) -> None:
        self.is_write_paused = True

    def resume_writing(self) -> None:
        self.is_write_paused = False
        if self.response:
            self.response.notify_waiter()


class UpstreamResponse:
    """A node's response. It exists from the moment that sending the request starts."""

    def __init__(self, connection: Connection, method: bytes, timeout: float) -> None:
        self.status = 0
        self.headers: Headers = []
        self.is_complete = False
        self.is_request_sent = False
        """The whole request was written, so the connection can be reused."""
        self.wait_for_disconnect: DisconnectWaiter | None = None
        self._connection = connection
        self._is_head_request = method == b"HEAD"
        self._timeout = timeout
        self._parser: HttpResponseParser | None = HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self._buffered_bytes = 0
        self._error: HttpError | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._disconnect_task: asyncio.Task[None] | None = None
        connection.response = self

    async def write(self, data: bytes) -> None:
        """Write part of the request, with backpressure from the node."""
        if self._parser and not self._connection.transport.is_closing():
            self._connection.transport.write(data)
        while self._connection.is_write_paused and not self.status:
            await self._wait_for_data()
        if self._error:
            raise self._error

    async def wait_for_headers(self) -> None:
        while not self.status:
            await self._wait_for_data()

    async def read_chunk(self) -> bytes:
        """Return the body bytes received since the last call. The body ends when `is_complete` is set."""
        while not self._chunks and not self.is_complete:
            await self._wait_for_data()
        if (
            self._parser
            and self._buffered_bytes > _MAX_BUFFERED_BYTES
            and not self._connection.tcp_transport.is_closing()
        ):
            self._connection.tcp_transport.resume_reading()
        data = b"".join(self._chunks)
        self._chunks, self._buffered_bytes = [], 0
        return data

    async def read(self) -> bytes:
        parts = [await self.read_chunk()]
        while not self.is_complete:
            parts.append(await self.read_chunk())
        return b"".join(parts)

    def abort(self, error: HttpError | None = None) -> None:
        """Close the connection if the response is incomplete, which makes the engine cancel a search."""
        if self._parser:
            self._error = error or ClientDisconnectedError()
            self._detach()
            self._connection.transport.abort()

    async def _wait_for_data(self) -> None:
        if self._error:
            raise self._error
        loop = self._connection.loop
        self._waiter = loop.create_future()
        self._timer = loop.call_later(
            min(_DISCONNECT_WATCH_DELAY_SECONDS, self._timeout), self._handle_slow_response
        )
        try:
            await self._waiter
        except asyncio.CancelledError:
            self.abort()
            raise
        finally:
            self._timer.cancel()

    def _handle_slow_response(self) -> None:
        self._watch_disconnect()
        self._timer = self._connection.loop.call_later(
            self._timeout - _DISCONNECT_WATCH_DELAY_SECONDS, self.abort, UpstreamTimeoutError(self._timeout)
        )

    def _watch_disconnect(self) -> None:
        """It costs a task, so only slow or large responses call it."""
        if self._parser and self.wait_for_disconnect and not self._disconnect_task:
            watcher = self._abort_on_disconnect(self.wait_for_disconnect)
            self._disconnect_task = self._connection.loop.create_task(watcher)

    async def _abort_on_disconnect(self, wait_for_disconnect: DisconnectWaiter) -> None:
        await wait_for_disconnect()
        self.abort()

    def notify_waiter(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def _detach(self) -> None:
        self._parser = self._connection.response = None
        if self._disconnect_task:
            self._disconnect_task.cancel()
        self.notify_waiter()

    def _finish(self, *, reusable: bool) -> None:
        connection = self._connection
        self.is_complete = True
        self._detach()
        if reusable and self.is_request_sent and not connection.tcp_transport.is_closing():
            if self._buffered_bytes > _MAX_BUFFERED_BYTES:
                connection.tcp_transport.resume_reading()
            connection.last_used_time = connection.loop.time()
            connection.idle_connections.append(connection)
        else:
            connection.transport.abort()

    def feed_data(self, data: bytes) -> None:
        assert self._parser
        try:
            self._parser.feed_data(data)
        except HttpParserError, HttpParserUpgrade:
            self.abort(
                UpstreamUnavailableError("The upstream did not answer in HTTP. Check http against https.")
            )
        if self._parser:
            if self._buffered_bytes > _MAX_BUFFERED_BYTES and not self._connection.tcp_transport.is_closing():
                self._connection.tcp_transport.pause_reading()
                self._watch_disconnect()
            self.notify_waiter()

    def handle_eof(self, *, is_clean: bool) -> None:
        has_length_header = any(name in (b"content-length", b"transfer-encoding") for name, _ in self.headers)
        if is_clean and self.status and not has_length_header:
            self._finish(reusable=False)
        else:
            self.abort(UpstreamUnavailableError("The cluster closed the connection before it had answered."))

    # Callbacks of HttpResponseParser.

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        if not self._parser:
            return
        status = self._parser.get_status_code()
        if status < 200:
            self.headers = []
            return
        self.status = status
        if self._is_head_request:
            self._finish(reusable=self._parser.should_keep_alive())

    def on_body(self, body: bytes) -> None:
        self._chunks.append(body)
        self._buffered_bytes += len(body)

    def on_message_complete(self) -> None:
        if self._parser and self.status:
            self._finish(reusable=self._parser.should_keep_alive())
