"""Parsing an HTTP request into the searches that it holds."""

import asyncio
from functools import lru_cache

import msgspec

from expander.errors import InputError
from expander.search.json_codec import decode_json, exceeds_max_depth
from expander.search.model import SearchRequest
from expander.search.options import NO_OPTIONS, Options, override_options, parse_options, split_options
from expander.search.steps import Parameters, SearchTarget, format_parameter
from expander.service.bodies import is_json
from expander.service.proxy.endpoints import Endpoint
from expander.service.proxy.option_mask import OptionMask
from expander.service.wire.request import Request
from expander.storage.json_types import Json

MAX_JSON_VALUES = 100_000
"""Bounds the time to parse one search. A `terms` query of the engines' maximum size is within it."""

_MAX_INLINE_BYTES = 1 << 16
"""A larger body is parsed in a thread."""
_SOURCE_PARAMETERS = ("source", "source_content_type")


def parse_header_options(request: Request) -> Options:
    header = request.header_values.get(b"x-expander")
    return _decode_options(header) if header else NO_OPTIONS


@lru_cache(256)
def _decode_options(header: bytes) -> Options:
    try:
        data = msgspec.json.decode(header)
    except ValueError, RecursionError:
        raise InputError('The header X-Expander is not JSON. Send an object like {"mode": "off"}.') from None
    return parse_options(data)


async def parse_searches(
    request: Request, endpoint: Endpoint, parameters: Parameters, max_body: int
) -> tuple[list[SearchRequest], SearchTarget | None]:
    """Return the searches, and the target if they are a batch. The list is empty if they cannot be parsed."""
    content = await request.read_content(max_body)
    if "source" in parameters:
        has_source = content == b"" and is_json(parameters.get("source_content_type", "").encode())
        content = parameters["source"].encode() if has_source else None
        parameters = {name: value for name, value in parameters.items() if name not in _SOURCE_PARAMETERS}
    elif content and not is_json(request.header_values.get(b"content-type", b"")):
        content = None
    if content is None:
        return [], None
    target = SearchTarget(endpoint.index or parameters.get("index", ""), endpoint.name, parameters)
    batch_target = target if endpoint.name.startswith("_msearch") else None
    parse = _parse_batch if batch_target else _parse_single
    if len(content) > _MAX_INLINE_BYTES:
        return await asyncio.to_thread(parse, request, target, content), batch_target
    return parse(request, target, content), batch_target


def _decode_search(content: bytes) -> Json:
    if len(content) > MAX_JSON_VALUES and sum(map(content.count, (b",", b"{", b"["))) > MAX_JSON_VALUES:
        raise ValueError(f"It has over {MAX_JSON_VALUES:,} values.")
    return decode_json(content)


def _parse_single(request: Request, target: SearchTarget, content: bytes) -> list[SearchRequest]:
    if content and "q" in target.parameters and target.endpoint not in ("_search", "_async_search"):
        return []  # The engine rejects a body beside `q` here.
    try:
        body = _decode_search(content) if content else {}
    except ValueError:
        return []
    return [_build_search(request, target, body, content)]


def _parse_batch(request: Request, batch_target: SearchTarget, content: bytes) -> list[SearchRequest]:
    lines = content.split(b"\n")
    # A leading empty line is a header only if it has a body to pair with.
    if len(lines) % 2 == 0 and not lines[0]:
        del lines[0]
    if lines.pop():
        return []  # The engine rejects a batch without its final newline.
    endpoint = batch_target.endpoint.replace("_msearch", "_search")
    searches = []
    for header, line in zip(lines[::2], lines[1::2], strict=False):
        try:
            header_values, body = _decode_search(header) if header.strip() else {}, _decode_search(line)
        except ValueError:
            masked_line = OptionMask().feed(line, is_last=True) if b'"expander"' in line else line
            searches.append(
                SearchRequest(
                    batch_target,
                    None,
                    raw_body=masked_line,
                    batch_header=header,
                    is_stripped=masked_line != line,
                )
            )
            continue
        item_parameters = {name: format_parameter(value) for name, value in header_values.items()}
        index = item_parameters.get("index", item_parameters.get("indices", batch_target.index))
        target = SearchTarget(index, endpoint, {**batch_target.parameters, **item_parameters})
        searches.append(_build_search(request, target, body, line, header))
    return searches


def _build_search(
    request: Request, target: SearchTarget, body: Json, content: bytes, batch_header: bytes = b""
) -> SearchRequest:
    plain_body, embedded_options = split_options(body)
    return SearchRequest(
        target,
        plain_body,
        override_options(parse_header_options(request), embedded_options),
        request.credentials,
        content if plain_body is body else None,
        plain_body is not body,
        batch_header,
        exceeds_max_depth(content),
    )
