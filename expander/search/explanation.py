"""What a response holds under `ext.expander`: the explanation, the summary, relaxations and decorations."""

from typing import Any

import msgspec

from expander.dsl.queries import remove_inner_hits
from expander.expansion.model import Expansion
from expander.search.context import SearchContext
from expander.search.json_codec import encode_json
from expander.search.model import SearchResult
from expander.search.monitor import FILTERED_NOTE, NO_FIELDS_NOTE
from expander.search.options import MAX_REFINED_WORDS
from expander.search.redaction import redact_plan
from expander.search.rewriter import RewritePlan
from expander.search.steps import SearchSteps, run_blocking
from expander.storage.json_types import Json
lazy from expander.senses.choices import Choice

_MAX_SUMMARIZED_HITS = 1000


def build_extension(result: SearchResult) -> SearchSteps[Json]:
    """Return plain JSON data. It is empty if there is nothing to report."""
    options, context, sent_plan = result.options, result.context, result.sent_plan
    extension: Json = {}
    if sent_plan and sent_plan.relaxations:
        extension["relaxed"] = sent_plan.relaxations
    if context and context.actions and context.actions.decorations and not result.is_shadow:
        extension["decorations"] = context.actions.decorations
    if options.explain or options.summary:
        plan, choices = None, {}
        if context and result.plan:
            plan = context.apply_actions((yield from redact_plan(context, result.plan)))
            expansions = plan.expansions
            choices = yield from run_blocking(lambda: _list_sense_choices(context, expansions))
        if options.explain:
            extension |= _build_explanation(result, plan, choices)
        if options.summary:
            extension["summary"] = yield from _build_summary(result, plan if sent_plan else None, choices)
    data: Json = msgspec.json.decode(encode_json(extension))
    return data


def _list_sense_choices(context: SearchContext, expansions: tuple[Expansion, ...]) -> dict[str, list[Choice]]:
    words = {
        word.text.lower(): expansion
        for expansion in expansions
        for word in expansion.iter_words()
        if word.senses
    }
    return {
        word: context.get_pipeline(expansion).list_choices(word, expansion.text)
        for word, expansion in list(words.items())[:MAX_REFINED_WORDS]
    }


def _build_explanation(result: SearchResult, plan: RewritePlan | None, choices: Json) -> Json:
    explanation: Json = {
        "expanded": result.outcome == "expanded",
        "outcome": result.outcome,
        "expansions": [],
    }
    notes = []
    if plan and result.context:
        scope = result.context.scope
        explanation |= {"expansions": plan.expansions, "senses": choices, "body": plan.body}
        notes += [*plan.notes, *(note for expansion in plan.expansions for note in expansion.notes)]
        notes.append(NO_FIELDS_NOTE if scope.fields.patterns == () else "")
        notes.append(FILTERED_NOTE if result.metadata and result.metadata.is_filtered else scope.profile_note)
    return explanation | {"notes": list(dict.fromkeys(filter(None, [*notes, *result.notes])))}


def _build_summary(result: SearchResult, plan: RewritePlan | None, choices: Json) -> SearchSteps[Json]:
    corrections: dict[str, str] = {}
    added_words: dict[str, list[str]] = {}
    for expansion in plan.expansions if plan else ():
        for word in expansion.iter_words():
            for addition in word.alternatives:
                if addition.correction:
                    corrections.setdefault(word.text, addition.text)
                elif addition.text not in added_words.setdefault(word.text, []):
                    added_words[word.text].append(addition.text)
    return {
        "corrections": corrections,
        "added_words": added_words,
        "relaxed": result.sent_plan.relaxations if result.sent_plan else (),
        "senses": {
            word: [_summarize_choice(choice) for choice in options]
            for word, options in choices.items()
            if len(options) > 1 or any(choice.facets for choice in options)
        },
        "added_hits": (yield from _find_added_hits(result)) if plan else [],
    }


def _summarize_choice(choice: Choice) -> Json:
    facets = {"facets": [_summarize_choice(facet) for facet in choice.facets]} if choice.facets else {}
    return {"label": choice.label, "ids": choice.ids, "prior": choice.prior, **facets}


def _find_added_hits(result: SearchResult) -> SearchSteps[list[Json] | None]:
    """Return the returned hits that the caller's own query does not match, or None if that is unknown."""
    context = result.context
    if not context or not result.response or "query" not in context.body:
        return None
    hits = _list_hit_keys(result.response.decode())
    if not hits or len(hits) > _MAX_SUMMARIZED_HITS:
        return None if hits else []
    query = remove_inner_hits(context.body["query"])
    ids = [hit_id for _, hit_id in hits]
    page_query = {"bool": {"must": query, "filter": {"ids": {"values": ids}}}}
    size = min(len(hits) * len(context.scope.indices), 10_000)
    response = yield from context.run_auxiliary_query(
        context.body, query=page_query, size=size, _source=False
    )
    if response is None:
        return None
    # `filter_path` may have removed `_index` from the caller's hits.
    plain_hits = {
        key for index, hit_id in _list_hit_keys(response) for key in ((index, hit_id), (None, hit_id))
    }
    return [{"_index": index, "_id": hit_id} for index, hit_id in hits if (index, hit_id) not in plain_hits]


def _list_hit_keys(response: Json) -> list[tuple[Any, Any]]:
    return [
        (hit.get("_index"), hit["_id"]) for hit in response.get("hits", {}).get("hits", ()) if "_id" in hit
    ]
