"""The FastAPI application under `/_expander/`, behind middleware that enforces the body limits."""

from time import perf_counter

import fastapi
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope, Send

from expander.errors import ExpanderError, InputError
from expander.search.json_codec import MAX_DEPTH, decode_json, encode_json, exceeds_max_depth
from expander.service import playground
from expander.service.api import routes
from expander.service.api.openapi import complete_document
from expander.service.http_errors import HttpError, create_bad_request_error
from expander.service.proxy import clients
from expander.service.state import State
from expander.service.wire.request import Request, Response, remove_headers


class Api:
    def __init__(self, state: State) -> None:
        self._state = state
        self._app = app = FastAPIOffline(
            title="Expander",
            summary="Sense-aware query expansion. Every path outside /_expander/ goes to the cluster.",
            version=routes.VERSION,
            openapi_url="/_expander/openapi.json",
            docs_url="/_expander/docs",
            redoc_url=None,
            static_url="/_expander/docs/static",
            swagger_ui_oauth2_redirect_url="/_expander/docs/oauth2-redirect",
            # Syntax highlighting freezes the page on a large response, such as the list of all classes.
            swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True, "syntaxHighlight": False},
            exception_handlers=dict.fromkeys(
                (ExpanderError, RequestValidationError, HTTPException, Exception), _handle_error
            ),
        )
        app.state.service = state
        app.include_router(routes.router)
        app.include_router(playground.router)
        complete_document(app.openapi())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_time, status = perf_counter(), 500
        state = self._state
        # Elastic's clients reject a server whose first successful response lacks `X-Elastic-Product`.
        cluster_product = state.cluster.product if state.cluster else b""
        product = b"Elasticsearch" if state.settings.adapt_clients else cluster_product

        async def send_response(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if product:
                    message["headers"] = clients.with_product(message["headers"], product)
            await send(message)

        try:
            content, scope["state"] = await self._read_body(Request(scope, receive))
        except HttpError as http_error:
            await Response.from_error(http_error).send(send_response)
        else:
            # The body is parsed as JSON under any content type, so `curl -d` works without a header.
            headers = remove_headers(scope["headers"], b"content-type", b"content-encoding")
            scope["headers"] = [*headers, (b"content-type", b"application/json")]
            pending_messages: list[Message] = [{"type": "http.request", "body": content}]

            async def receive_buffered() -> Message:
                return pending_messages.pop() if pending_messages else await receive()

            await self._app(scope, receive_buffered, send_response)
        finally:
            state.metrics.count_request("api", status, perf_counter() - start_time)

    async def _read_body(self, request: Request) -> tuple[bytes, dict[str, object]]:
        limit = self._state.settings.max_body
        content = None
        if int(request.header_values.get(b"content-length", 0)) <= limit:
            content = await request.read_content(limit)
        if content is None:
            reason = f"The body is over {limit:,} bytes, or its encoding is not gzip. See --max-body."
            raise HttpError(413, "content_too_long_exception", reason)
        if exceeds_max_depth(content):
            raise create_bad_request_error(f"The body is nested more than {MAX_DEPTH} levels deep.")
        try:
            return content, {"json": decode_json(content) if content else None}
        except ValueError as error:
            raise HttpError(400, "parse_exception", f"The body must be a JSON object. {error}") from error


async def _handle_error(request: fastapi.Request, error: Exception) -> fastapi.Response:
    headers = {}
    if isinstance(error, HttpError):
        http_error = error
    elif isinstance(error, InputError):
        http_error = create_bad_request_error(error)
    elif isinstance(error, RequestValidationError):
        problems = (f"{_format_location(problem['loc'])}: {problem['msg']}" for problem in error.errors()[:5])
        http_error = create_bad_request_error(f"{'; '.join(problems)}. See /_expander/docs.")
    elif isinstance(error, HTTPException):
        headers = dict(error.headers or {})
        http_error = HttpError(
            error.status_code, "expander_exception", f"{error.detail}. See /_expander/docs."
        )
    else:
        reason = str(error) if isinstance(error, ExpanderError) else "Internal error. See the service's log."
        http_error = HttpError(500, "expander_exception", reason)
    response = fastapi.Response(
        encode_json(http_error.to_dict()), http_error.status, headers, "application/json"
    )
    response.raw_headers += [(b"www-authenticate", challenge) for challenge in http_error.challenges]
    return response


def _format_location(location: tuple[str | int, ...]) -> str:
    return ".".join(map(str, location[1:] or location))
