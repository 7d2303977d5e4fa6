"""Typical Python proxies, which rewrite nothing: `python -m benchmarks.proxy.peers NAME UPSTREAM PORT`."""

import sys

import aiohttp
import httpx
import uvicorn
import uvloop
from aiohttp import web
from fastapi import FastAPI, Request, Response


def run_fastapi_proxy(upstream: str, port: int) -> None:
    """A FastAPI route and one pooled httpx client."""
    app = FastAPI()
    client = httpx.AsyncClient(base_url=upstream, trust_env=False)

    @app.api_route("/{path:path}", methods=["GET", "POST"])
    async def forward_request(request: Request) -> Response:
        headers = [(name, value) for name, value in request.headers.raw if name != b"host"]
        response = await client.request(
            request.method, request.url.path, content=await request.body(), headers=headers
        )
        return Response(response.content, response.status_code, media_type=response.headers["content-type"])

    uvicorn.run(app, port=port, log_level="warning", access_log=False)


def run_aiohttp_proxy(upstream: str, port: int) -> None:
    """aiohttp's server and one pooled aiohttp client."""

    async def create_app() -> web.Application:
        session = aiohttp.ClientSession(upstream)

        async def forward_request(request: web.Request) -> web.Response:
            headers = [(name, value) for name, value in request.headers.items() if name.lower() != "host"]
            body = await request.read()
            async with session.request(request.method, request.path, data=body, headers=headers) as response:
                content = await response.read()
            return web.Response(body=content, status=response.status, content_type=response.content_type)

        app = web.Application()
        app.router.add_route("*", "/{path:.*}", forward_request)
        app.on_cleanup.append(lambda _: session.close())
        return app

    loop = uvloop.new_event_loop()
    web.run_app(create_app(), host="127.0.0.1", port=port, access_log=None, print=None, loop=loop)


if __name__ == "__main__":
    {"fastapi": run_fastapi_proxy, "aiohttp": run_aiohttp_proxy}[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
