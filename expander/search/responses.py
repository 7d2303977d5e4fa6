"""Reading and editing search responses without decoding their hits."""

import re

import msgspec

from expander.search.json_codec import encode_json
from expander.search.steps import EngineResponse
from expander.storage.json_types import Json

MAX_EXACT_HIT_COUNT = 10_000

_TOTAL = re.compile(
    rb'"hits"\s*:\s*\{\s*"total"\s*:\s*(?:(\d+)|\{\s*"value"\s*:\s*(\d+)\s*(,\s*"relation"\s*:\s*"gte")?)'
)
_COUNT = re.compile(rb'\{\s*"count"\s*:\s*(\d+)')
_NO_SHARDS = re.compile(rb'"_shards"\s*:\s*\{\s*"total"\s*:\s*0\b')
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def parse_hit_count(content: bytes) -> int | None:
    """Return the total of a search or count response, or None if it has none or only a low bound."""
    if match := _COUNT.match(content):
        return int(match[1])
    if (offset := content.find(b'"hits"')) < 0 or not (match := _TOTAL.match(content, offset)):
        return None
    hit_count = int(match[1] or match[2])
    return None if match[3] and hit_count < MAX_EXACT_HIT_COUNT else hit_count


def has_searched_shards(response: EngineResponse) -> bool:
    """False if the caller was denied, or if their pattern matched no index that they may see."""
    return response.status not in (401, 403) and not _NO_SHARDS.search(response.content, 0, 120)


def split_batch_response(response: EngineResponse) -> list[EngineResponse]:
    """Return the items of an `_msearch` response. The list is empty if it has none or is not JSON."""
    try:
        items = _decode_items(_decode_members(response.content).get("responses", b"[]"))
    except ValueError:
        return []
    return [EngineResponse(200, bytes(item)) for item in items]


def replace_batch_items(response: EngineResponse, items: list[EngineResponse]) -> None:
    members = _decode_members(response.content)
    response.content = encode_json({**members, "responses": [msgspec.Raw(item.content) for item in items]})
    response.data, response.is_modified = None, True


def is_error(response: EngineResponse) -> bool:
    """Also true for a failed item of a batch, which has no HTTP status of its own."""
    return not response.is_success or response.content[:20].lstrip(b"{ \n").startswith(b'"error"')


def add_extension(response: EngineResponse, extension: Json) -> None:
    """Set `ext.expander`. A response that is not a JSON object is left unchanged."""
    if response.data is not None:
        response.data.setdefault("ext", {})["expander"] = extension
        return
    try:
        members = _decode_members(response.content)
        extensions = _decode_members(members.get("ext", b"{}"))
    except ValueError:
        return
    response.content = encode_json({**members, "ext": {**extensions, "expander": extension}})
    response.is_modified = True
