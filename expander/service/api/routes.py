"""The API's operations."""

from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from msgspec import to_builtins
from msgspec.structs import asdict
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ValidationError

from expander.dsl import Fields
from expander.expansion.model import Expansion
from expander.search.options import parse_keyword_options, parse_senses
from expander.senses.choices import Choice
from expander.service.api.openapi import describe_responses
from expander.service.http_errors import HttpError, create_bad_request_error
from expander.service.request_context import RequestContext
from expander.service.schemas import (
    BareSearchBody,
    ExpandBody,
    ExpandQuery,
    HealthResponse,
    IndexName,
    JsonResponse,
    LanguageCode,
    RewriteBody,
    RewriteQuery,
    RewriteRequest,
    RewriteResponse,
    TagBody,
    TagQuery,
    WordClassResponse,
    separate_options,
)
from expander.storage.name_lists import parse_field_names
from expander.tagging import Tag

router = APIRouter(prefix="/_expander")

VERSION = version("expander")
_OPTION_NAMES = {"mode", "senses", "strict", "from_language", "to_language", "feedback", "relax", "rule_set"}
_READINESS_TIMEOUT = 2
_PartOfSpeech = Literal["n", "v", "a", "r"] | None


def _get_body_options(parameters: BaseModel) -> dict[str, Any]:
    return parameters.model_dump(include=_OPTION_NAMES, exclude_unset=True)


def _get_url_options(parameters: ExpandQuery | RewriteQuery) -> dict[str, Any]:
    """Return the options that the URL sets. FastAPI's defaults must not override those of the body."""
    options = _get_body_options(parameters) | {"senses": parse_senses(parameters.sense)}
    defaults: dict[str, Any] = {
        name: field.default for name, field in type(parameters).model_fields.items()
    } | {"senses": {}}
    return {name: value for name, value in options.items() if value != defaults[name]}


def _validate_mappings(mappings: dict[str, Any]) -> None:
    try:
        is_valid = all("mappings" in entry for entry in mappings.values()) and bool(Fields(None, mappings))
    except AttributeError, KeyError, TypeError:
        is_valid = False
    if not is_valid:
        raise create_bad_request_error(
            '`mappings` must be the response to GET INDEX/_mapping: {"INDEX": {"mappings": ...}}.'
        )


async def _expand_text(
    context: RequestContext, text: str, index: str | None, options: dict[str, Any]
) -> Response:
    if options.get("feedback") or options.get("relax"):
        raise create_bad_request_error("`feedback` and `relax` run a search. Post it to /_expander/rewrite.")
    scope = await context.resolve_scope(index)
    expansion = await run_in_threadpool(context.expander.expand, text, index=scope, **options)
    return JsonResponse(await context.redact_expansion(expansion, scope))


@router.get("/expand", tags=["Expansion"], responses=describe_responses(Expansion))
async def get_expand(context: RequestContext, parameters: Annotated[ExpandQuery, Query()]) -> Response:
    """Show what is added to each word of a text, how strongly and why."""
    return await _expand_text(context, parameters.text, parameters.index, _get_url_options(parameters))


@router.post("/expand", tags=["Expansion"], responses=describe_responses(Expansion))
async def post_expand(context: RequestContext, parameters: ExpandBody) -> Response:
    """Show what is added to each word of a text, how strongly and why."""
    return await _expand_text(context, parameters.text, parameters.index, _get_body_options(parameters))


@router.post("/rewrite", tags=["Expansion"], responses=describe_responses(RewriteResponse))
async def post_rewrite(
    context: RequestContext,
    request: Request,
    parameters: Annotated[RewriteRequest, Body()],
    url: Annotated[RewriteQuery, Query()],
) -> Response:
    """Return a search body expanded, for you to send. Post it under `body` with options, or by itself."""
    payload = request.state.json  # FastAPI's copy does not preserve number literals.
    if isinstance(parameters, BareSearchBody):
        payload = separate_options(payload)
        try:
            parameters = RewriteBody.model_validate(payload)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
    body, body_options = context.parse_options(payload["body"])
    if parameters.mappings:
        _validate_mappings(parameters.mappings)
    scope = await context.resolve_scope(
        parameters.index or url.index, parse_field_names(parameters.fields or url.fields), parameters.mappings
    )
    options = parse_keyword_options(
        _get_url_options(url) | _get_body_options(parameters), defaults=to_builtins(body_options)
    )
    plan = await context.plan_rewrite(body, scope, options)
    return JsonResponse(
        RewriteResponse(
            plan.body,
            plan.changed,
            plan.expansions,
            plan.notes,
            plan.dropped,
            plan.relaxations,
            plan.decorations,
        )
    )


