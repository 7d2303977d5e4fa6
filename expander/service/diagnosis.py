"""Whether the proxy will expand an index's searches, and if not, why."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec

from expander.encoder import get_unavailable_reason
from expander.engine import Engine, EngineError, build_index_path
from expander.library import Expander
from expander.search.drivers import EngineSearcher
from expander.search.index_metadata import IndexMetadata
from expander.search.monitor import explain_no_expansion, explain_no_profile
from expander.search.options import NO_OPTIONS
from expander.search.scope import SearchScope
from expander.storage.integrity import list_storage_problems
from expander.storage.json_types import Json

MAX_PROFILE_AGE_DAYS = 90
_MAX_GROWTH_FACTOR = 2
_MAX_LISTED_NAMES = 12


class Finding(msgspec.Struct, frozen=True):
    subject: str
    status: Literal["ok", "warning", "problem"]
    """A problem prevents expansion."""
    detail: str


def diagnose_index(
    engine: Engine,
    expander: Expander,
    index: str,
    allowed_indices: Sequence[str] = (),
    model: str | None = None,
) -> Iterator[Finding]:
    """Run the proxy's own pipeline with the credentials of `engine`. It only reads."""
    try:
        yield Finding("connection", "ok", f"{engine.describe_version()} at {engine.url}")
    except EngineError as error:
        yield Finding("connection", "problem", str(error))
        return
    searcher = EngineSearcher(expander, engine, is_explicit=False, allowed_indices=allowed_indices)
    metadata = searcher.resolve_metadata(index)
    if metadata.skip_reason:
        yield Finding("privileges" if metadata.status in (401, 403) else "index", "problem", metadata.note)
        return
    yield Finding("index", "ok", _format_names(list(metadata.mappings)))

    document_count = None
    try:
        document_count = engine.request("GET", build_index_path(index, "_count"))["count"]
        yield Finding(
            "privileges", "ok", f"Can read the mappings, and search. Documents: {document_count:,}."
        )
    except EngineError as error:
        yield Finding("privileges", "warning", f"These credentials cannot search; callers' may. {error}")

    scope = searcher.resolve_scope(index)
    yield from _check_fields(searcher, metadata, scope)
    yield _check_profile(metadata, scope, document_count)
    yield _check_encoder(expander, scope, model)
    yield from _check_analyzers(scope, metadata.mappings)
    for rules_file in expander.rules_files:
        yield from (Finding("rules", "warning", warning) for warning in rules_file.warnings)
    home = expander.lexicon.path.parent
    yield from (Finding("files", "warning", problem) for problem in list_storage_problems(home))


def _format_names(names: Sequence[str]) -> str:
    suffix = f" and {len(names) - _MAX_LISTED_NAMES} more" if len(names) > _MAX_LISTED_NAMES else ""
    return ", ".join(names[:_MAX_LISTED_NAMES]) + suffix


def _check_fields(searcher: EngineSearcher, metadata: IndexMetadata, scope: SearchScope) -> Iterator[Finding]:
    """Rewrite a `match` on each enabled field, and report those for which the pipeline analyzes the text."""
    mapped_fields, enabled_fields = scope.fields.mapped or {}, scope.fields.list_expandable_fields()
    if reason := explain_no_expansion(metadata, scope):
        text_fields = [name for name, field in mapped_fields.items() if field.type == "text"]
        hint = (
            f"The text fields are {_format_names(text_fields)}."
            if text_fields
            else "The index has no text field."
        )
        yield Finding("fields", "problem", f"{reason} {hint}")
    expanded_fields, warnings = [], []
    for name in enabled_fields:
        plan = searcher.plan(metadata.index, {"query": {"match": {name: "table"}}}, NO_OPTIONS)
        notes = [*plan.notes, *(note for expansion in plan.expansions for note in expansion.notes)]
        if any(expansion.words and expansion.language in scope.languages for expansion in plan.expansions):
            expanded_fields.append(name)
        else:
            warnings.append(f"{name} is not expanded. {' '.join(notes)}")
    for name in dict.fromkeys(scope.fields.patterns or ()):
        if "*" not in name and name not in enabled_fields:
            cause = f"is {mapped_fields[name].type}" if name in mapped_fields else "is not in the mappings"
            warnings.append(f"{name} {cause}, so it is not expanded.")
    if expanded_fields:
        yield Finding("fields", "ok", f"These expand: {_format_names(expanded_fields)}.")
    elif not reason:
        yield Finding("fields", "problem", f"None of {_format_names(list(enabled_fields))} is expanded.")
    yield from (Finding("fields", "warning", warning) for warning in warnings)


