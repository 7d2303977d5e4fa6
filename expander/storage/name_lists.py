"""Lists of index or field names, given as a sequence or as one comma-separated string."""

from collections.abc import Sequence

type Names = str | Sequence[str] | None

TITLE_FIELDS = ("title", "name", "headline", "subject")
"""The fields that a report shows for a document, in order of preference."""


def split_names(names: Names) -> tuple[str, ...]:
    """Parse `"a,b"` or `["a", "b"]`."""
    items = names.split(",") if isinstance(names, str) else names or ()
    return tuple(name for item in items if (name := item.strip()))


def parse_field_names(fields: Names) -> tuple[str, ...]:
    """Like `split_names`, and strip boosts: `title^2` gives `title`."""
    return tuple(name.partition("^")[0] for name in split_names(fields))