@router.get("/senses/{word:path}", tags=["Words"], responses=describe_responses(list[Choice]))
async def list_senses(
    context: RequestContext,
    word: Annotated[str, Path(max_length=200, examples=["baseball"])],
    index: Annotated[IndexName, Query()] = None,
    language: Annotated[LanguageCode, Query()] = None,
    query: Annotated[
        str, Query(alias="context", description="The whole query, which sets each `prior`.")
    ] = "",
) -> Response:
    """List the meanings to offer a searcher, likeliest first."""
    scope = await context.resolve_scope(index)
    return JsonResponse(
        await run_in_threadpool(context.expander.senses, word, index=scope, language=language, context=query)
    )


@router.get("/senses", include_in_schema=False)
async def list_senses_by_parameter(
    context: RequestContext,
    word: Annotated[str, Query(max_length=200)],
    index: IndexName = None,
    language: LanguageCode = None,
    query: Annotated[str, Query(alias="context")] = "",
) -> Response:
    return await list_senses(context, word, index, language, query)


@router.get("/classes", tags=["Words"], responses=describe_responses(list[WordClassResponse]))
async def list_classes(
    context: RequestContext,
    word: Annotated[str | None, Query(max_length=200, examples=["baseball"])] = None,
    language: Annotated[LanguageCode, Query()] = None,
    pos: _PartOfSpeech = None,
) -> Response:
    """List a word's classes, or all of them."""
    word_classes = await run_in_threadpool(context.expander.classes, word, language=language, pos=pos)
    return JsonResponse([word_class.to_dict() for word_class in word_classes])


@router.get("/classes/{word}", include_in_schema=False)
async def list_classes_by_path(
    context: RequestContext,
    word: Annotated[str, Path(max_length=200)],
    language: LanguageCode = None,
    pos: _PartOfSpeech = None,
) -> Response:
    return await list_classes(context, word, language, pos)


@router.post("/tag", tags=["Words"], responses=describe_responses(list[Tag]))
async def post_tag(context: RequestContext, parameters: TagBody) -> Response:
    """Give each noun of a text its class and senses."""
    scope = await context.resolve_scope(parameters.index)
    # Tagging is CPU-bound, and must not block the event loop.
    return JsonResponse(
        await run_in_threadpool(
            context.expander.tag, parameters.text, index=scope, language=parameters.language
        )
    )


@router.get("/tag", tags=["Words"], responses=describe_responses(list[Tag]))
async def get_tag(context: RequestContext, parameters: Annotated[TagQuery, Query()]) -> Response:
    """Give each noun of a text its class and senses."""
    return await post_tag(context, parameters)


@router.head("/health", include_in_schema=False)
@router.get("/health", tags=["Operations"], responses=describe_responses(HealthResponse))
async def get_health(context: RequestContext) -> Response:
    """Return 200 while the worker runs, even without a cluster. `rules` is `stale` after a bad edit."""
    return JsonResponse(
        HealthResponse(
            **asdict(context.check_health()), status="ok", version=VERSION, proxy=context.connected
        )
    )


@router.head("/ready", include_in_schema=False)
@router.get("/ready", tags=["Operations"], responses=describe_responses(HealthResponse))
async def get_readiness(context: RequestContext) -> Response:
    """Return 503 while no node of the cluster responds."""
    if cluster := context.state.cluster:
        try:
            # Sent without credentials: HTTP 401 also proves that a node is up.
            response = await cluster.upstream.send(b"GET", b"/", [], timeout=_READINESS_TIMEOUT)
            await response.read()
        except HttpError as error:
            raise HttpError(503, error.kind, str(error)) from error
        if response.status >= 500:
            raise HttpError(503, "expander_upstream_exception", f"GET / returned HTTP {response.status}.")
    return await get_health(context)


@router.get("/metrics", tags=["Operations"], response_class=Response)
async def get_metrics(context: RequestContext) -> Response:
    """Report Prometheus metrics, summed over the workers."""
    return Response(context.state.metrics.render(), media_type=CONTENT_TYPE_LATEST)
