"""What the optional stages of a search, such as feedback and relaxation, may use."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from expander.dsl.rule_actions import match_actions
from expander.encoder import Encoder
from expander.expansion.model import Expansion, TextQuery
from expander.expansion.pipeline import ExpansionPipeline
from expander.lexicon import Lexicon
from expander.search.auxiliary_queries import build_auxiliary_request
from expander.search.index_metadata import RequestFailedError, decode_success
from expander.search.options import Options
from expander.search.rewriter import RewritePlan, Rewriter, apply_rule_actions, build_plan
from expander.search.scope import SearchScope
from expander.search.steps import SearchSteps, SearchTarget
from expander.storage.json_types import Json


class SearchContext:
    def __init__(
        self, rewriter: Rewriter, scope: SearchScope, options: Options, target: SearchTarget, body: Json
    ) -> None:
        self.rewriter = rewriter
        self.scope = scope
        self.options = options
        self.target = target
        self.original_body = body
        """The caller's body with the URL's `q`, `from`, `size` and `sort` merged in, as strings."""
        self.rules = rewriter.get_rules(scope, options)
        self.actions = match_actions(body, scope.fields, self.rules)
        self.body = self.actions.body if self.actions else body
        """`original_body` after DELETE rules."""

    @property
    def lexicon(self) -> Lexicon:
        return self.rewriter.lexicon

    @property
    def encoder(self) -> Encoder | None:
        return self.rewriter.encoder

    def get_pipeline(self, expansion: Expansion) -> ExpansionPipeline:
        """Return the pipeline that produced `expansion`."""
        language = expansion.target_language or expansion.language
        if language == expansion.language:
            options = replace(self.options, from_language=None, to_language=None)
        else:
            options = replace(self.options, from_language=expansion.language, to_language=language)
        return self.rewriter.get_pipeline(self.scope, options, language)

    def expand_query(self, query: TextQuery) -> Expansion:
        """Expand another text under this search's options."""
        return self.rewriter.expand_query(self.scope, self.options, query)

    def rewrite(self, expansions: Mapping[TextQuery, Expansion], body: Json | None = None) -> RewritePlan:
        """Rewrite `body`, by default the caller's, with `expansions`. Other texts are expanded as usual."""

        def expand(query: TextQuery) -> Expansion:
            return expansions.get(query) or self.expand_query(query)

        return build_plan(body or self.body, self.scope.fields, expand, self.rewriter.max_clauses)

    def apply_actions(self, plan: RewritePlan) -> RewritePlan:
        return apply_rule_actions(plan, self.actions, self.original_body)

    def run_auxiliary_query(self, body: Json, /, **overrides: Any) -> SearchSteps[Json | None]:
        """Search with every restriction of `body` and of the caller's URL. Return None if that fails.

        Paging, sorting, aggregations and other presentation keys are removed, unless `overrides` sets them.
        """
        request = build_auxiliary_request(self.target, body, overrides)
        if self.actions and isinstance(request.body, dict):
            request = replace(request, body=self.actions.apply(request.body))
        try:
            return decode_success((yield request))
        except RequestFailedError:
            return None
