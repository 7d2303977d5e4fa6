"""The request and response models of the API."""

from typing import Annotated, Any

import msgspec
from fastapi import Response
from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from expander.expansion.model import Expansion, Mode
from expander.search.json_codec import encode_json
from expander.service.health import HealthReport

MAX_TAGGED_CHARACTERS = 1_000_000

IndexName = Annotated[
    str | None,
    Field(
        max_length=2000, description="Use this index's profile and rules. You must be allowed to search it."
    ),
]
LanguageCode = Annotated[str | None, Field(max_length=20, description="A language code, such as `en`.")]


class JsonResponse(Response):
    """Encodes msgspec records, which FastAPI's own response class cannot."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return encode_json(content)


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _TextRequest(_StrictModel):
    @model_validator(mode="before")
    @classmethod
    def _accept_text_aliases(cls, data: Any) -> Any:
        """Accept `q` and `query` for `text`, as search engines do."""
        if isinstance(data, dict) and "text" not in data:
            for name in ("q", "query"):
                if name in data:
                    return {"text" if key == name else key: value for key, value in data.items()}
        return data


class _CommonOptions(_StrictModel):
    index: IndexName = None
    mode: Mode | None = None
    strict: bool = Field(False, description="Drop the hits that show no sign of a chosen sense.")
    rule_set: str | None = Field(None, description="The name of a set of rules.")
    from_language: LanguageCode = Field(None, alias="from", description="The query's language, or `auto`.")
    to_language: LanguageCode = Field(None, alias="to", description="The documents' language.")


class _UrlOptions(_CommonOptions):
    sense: list[str] = Field([], description="`WORD=SENSE`, such as `baseball=ball`. May be repeated.")


class ExpandQuery(_UrlOptions, _TextRequest):
    text: str = Field(examples=["baseball tickets"])


class RewriteQuery(_UrlOptions):
    fields: str | None = Field(None, description="The fields to expand, with commas between.")
    feedback: bool | None = None
    relax: bool | None = None


class _BodyOptions(_CommonOptions):
    senses: dict[str, str | list[str]] = Field({}, description="For a word, the senses to keep.")
    feedback: bool = Field(False, description="Add context from a first search. Only `rewrite` can.")
    relax: bool = Field(False, description="Relax a query with few hits. Only `rewrite` can.")
    explain: bool = Field(False, description="Changes nothing: the response always holds the expansion.")


class ExpandBody(_BodyOptions, _TextRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "baseball tickets", "mode": "broad"}]})

    text: str


class RewriteBody(_BodyOptions):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"body": {"query": {"match": {"title": "baseball"}}}}]}
    )

    body: dict[str, Any] = Field(description="A search body. It may hold `ext.expander`.")
    fields: list[str] | str | None = Field(None, description="The fields to expand. Patterns are allowed.")
    mappings: dict[str, Any] | None = Field(
        None, description="A `_mapping` response, for when the service cannot read the index's own."
    )


class BareSearchBody(BaseModel):
    """A search body that is posted without the `body` wrapper."""

    model_config = ConfigDict(extra="allow")

    query: dict[str, Any] = {}


def _get_request_form(data: Any) -> str:
    return "options" if isinstance(data, dict) and "body" in data else "search"


RewriteRequest = Annotated[
    Annotated[RewriteBody, Tag("options")] | Annotated[BareSearchBody, Tag("search")],
    Discriminator(_get_request_form),
]


def separate_options(search: dict[str, Any]) -> dict[str, Any]:
    """Convert a bare search body to a `RewriteBody`: Expander's options stay at the top level."""
    option_names = {"index", "mode", "senses", "strict", "to", "feedback", "relax", "rule_set", "mappings"}
    if isinstance(search.get("from"), str) and not search["from"].isdigit():
        option_names.add("from")
    options = {name: value for name, value in search.items() if name in option_names}
    return options | {"body": {name: value for name, value in search.items() if name not in option_names}}


class TagBody(_TextRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "The pitcher threw the baseball."}]})

    text: str = Field(max_length=MAX_TAGGED_CHARACTERS)
    index: IndexName = None
    language: LanguageCode = None


class TagQuery(TagBody):
    text: str = Field(max_length=5000, description="For a longer text, use POST.", examples=["two baseballs"])


class RewriteResponse(msgspec.Struct):
    body: dict[str, Any]
    changed: bool
    expansions: tuple[Expansion, ...]
    notes: tuple[str, ...]
    dropped: int
    relaxed: tuple[Any, ...]
    decorations: tuple[Any, ...]


class FacetResponse(msgspec.Struct):
    id: str
    label: str
    lexfile: str


class WordClassResponse(msgspec.Struct):
    """Words that are ambiguous in the same way."""

    id: str
    language: str
    pos: str
    label: str
    members: tuple[str, ...]
    facets: tuple[FacetResponse, ...]


class HealthResponse(HealthReport):
    status: str
    version: str
    proxy: bool


class ErrorCause(msgspec.Struct):
    type: str
    reason: str


class ErrorDetail(ErrorCause):
    root_cause: list[ErrorCause]


class ErrorResponse(msgspec.Struct):
    error: ErrorDetail
    status: int
