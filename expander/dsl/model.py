"""The types that the rewriter shares with its callers."""

from msgspec import Struct

from expander.expansion.model import Expansion
from expander.storage.json_types import Json


class Rewrite(Struct, frozen=True):
    """The result of `rewrite_body`."""

    body: Json
    """The caller's own object if nothing changed. Otherwise a copy that shares the unchanged nodes."""
    changed: bool = False
    expansions: tuple[Expansion, ...] = ()
    """One for each distinct `TextQuery`, without the additions that the clause budget dropped."""
    notes: tuple[str, ...] = ()
    """Why a part was skipped or pruned. Notes name fields, and never contain the searcher's text."""
    dropped: int = 0
    """The number of additions that the clause budget dropped."""
    fields: tuple[str, ...] = ()
    """The fields in which the additions are searched."""
