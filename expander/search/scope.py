"""The fields and the profile that apply to a search."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count

from expander.dsl import Fields
from expander.profile import Profile


@dataclass(frozen=True, eq=False, slots=True)
class SearchScope:
    names: tuple[str, ...]
    """The indices, aliases and patterns that the caller named."""
    indices: tuple[str, ...]
    """The concrete indices behind `names` if the mappings are known, and otherwise `names`."""
    profile: Profile | None
    fields: Fields
    profile_note: str = ""
    """Why `profile` is None, if there is a reason other than that the index was never tuned."""
    languages: Collection[str] = ()
    """Those of the lexicon."""
    serial_number: int = field(default_factory=count().__next__)
    """Identifies the scope without keeping its profile in memory."""
