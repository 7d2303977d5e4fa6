"""The `expander` command with aiohttp's client in place of `service.wire`'s, for `benchmarks.proxy.clients`.

It has no failover, retries, streamed uploads or disconnect detection, so it shows aiohttp at its fastest.
"""

from functools import cache

import aiohttp
from yarl import URL

from expander.cli import main
from expander.service.wire.connection import Headers
from expander.service.wire.upstream import Upstream


class AiohttpResponse:
    """The part of `UpstreamResponse` that the proxy calls."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.status = response.status
        self.headers = [(name.lower(), value) for name, value in response.raw_headers]
        self.read, self.read_chunk, self.abort = response.read, response.content.readany, response.release
        self._content = response.content

    @property
    def is_complete(self) -> bool:
        return self._content.at_eof()


@cache
def get_session(timeout: float) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        auto_decompress=False,
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        timeout=aiohttp.ClientTimeout(sock_read=timeout),
    )


async def send_with_aiohttp(
    upstream: Upstream, method: bytes, target: bytes, headers: Headers, body: bytes = b"", **_: object
) -> AiohttpResponse:
    response = await get_session(upstream.timeout).request(
        method.decode(),
        URL(upstream.nodes[0].url + target.decode(), encoded=True),
        headers=[(name.decode(), value.decode()) for name, value in headers],
        data=body or None,
        allow_redirects=False,
    )
    return AiohttpResponse(response)


if __name__ == "__main__":
    Upstream.send = send_with_aiohttp
    main()
