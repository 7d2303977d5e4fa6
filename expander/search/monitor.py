"""Detecting that an index which was expanded no longer is."""

import logging
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf
from time import monotonic

from expander.search.cache import ThreadSafeCache
from expander.search.events import log_event
from expander.search.index_metadata import IndexMetadata
from expander.search.scope import SearchScope

NO_FIELDS_NOTE = "No field is enabled. Name the prose fields with --fields, or run `expander tune`."
FILTERED_NOTE = (
    "No profile applies, since the search may see only some documents, as through a filtered alias."
)

_NOT_EXPANDED, _UNTUNED, _TUNED = range(3)
_MAX_CALLERS = 64
_LOG_INTERVAL_SECONDS = 60


@dataclass(slots=True)
class _IndexStatus:
    index: str
    best_level: int = _NOT_EXPANDED
    scope_number: int = -1
    warning: str = ""
    logged_warning: str = ""
    logged_time: float = -inf
    resumed_time: float = -inf
    callers: deque[int] = field(default_factory=lambda: deque(maxlen=_MAX_CALLERS))
    """Hashes of the latest credentials with which the mappings were readable."""


def explain_no_expansion(metadata: IndexMetadata, scope: SearchScope | None) -> str:
    """Return why no search of the index can be expanded. Empty if some can."""
    if scope is None:
        return metadata.note
    if scope.fields.patterns == ():
        if metadata.is_filtered:
            return f"{FILTERED_NOTE} Name the prose fields with --fields."
        return f"{explain_no_profile(metadata, scope)} {NO_FIELDS_NOTE}"
    if not (field_languages := set(scope.fields.list_expandable_fields().values())):
        return "None of the enabled fields is a text field in every index searched."
    if field_languages.isdisjoint((None, *scope.languages)):
        flags = " ".join(f"--language {language}" for language in sorted(map(str, field_languages)))
        return f"The lexicon lacks the fields' language, so only rules apply. Run `expander build {flags}`."
    return ""


def explain_no_profile(metadata: IndexMetadata, scope: SearchScope) -> str:
    return FILTERED_NOTE if metadata.is_filtered else scope.profile_note or "No profile covers the index."


class ExpansionMonitor:
    """Tracks the best level of expansion that each recently searched index has had."""

    def __init__(self) -> None:
        self._statuses: ThreadSafeCache[_IndexStatus] = ThreadSafeCache(1024)

    def record_search(
        self, metadata: IndexMetadata, scope: SearchScope | None, credentials: Hashable, fields: Hashable
    ) -> None:
        """Record a successful search, and log if its index has lost expansion or its profile.

        `fields` are those that a library call named: searches of other fields are tracked separately.
        """
        key, caller = (metadata.index, fields), hash(credentials)
        status = self._statuses.get(key) or self._statuses.put(key, _IndexStatus(metadata.index))
        if caller not in status.callers:
            if not metadata.mappings:
                return  # This caller may never have had the privilege.
            status.callers.append(caller)
        if scope and status.scope_number == scope.serial_number:
            return
        status.scope_number = scope.serial_number if scope else -1
        reason = explain_no_expansion(metadata, scope)
        level = _NOT_EXPANDED if reason or not scope else _TUNED if scope.profile else _UNTUNED
        status.best_level = max(level, status.best_level)
        if level == status.best_level:
            if status.warning and monotonic() - status.resumed_time > _LOG_INTERVAL_SECONDS:
                status.resumed_time = monotonic()
                log_event(logging.INFO, "expansion_resumed", index=status.index)
            status.warning = ""
            return
        event, change = "expansion_stopped", "are no longer expanded"
        if scope and not reason:
            event, change = "profile_lost", "no longer use a profile"
            reason = explain_no_profile(metadata, scope)
        status.warning = f"{change}. {reason}"
        # Callers with different privileges can alternate between two levels.
        if (
            status.warning != status.logged_warning
            or monotonic() - status.logged_time > _LOG_INTERVAL_SECONDS
        ):
            status.logged_warning, status.logged_time = status.warning, monotonic()
            log_event(logging.WARNING, event, index=status.index, reason=reason)

    def list_warnings(self, credentials: Hashable) -> list[str]:
        """Return the current warnings. They name only the indices that `credentials` have searched."""
        warnings = set()
        for status in self._statuses.list_values():
            if status.warning:
                name = (
                    (status.index or "_all")
                    if hash(credentials) in status.callers
                    else "an index (see the log)"
                )
                warnings.add(f"Searches of {name} {status.warning}")
        return sorted(warnings)