def _check_profile(metadata: IndexMetadata, scope: SearchScope, document_count: int | None) -> Finding:
    remedy = f"Run `expander tune {metadata.index}`."
    if not scope.profile:
        detail = explain_no_profile(metadata, scope)
        if not metadata.is_filtered and not scope.profile_note:
            detail += f" Expansion then finds more, but does not improve the ranking. {remedy}"
        return Finding("profile", "warning", detail)
    about = scope.profile.about
    age_days = (datetime.now(UTC) - datetime.fromisoformat(about.created).astimezone(UTC)).days
    detail = f"{about.name}, made {f'{age_days} days ago' if age_days > 1 else about.created}"
    detail += f" from {about.sampled:,} of {about.documents:,} documents."
    if age_days > MAX_PROFILE_AGE_DAYS:
        return Finding("profile", "warning", f"It is old: {detail} {remedy}")
    is_comparable = not about.filtered and (
        about.name == metadata.index or set(about.indices) <= set(scope.indices)
    )
    if is_comparable and document_count is not None:
        smaller, larger = sorted((document_count, about.documents))
        if larger > smaller * _MAX_GROWTH_FACTOR:
            return Finding(
                "profile", "warning", f"It is old: {detail} There are now {document_count:,}. {remedy}"
            )
    return Finding("profile", "ok", detail)


def _check_encoder(expander: Expander, scope: SearchScope, model: str | None) -> Finding:
    encoder, profile = expander.encoder, scope.profile
    reason = None if encoder else get_unavailable_reason(model)
    detail = f"{encoder.identity}." if encoder else f"{reason or 'None.'} Fewer words are added without one."
    if profile:
        detail += f" The profile's encoder: {profile.about.encoder or 'none'}."
    if profile and (profile.format == 1 or (encoder and not profile.get_vectors(encoder))):
        cause = "has format 1, without vectors" if profile.format == 1 else "has no vectors for this encoder"
        return Finding(
            "encoder", "warning", f"{detail} It {cause}. Run `expander tune {profile.name}` again."
        )
    return Finding("encoder", "warning" if reason else "ok", detail)


def _check_analyzers(scope: SearchScope, mappings: Json) -> Iterator[Finding]:
    synonym_analyzers: dict[str, None] = {}
    for entry in mappings.values():
        analysis = entry.get("settings", {}).get("index", {}).get("analysis", {})
        synonym_filters = {
            name
            for name, definition in analysis.get("filter", {}).items()
            if "synonym" in definition.get("type", "")
        }
        for name, analyzer in analysis.get("analyzer", {}).items():
            filters = analyzer.get("filter", [])
            is_used = name.startswith("default") or f'analyzer":"{name}"'.encode() in msgspec.json.encode(
                entry
            )
            if is_used and synonym_filters.intersection([filters] if isinstance(filters, str) else filters):
                synonym_analyzers[name] = None
    if synonym_analyzers:
        yield Finding(
            "analyzers",
            "warning",
            f"Synonyms are already applied by {_format_names(list(synonym_analyzers))}. In a field that uses "
            "it, they also apply to what Expander adds, at full weight. Move them to a file for --rules.",
        )
    elif scope.fields.list_expandable_fields():
        yield Finding("analyzers", "ok", "No synonym filter is in use.")
