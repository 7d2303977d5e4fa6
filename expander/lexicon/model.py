"""The records of a compiled lexicon.

Fields are stored by position. Append a new field with a default, so that older lexicons still open.
"""

from collections.abc import Callable, Iterator
from typing import Any, Literal

from msgspec import Raw, Struct, msgpack
from msgspec.structs import asdict

LinkKind = Literal["synonym", "derived", "sibling", "narrower", "broader"]


class Link(Struct, array_like=True, frozen=True, gc=False):
    """A word related to one sense. The builder omits blocked words."""

    word: str
    """In lower case, with spaces between its parts."""
    kind: LinkKind
    sense_prior: float
    """The probability that an occurrence of `word` has the linked sense: low for `machine` as a car."""
    similarity: float = 1.0
    """From 0 to 1: a sibling's similarity to the headword. For a narrower word it decays with each level."""
    familiarity: float = 1.0
    """How common `word` is in the linked sense: 1 for `couch`, and under 0.2 for `wienerwurst`."""


_unpack_links = msgpack.Decoder(tuple[Link, ...]).decode


def pack_links(links: tuple[Link, ...]) -> Raw:
    return Raw(msgpack.encode(links))


class Sense(Struct, array_like=True, frozen=True, gc=False):
    """One meaning of one word."""

    id: str
    """The synset's id, such as `02799071-n`. It ends in n, v, a or r."""
    prior: float
    """The probability that the word has this sense. An entry's priors sum to 1 over all parts of speech."""
    count: int
    """The wordnet's own tag count for this word in this sense."""
    spelling: str
    """How the wordnet writes the word in this sense, if not in lower case: `IT`, `Crane`. Otherwise empty."""
    is_name: bool
    group: int
    """Senses of an entry with the same number form one underspecified sense."""
    facet: str
    """The label of its facet, if it is part of an underspecified sense. Otherwise empty."""
    packed_links: Raw
    """Links make up most of an entry and are rarely read, so they are decoded on access."""
    number: int = 0
    """The wordnet's own number for this sense of the word, from 1 in each part of speech: `bank.n.02`."""
    frequency: float = 0.0
    """How common the word is in this sense, on the scale of tag counts. It is 0.1 or less if never seen."""

    @property
    def links(self) -> tuple[Link, ...]:
        """Best first within each kind. Siblings are those that share this sense's facet."""
        return _unpack_links(self.packed_links)


class Entry(Struct, array_like=True, frozen=True, gc=False):
    """A lemma of one language, over all parts of speech."""

    word: str
    senses: tuple[Sense, ...]
    """Sorted by descending prior."""
    classes: tuple[str, ...]
    """The ids of its classes: at most one for each part of speech."""


class Synset(Struct, array_like=True, frozen=True, gc=False):
    id: str
    name: str
    """As NLTK writes it: `baseball.n.02`."""
    lemmas: tuple[str, ...]
    """In the source wordnet's language and spelling, with spaces."""
    lexfile: str
    definition: str
    examples: tuple[str, ...]
    relations: dict[str, tuple[str, ...]]
    """Synset ids by WN-LMF relation name, both ways: `hypernym`, `instance_hypernym`, `hyponym`,
    `mero_part`, `holo_part`, `domain_topic`, `has_domain_topic`, `similar`, `derivation` and so on."""
    count: int
    """The tag counts of all its lemmas."""
    offensive: bool
    """The wordnet marks it as a slur, an obscenity or disparaging."""


def iter_ancestors(get_synset: Callable[[str], Synset], synset_id: str) -> Iterator[Synset]:
    """Yield the ancestors of a synset in breadth-first order, each once."""
    queue, visited = [get_synset(synset_id)], {synset_id}
    for synset in queue:
        for relation in ("hypernym", "instance_hypernym"):
            for parent in synset.relations.get(relation, ()):
                if parent not in visited:
                    visited.add(parent)
                    queue.append(get_synset(parent))
                    yield queue[-1]


class Facet(Struct, array_like=True, frozen=True, gc=False):
    """A synset that subsumes one sense of most members of a class."""

    id: str
    label: str
    lexfile: str


class WordClass(Struct, array_like=True, frozen=True, gc=False):
    """Words that are ambiguous in the same way."""

    id: str
    language: str
    pos: str
    label: str
    members: tuple[str, ...]
    facets: tuple[Facet, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON data, with the fields by name."""
        return asdict(self) | {"members": list(self.members), "facets": [asdict(f) for f in self.facets]}


class WordnetSource(Struct, frozen=True):
    name: str
    version: str
    licence: str
    language: str


class LexiconMetadata(Struct, frozen=True):
    """What a lexicon was built from."""

    threshold: float
    languages: tuple[str, ...]
    """Two-letter codes where they exist. The first is the source wordnet's."""
    sources: tuple[WordnetSource, ...]
    flags: tuple[str, ...] = ()
    """The arguments of `expander build` that reproduce it."""
