"""Additions to FastAPI's OpenAPI document: schemas of msgspec responses, and prefilled parameters."""

from typing import Any

import msgspec

from expander.service.schemas import ErrorResponse

_response_schemas: dict[str, Any] = {}


def describe_responses(response_type: Any) -> dict[int | str, dict[str, Any]]:
    """Return the `responses` argument of a route that returns `response_type`."""
    return {
        200: {"content": _describe_content(response_type)},
        "default": {
            "description": "An error, in Elasticsearch's format",
            "content": _describe_content(ErrorResponse),
        },
    }


def complete_document(document: dict[str, Any]) -> None:
    document.setdefault("components", {}).setdefault("schemas", {}).update(_response_schemas)
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["summary"] = path.split("/")[2].capitalize()
            for parameter in operation.get("parameters", ()):
                # Swagger UI prefills a parameter from its `example`, and ignores the schema's `examples`.
                if examples := parameter["schema"].get("examples"):
                    parameter["example"] = examples[0]


def _describe_content(response_type: Any) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components(
        [response_type], ref_template="#/components/schemas/{name}"
    )
    _response_schemas.update(components)
    return {"application/json": {"schema": schema}}
