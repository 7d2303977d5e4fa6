"""The ASGI application of one worker: the API under `/_expander`, and the proxy for every other path."""

from starlette.types import Receive, Scope, Send

from expander.service.api.application import Api
from expander.service.proxy.application import Proxy
from expander.service.request_context import create_no_cluster_error
from expander.service.settings import Settings
from expander.service.state import State
from expander.service.wire.request import Response


class App:
    def __init__(self, settings: Settings) -> None:
        self.state = state = State(settings)
        self._api = Api(state)
        self._proxy = Proxy(state, state.cluster) if state.cluster else _respond_without_cluster

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._handle_lifespan(receive, send)
        elif scope["raw_path"].startswith(b"/_expander") and scope["raw_path"][10:11] in b"/":
            await self._api(scope, receive, send)
        else:
            await self._proxy(scope, receive, send)

    async def _handle_lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        self.state.warm_up()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        if self.state.cluster:
            self.state.cluster.upstream.close()
        await send({"type": "lifespan.shutdown.complete"})


async def _respond_without_cluster(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["raw_path"] == b"/":
        await Response(307, [(b"location", b"/_expander/"), (b"content-length", b"0")]).send(send)
    else:
        await Response.from_error(create_no_cluster_error()).send(send)
