"""Search templates, which the engine renders into a body that can be rewritten."""

import logging

from expander.search.events import log_event
from expander.search.json_codec import decode_json, encode_json
from expander.search.steps import EngineRequest, EngineResponse, SearchSteps, SearchTarget
from expander.storage.json_types import Json

TEMPLATE_SUFFIX = "/template"

_BODY_FLAGS = ("explain", "profile")
_TEMPLATE_KEYS = ("id", "source", "params")


def render_template(target: SearchTarget, body: Json) -> SearchSteps[Json | None]:
    """Return the search body of a template request, or None if the caller cannot render it."""
    if not body.keys() <= {*_TEMPLATE_KEYS, *_BODY_FLAGS} or body.keys().isdisjoint(("id", "source")):
        return None
    template = {key: body[key] for key in _TEMPLATE_KEYS if key in body}
    response: EngineResponse = yield EngineRequest(
        "auxiliary", SearchTarget("", "_render/template"), template
    )
    try:
        content = response.content if response.data is None else encode_json(response.data)
        rendered: Json = decode_json(content)["template_output"]
    except ValueError, KeyError:
        level = logging.DEBUG if response.status in (400, 401, 404) else logging.WARNING
        log_event(level, "template_not_rendered", index=target.index, status=response.status)
        return None
    # The template endpoints overwrite these keys of the rendered body with the request's own.
    rendered = {key: value for key, value in rendered.items() if key not in _BODY_FLAGS}
    return rendered | {flag: True for flag in _BODY_FLAGS if body.get(flag)}
