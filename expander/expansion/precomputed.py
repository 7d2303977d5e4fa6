"""Selections that `tune` precomputes for an index's commonest words, for short queries without an encoder.

They only save time. With another lexicon, other weights or other settings, the pipeline computes its own.
"""

from hashlib import blake2b

import msgspec
from msgspec.structs import astuple

from expander import weights
from expander.expansion.context import ExpansionContext
from expander.expansion.model import Addition, Role
from expander.expansion.selection import Selection
from expander.expansion.terms import TermSettings, WordAnalysis

_EDITION = 4
"""Increment it when a change to the code changes selections."""

PRECOMPUTED_SETTINGS = tuple(TermSettings("balanced", stemmed, False) for stemmed in (False, True))

type _AdditionRow = tuple[str, Role, float, str, str, bool, bool, bool, bool, bool, bool]

_decode_rows = msgspec.msgpack.Decoder(list[_AdditionRow]).decode


def get_table_name(context: ExpansionContext) -> str:
    """Return a name that changes with everything that selections depend on, apart from the profile."""
    constants = [value for name, value in vars(weights).items() if name.isupper()]
    inputs = (_EDITION, context.lexicon.about, context.lexicon.size, context.weights.candidate, constants)
    return f"selections-{blake2b(repr(inputs).encode(), digest_size=8).hexdigest()}"


def format_selection_key(word: WordAnalysis, settings: TermSettings) -> str | None:
    """Return None for a selection of a kind that is never precomputed."""
    if word.chosen or word.is_acronym or word.skip_reason or settings not in PRECOMPUTED_SETTINGS:
        return None
    groups = "".join([f"\t{lemma}\t{number}" for lemma, number in sorted(word.overlap_groups)])
    return f"{settings.stemmed:d}{word.key}{groups}"


def encode_selection(selection: Selection) -> bytes:
    return msgspec.msgpack.encode(list(map(astuple, selection.additions)))


def decode_selection(record: bytes) -> Selection:
    """The result has no rejected candidates."""
    return Selection(tuple([Addition(*row) for row in _decode_rows(record)]))
