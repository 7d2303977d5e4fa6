"""The inputs and the result of the search pipeline."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from expander.dsl import parse_url_query
from expander.engine.rejection import Rejection
from expander.search.context import SearchContext
from expander.search.index_metadata import IndexMetadata, IndexResolver
from expander.search.monitor import ExpansionMonitor
from expander.search.options import NO_OPTIONS, Options
from expander.search.rewriter import RewritePlan, Rewriter
from expander.search.scope import SearchScope
from expander.search.steps import EngineResponse, SearchTarget
from expander.storage.json_types import Json

type Outcome = Literal["expanded", "unchanged", "shadow", "fallback"]

_BODY_OVERRIDES = ("from", "min_score", "size", "sort", "terminate_after")
"""URL parameters that override the body's, and affect how it may be rewritten."""


@dataclass(frozen=True, kw_only=True)
class SearchPolicy:
    """The settings and shared state of one driver."""

    rewriter: Rewriter
    resolver: IndexResolver
    monitor: ExpansionMonitor = field(default_factory=ExpansionMonitor)
    fields: tuple[str, ...] = ()
    """Overrides the rewriter's fields and the profile's."""
    is_explicit: bool = False
    """The caller asked for expansion. If no field is named, the search's only text is expanded."""
    owns_bodies: bool = False
    """No caller can modify a body later, so plans, which share parts of it, may be cached."""
    use_profile: bool = True
    feedback: bool = False
    relax: bool = False
    shadow: bool = False

    def get_scope(self, metadata: IndexMetadata) -> SearchScope:
        return self.rewriter.get_scope(metadata, self.fields, self.is_explicit, self.use_profile)


class SearchRequest(msgspec.Struct, frozen=True):
    """One search as the caller sent it, with its options extracted."""

    target: SearchTarget
    body: Json | None
    """Without `ext.expander`. None for a batch item that cannot be parsed."""
    options: Options = NO_OPTIONS
    credentials: Hashable = ()
    """Distinguishes callers in caches. Only the driver holds the headers that are sent."""
    raw_body: bytes | None = None
    """A serialization of `body` to send in a batch. None if there is none."""
    is_stripped: bool = False
    """`ext.expander` was removed, so the caller's own bytes cannot be forwarded."""
    batch_header: bytes = b""
    exceeds_max_depth: bool = False

    def merge_url_parameters(self, body: Json) -> Json:
        """Return the search that the engine derives from `body` and the URL together."""
        parameters = self.target.parameters
        if self.target.endpoint == "_count":
            parameters = {**parameters, "size": "0"}
        if not parameters:
            return body
        merged = body | {name: parameters[name] for name in _BODY_OVERRIDES if name in parameters}
        return merged | {"query": query} if (query := parse_url_query(parameters)) else merged


class SearchAttempt(NamedTuple):
    """A body to send instead of the original."""

    body: Json
    plan: RewritePlan | None
    """None for a body that is not expanded."""


@dataclass(slots=True)
class SearchResult:
    """The state of one search in the pipeline, and finally its result."""

    request: SearchRequest
    options: Options
    body: Json | None
    """The request's body, or for a template the rendered one."""
    attempts: list[SearchAttempt] = field(default_factory=list)
    """The bodies to try, best first. The original follows the last. A rejected one is removed."""
    response: EngineResponse | None = None
    """None for an item of a batch whose response cannot be split."""
    reason: str = "nothing_to_expand"
    """Why the outcome is `unchanged`, as a metrics label."""
    notes: tuple[str, ...] = ()
    metadata: IndexMetadata | None = None
    context: SearchContext | None = None
    plan: RewritePlan | None = None
    """The last rewrite computed, whether or not it was sent, before rule actions."""
    rewrite_seconds: float | None = None
    rejection: Rejection | None = None
    """The first failure that caused a fallback."""
    is_shadow: bool = False

    @property
    def sent_plan(self) -> RewritePlan | None:
        return self.attempts[0].plan if self.attempts else None

    @property
    def outcome(self) -> Outcome:
        if self.sent_plan:
            return "expanded"
        if self.rejection and self.rejection.cause != "invalid_request":
            return "fallback"
        return "shadow" if self.is_shadow else "unchanged"

    def skip_expansion(self, reason: str, note: str = "") -> None:
        self.reason = reason
        if note:
            self.notes += (note,)

    def add_attempt(self, body: Json, plan: RewritePlan | None) -> None:
        """Make `body` the first to try. Values that came from the URL stay there, except for the query."""
        original = self.body or {}
        if (merged := self.request.merge_url_parameters(original)) is not original:
            from_url = {name for name in _BODY_OVERRIDES if body.get(name) == merged.get(name)}
            body = {name: value for name, value in body.items() if name not in from_url}
            body |= {name: original[name] for name in from_url if name in original}
        self.attempts.insert(0, SearchAttempt(body, plan))
