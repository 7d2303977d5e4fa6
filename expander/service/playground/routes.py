"""The playground's routes. They reach the cluster only through `RequestContext`, so only as the caller."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, RedirectResponse
from pydantic import BaseModel

from expander.service.http_errors import HttpError
from expander.service.playground.classes import describe_word
from expander.service.playground.comparison import ComparisonRequest, compare_searches
from expander.service.request_context import RequestContext
from expander.service.schemas import JsonResponse, LanguageCode

router = APIRouter(prefix="/_expander", include_in_schema=False)

_STATIC_FILES = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATIC_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}
_NO_STORE = {"cache-control": "no-store"}
_MAX_INDEX_NAMES = 1_000


class WordLookup(BaseModel):
    word: str = ""
    language: LanguageCode = None


@router.get("")
async def redirect_to_page(request: Request) -> Response:
    # The page's links are relative, so that it works under a reverse proxy's path prefix.
    return RedirectResponse(f"_expander/?{request.url.query}".removesuffix("?"))


@router.api_route("/", methods=["GET", "HEAD"])
async def get_page() -> Response:
    return await get_static_file("index.html")


@router.get("/static/{name}")
async def get_static_file(name: str) -> Response:
    path = _STATIC_FILES.get(name)
    if path is None or path.suffix not in _MEDIA_TYPES:
        raise HTTPException(404)
    return FileResponse(path, headers=_STATIC_HEADERS, media_type=_MEDIA_TYPES[path.suffix])


@router.get("/playground/configuration")
async def get_configuration(context: RequestContext) -> Response:
    """Return the service's settings. It sends nothing to the cluster, so it works during an outage."""
    settings = context.settings
    configuration = {
        "has_cluster": context.connected,
        "languages": context.expander.lexicon.about.languages,
        "defaults": {"mode": settings.mode, "feedback": settings.feedback, "relax": settings.relax},
    }
    return JsonResponse(configuration, headers=_NO_STORE)


@router.get("/playground/indices")
async def list_indices(context: RequestContext) -> Response:
    """List the index names, tuned ones first. A caller who may not list them gets none, and can type one."""
    tuned_names = [profile.name for profile in context.expander.profiles]
    if not context.connected:
        return JsonResponse(tuned_names[:_MAX_INDEX_NAMES], headers=_NO_STORE)
    try:
        resolved = await context.request_json("GET", "/_resolve/index/*")
    except HttpError as error:
        if error.status == 401 or error.status >= 500:
            raise
        resolved = {}
    names = [
        item["name"] for kind in ("indices", "aliases", "data_streams") for item in resolved.get(kind, ())
    ]
    names = sorted(
        (name for name in names if not name.startswith(".")), key=lambda n: (n not in tuned_names, n)
    )
    return JsonResponse(names[:_MAX_INDEX_NAMES], headers=_NO_STORE)


@router.post("/playground/compare")
async def get_comparison(context: RequestContext, request: ComparisonRequest) -> Response:
    return JsonResponse(await compare_searches(context, request), headers=_NO_STORE)


@router.post("/playground/classes")
async def get_word_description(context: RequestContext, lookup: WordLookup) -> Response:
    description = await run_in_threadpool(
        describe_word, context.expander.lexicon, lookup.word, lookup.language
    )
    return JsonResponse(description, headers=_NO_STORE)
