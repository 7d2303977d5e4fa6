"""Access checks: an index's mappings and profile are disclosed only to a caller who may search it."""

from collections.abc import Hashable, Sequence
from itertools import batched

from expander.search.index_metadata import (
    IndexMetadata,
    RequestFailedError,
    select_index_parameters,
)
from expander.search.model import SearchPolicy
from expander.search.steps import (
    ConcurrentSteps,
    EngineRequest,
    EngineResponse,
    Parameters,
    SearchSteps,
    SearchTarget,
)

_MATCH_NONE = {"size": 0, "query": {"match_none": {}}}
_MAX_SINGLE_CHECKS = 20
_NAMES_PER_REQUEST = 12


def resolve_visible_index(
    index: str, parameters: Parameters, credentials: Hashable, policy: SearchPolicy
) -> SearchSteps[IndexMetadata]:
    """Return the metadata that this caller may know. Raise RequestFailedError if they may not search.

    The check is never cached.
    """
    parameters = select_index_parameters(parameters)
    response = yield EngineRequest("auxiliary", SearchTarget(index, "_search", parameters), _MATCH_NONE)
    if not response.is_success:
        raise RequestFailedError(response)
    metadata = yield from policy.resolver.resolve_index(index, parameters, credentials, as_caller=True)
    # A pattern succeeds on whichever of its indices and aliases the caller may see.
    is_exact = "*" not in index and index not in ("", "_all")
    if not metadata.mappings and policy.resolver.has_service_credentials:
        metadata = yield from policy.resolver.resolve_index(index, parameters, credentials)
        names = index.split(",") if is_exact else list(metadata.mappings)
        if metadata.mappings and not (yield from _can_search_all(names)):
            note = "The caller may search only some of these indices, and may not read their mappings."
            return IndexMetadata.create_forbidden(index, note)
    if metadata.mappings and (profile := policy.get_scope(metadata).profile):
        unchecked = [name for name in profile.about.indices if not is_exact or name not in metadata.mappings]
        if not (yield from _can_search_all(unchecked)):
            return metadata.as_filtered
    return metadata


def _can_search_all(names: Sequence[str]) -> SearchSteps[bool]:
    groups = batched(names, 1 if len(names) <= _MAX_SINGLE_CHECKS else _NAMES_PER_REQUEST, strict=False)
    return all((yield ConcurrentSteps([_can_search(group) for group in groups])))


def _can_search(names: Sequence[str]) -> SearchSteps[bool]:
    response: EngineResponse = yield EngineRequest("auxiliary", SearchTarget(",".join(names)), _MATCH_NONE)
    # A deleted index has no documents to disclose.
    return response.is_success or (response.status == 404 and len(names) == 1)
