"""The Search view's data: one query's senses, added words, and plain and expanded results."""

from functools import partial
from typing import Any, Literal

from fastapi.concurrency import run_in_threadpool
from msgspec import Struct
from msgspec.structs import replace
from pydantic import BaseModel

from expander.dsl import Fields
from expander.expansion.model import Expansion, Word
from expander.library import Expander
from expander.rules import format_block_rule
from expander.search.options import Options, parse_options
from expander.search.rewriter import RewritePlan
from expander.search.scope import SearchScope
from expander.senses.choices import Choice
from expander.service.http_errors import HttpError, create_bad_request_error
from expander.service.playground.highlighting import Highlighter
from expander.service.playground.results import ResultList, fetch_result_lists
from expander.service.request_context import Caller
from expander.service.schemas import IndexName
from expander.storage.json_types import Json
from expander.storage.name_lists import TITLE_FIELDS
from expander.text.query_tokenizer import check_text_length

_MAX_PICKERS = 12
_MAX_DEFAULT_FIELDS = 8


class ComparisonRequest(BaseModel):
    text: str
    index: IndexName = None
    fields: list[str] = []
    operator: Literal["or", "and"] = "or"
    options: dict[str, Any] = {}


class SensePicker(Struct):
    word: str
    lemma: str
    choices: list[Choice]
    chosen_ids: tuple[str, ...]


class SearchComparison(Struct):
    available_fields: list[str]
    fields: list[str]
    profile: str = ""
    expansion: Expansion | None = None
    """Only the additions that `body` holds."""
    pickers: list[SensePicker] = []
    block_rules: dict[str, dict[str, str]] = {}
    """For each typed word and added word, the rule that blocks the addition."""
    notes: list[str] = []
    relaxations: tuple[Any, ...] = ()
    body: Json = {}
    plain: ResultList | None = None
    expanded: ResultList | None = None


async def compare_searches(context: Caller, request: ComparisonRequest) -> SearchComparison:
    """A blank text only lists the fields. Without a cluster or an index there are no result lists."""
    expander, index, options = context.expander, request.index, parse_options(request.options)
    # Checks the length limit first, so that its message is the same in every mode and for every index.
    check_text_length(request.text)
    mappings = await context.get_mappings(index) if index and context.connected else None
    available_fields = _list_text_fields(mappings) if mappings else []
    if mappings and not available_fields:
        raise create_bad_request_error(
            f"{index} has no field of type text, so there is nothing to expand. Pick another index."
        )
    proxied_fields = expander.resolve_scope(
        index, mappings, is_explicit=False
    ).fields.list_expandable_fields()
    default_fields = [name for name in available_fields if name in proxied_fields] or available_fields
    fields = [name for name in request.fields if name in available_fields] or default_fields[
        :_MAX_DEFAULT_FIELDS
    ]
    comparison = SearchComparison(available_fields, fields)
    if not request.text.strip():
        return comparison

    plain_body = _build_search_body(request, fields or ["text"])
    scope = await context.resolve_scope(index, fields or ["text"])
    plan = await context.plan_rewrite(plain_body, scope, options)
    comparison.profile = scope.profile.name if scope.profile else ""
    expansion = await run_in_threadpool(_build_sent_expansion, expander, scope, options, plan)
    if index and mappings:
        highlighter = Highlighter(available_fields, fields, expansion)
        fetch_lists = partial(fetch_result_lists, context, index, highlighter, plain_body)
        try:
            comparison.plain, comparison.expanded = await fetch_lists(plan.body)
        except HttpError as error:
            if error.status != 400 or not plan.changed:
                raise
            comparison.plain, comparison.expanded = await fetch_lists(plain_body)
            note = f"The engine rejected the rewrite ({error.kind}), so the original was sent."
            plan, expansion = RewritePlan(plain_body, notes=(note,)), _remove_additions(expansion)
    comparison.expansion, comparison.body, comparison.relaxations = expansion, plan.body, plan.relaxations
    comparison.pickers = await run_in_threadpool(_build_pickers, expander, scope, options, expansion)
    comparison.block_rules = {
        word.text: {
            addition.text: format_block_rule(word.text.lower(), addition.text) for addition in word.additions
        }
        for word in expansion.iter_words()
    }
    comparison.notes = list(dict.fromkeys(filter(None, [*plan.notes, *expansion.notes, scope.profile_note])))
    if unproxied_fields := ", ".join(name for name in fields if name not in proxied_fields):
        comparison.notes.append(f"The proxy does not expand {unproxied_fields} until --fields names them.")
    return comparison


def _list_text_fields(mappings: Json) -> list[str]:
    """List the fields that can be expanded: a title first, multi-fields last."""
    fields = Fields(["*"], mappings)
    return sorted(
        fields.list_expandable_fields(),
        key=lambda name: (fields.get_source_path(name) != name, name not in TITLE_FIELDS, name),
    )


def _build_search_body(request: ComparisonRequest, fields: list[str]) -> Json:
    parameters = {"query": request.text} | ({"operator": "and"} if request.operator == "and" else {})
    if len(fields) == 1:
        return {"query": {"match": {fields[0]: parameters}}}
    return {"query": {"multi_match": parameters | {"fields": fields}}}


def _build_sent_expansion(
    expander: Expander, scope: SearchScope, options: Options, plan: RewritePlan
) -> Expansion:
    """Return the expansion with only the additions in `plan.body`, and with the rejected candidates."""
    if not plan.expansions_by_query:
        return Expansion("", "off", expander.lexicon.language, ())
    # Fields in different languages have an expansion each. The first field's is shown.
    query, expansion = next(iter(plan.expansions_by_query.items()))
    expansion = plan.expansions[0] if plan.changed and plan.expansions else _remove_additions(expansion)
    unfiltered = expander.expand_query(scope, options, query, include_rejected=True)
    rejected_by_span = {(word.start, word.end): word.rejected for word in unfiltered.iter_words()}

    def add_rejected(word: Word) -> Word:
        rejected = rejected_by_span.get((word.start, word.end), ())
        return replace(word, rejected=rejected, parts=tuple(map(add_rejected, word.parts)))

    return replace(expansion, words=tuple(map(add_rejected, expansion.words)))


def _remove_additions(expansion: Expansion) -> Expansion:
    return expansion.filter_additions(lambda word, addition: False)


def _build_pickers(
    expander: Expander, scope: SearchScope, options: Options, expansion: Expansion
) -> list[SensePicker]:
    pickers: dict[str, SensePicker] = {}
    # `from` may be "auto", which the expansion has resolved.
    options = replace(
        options, from_language=expansion.language, to_language=expansion.target_language or None
    )
    for word in expansion.words:
        if word.senses and (key := word.text.lower()) not in pickers and len(pickers) < _MAX_PICKERS:
            pipeline = expander.get_pipeline(scope, options, expansion.target_language or expansion.language)
            choices = pipeline.list_choices(key, expansion.text)
            if word.chosen or len(choices) > 1 or any(choice.facets for choice in choices):
                pickers[key] = SensePicker(key, word.lemma, choices, word.chosen)
    return list(pickers.values())
