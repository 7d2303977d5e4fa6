"""Uvicorn's HTTP/1.1 protocol, with limits on slow clients and large headers."""

import asyncio
from http import HTTPStatus
from typing import Literal, override

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from expander.service.http_errors import HttpError

MAX_HEADER_BYTES = 64 * 1024
"""For the request line and the headers together. The engines' own default is 16 KB."""
HEADER_TIMEOUT_SECONDS = 20
"""For all of the headers, from the connection's opening or the request's first byte."""
BODY_TIMEOUT_SECONDS = 30
"""Between two reads of a request body."""
WRITE_TIMEOUT_SECONDS = 60
"""For a client that reads nothing of its response."""


class LimitedHttpProtocol(HttpToolsProtocol):
    """A request that arrives in one read starts no timer."""

    _phase: Literal["headers", "body", "idle"] = "headers"
    _header_byte_count = 0
    """Reset by each piece of a body, so the limit also covers chunk extensions and trailers."""
    _read_timer: asyncio.TimerHandle | None = None
    _write_timer: asyncio.TimerHandle | None = None

    @override
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_read_timer()

    @override
    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_read_timer()
        self._cancel_write_timer()
        super().connection_lost(exc)

    @override
    def data_received(self, data: bytes | memoryview) -> None:
        if self._phase == "idle":
            self._phase = "headers"
        while data and not self.transport.is_closing():
            allowance = MAX_HEADER_BYTES - self._header_byte_count
            if allowance <= 0:
                reason = f"The request line and headers are larger than {MAX_HEADER_BYTES} bytes."
                self._close_with_error(HttpError(431, "too_long_http_header_exception", reason))
                return
            part, data = data[:allowance], data[allowance:]
            self._header_byte_count += len(part)
            super().data_received(part)
        self._start_read_timer()

    @override
    def on_message_begin(self) -> None:
        self._phase = "headers"
        super().on_message_begin()

    @override
    def on_headers_complete(self) -> None:
        self._enter_phase("body")
        super().on_headers_complete()

    @override
    def on_body(self, body: bytes) -> None:
        self._enter_phase("body")
        super().on_body(body)

    @override
    def on_message_complete(self) -> None:
        self._enter_phase("idle")
        super().on_message_complete()

    def _enter_phase(self, phase: Literal["body", "idle"]) -> None:
        self._phase, self._header_byte_count = phase, 0
        self._cancel_read_timer()

    def _start_read_timer(self) -> None:
        if self._phase == "idle" or self._read_timer:
            return
        timeout = HEADER_TIMEOUT_SECONDS if self._phase == "headers" else BODY_TIMEOUT_SECONDS
        self._read_timer = self.loop.call_later(timeout, self._handle_read_timeout, timeout)

    def _cancel_read_timer(self) -> None:
        if self._read_timer:
            self._read_timer.cancel()
            self._read_timer = None

    def _handle_read_timeout(self, timeout: float) -> None:
        self._read_timer = None
        # Time spent waiting for the cluster, or for the response to a pipelined request, does not count.
        if self.flow.read_paused or (self._phase == "headers" and self._is_responding()):
            self._start_read_timer()
        else:
            reason = f"The request's {self._phase} did not arrive within {timeout:g} s."
            self._close_with_error(HttpError(408, "expander_request_timeout_exception", reason))

    @override
    def pause_writing(self) -> None:
        super().pause_writing()
        self._check_write_progress(float("inf"))

    @override
    def resume_writing(self) -> None:
        self._cancel_write_timer()
        super().resume_writing()

    def _cancel_write_timer(self) -> None:
        if self._write_timer:
            self._write_timer.cancel()

    def _check_write_progress(self, previous_size: float) -> None:
        if (size := self.transport.get_write_buffer_size()) < previous_size:
            self._write_timer = self.loop.call_later(WRITE_TIMEOUT_SECONDS, self._check_write_progress, size)
        else:
            self.transport.abort()

    @override
    def shutdown(self) -> None:
        """Answer a request that outlasts `--grace` with a 503, just before Uvicorn cancels its task."""
        super().shutdown()
        grace = self.config.timeout_graceful_shutdown or 0
        reason = f"Expander is shutting down, and the request did not finish within --grace ({grace} s)."
        self.loop.call_later(grace, self._close_with_error, HttpError(503, "node_closed_exception", reason))

    def _is_responding(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _close_with_error(self, error: HttpError) -> None:
        """Send `error` in the engine's format, unless a response to this request has started."""
        if self.transport.is_closing():
            return
        is_current_request = self._phase == "body" or self._is_responding()
        if not (is_current_request and self.cycle.response_started):
            body = msgspec.json.encode(error.to_dict())
            self.transport.write(
                b"HTTP/1.1 %d %b\r\ncontent-type: application/json\r\ncontent-length: %d\r\n"
                b"connection: close\r\n\r\n%b"
                % (error.status, HTTPStatus(error.status).phrase.encode(), len(body), body)
            )
        if self._is_responding():
            self.cycle.disconnected = True
        self.transport.close()
