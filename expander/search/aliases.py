"""Whether index names reach their documents through a filtered alias.

A profile describes a whole index, so it must not apply to a caller who sees only part of one.
"""

import re
from base64 import urlsafe_b64decode
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from expander.storage.json_types import Json

type IndexAliases = dict[str, dict[str, bool]]
"""For each concrete index, its aliases and whether each has a filter or search routing."""

_BACKING_INDEX = re.compile(r"(?:^|-)\.ds-(.+?)-(?:\d{4}\.\d\d\.\d\d-)?\d{6}$")


def get_stream_or_index(index: str) -> str:
    """Return the data stream of a backing index, and any other index unchanged."""
    match = _BACKING_INDEX.search(index)
    return match[1] if match else index


def parse_aliases(indices: Iterable[str], response: Json) -> IndexAliases:
    """Parse a `GET _alias` response. Elasticsearch lists a stream's aliases under the stream's name."""
    return {
        index: {
            alias: bool(definition.get("filter") or definition.get("search_routing"))
            for key in (index, get_stream_or_index(index))
            for alias, definition in response.get(key, {}).get("aliases", {}).items()
        }
        for index in indices
    }


def is_filtered(names: Sequence[str], aliases: IndexAliases) -> bool:
    """Return whether a search of `names` may see only part of some index.

    The engine omits aliases on which the reader has no privilege, so an index counts as filtered unless a
    name is known to reach it without a filter.
    """
    if any("<" in name for name in names):
        # Only the engine can resolve date math, so it may name any alias.
        return any(any(filters.values()) for filters in aliases.values())
    patterns = ["*" if name == "_all" else name for name in names or ["*"] if not name.startswith("-")]
    for index, filters in aliases.items():
        indirect = [
            pattern
            for pattern in patterns
            if not fnmatchcase(index, pattern) and not fnmatchcase(get_stream_or_index(index), pattern)
        ]
        matches = [filters[alias] for alias in filters for pattern in indirect if fnmatchcase(alias, pattern)]
        if any(matches) or (not matches and len(indirect) == len(patterns)):
            return True
    return False


def is_point_in_time_filtered(pit_id: str, aliases: IndexAliases) -> bool:
    """An id embeds the names of its indices and filtering aliases. If it is opaque, any alias may apply."""
    filtered_aliases = {alias for filters in aliases.values() for alias in filters if filters[alias]}
    try:
        decoded = urlsafe_b64decode(pit_id + "==")
    except ValueError:
        decoded = b""
    is_opaque = not any(index.encode() in decoded for index in aliases)
    return any(is_opaque or alias.encode() in decoded for alias in filtered_aliases)
