"""The tagger's output record."""

from typing import Literal

from msgspec import Struct

Pruning = Literal["priors", "categories"]


class Tag(Struct, gc=False, omit_defaults=True, rename={"word_class": "class"}):
    """One noun of a text."""

    text: str
    start: int
    """In characters, so that `text[start:end]` is the noun."""
    end: int
    lemma: str
    word_class: str | None
    """The id of the lemma's class, if it has one."""
    label: str
    """The facets of the underspecified sense, as `ball / field game`, or the hypernym of a single sense."""
    underspecified: tuple[str, ...]
    """The most probable sense, with the senses that facets link to it."""
    senses: tuple[str, ...]
    """The senses that remain after pruning, most probable first."""
    categories: tuple[str, ...]
    """The profile's domain categories that subsume those senses."""
    field: str | None = None
    """The dotted path of the field, if the text is part of a document."""
    item: int | None = None
    """The index of the text among the field's values, if there are several."""
